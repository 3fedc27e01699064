package runs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/world"
)

const contextTokens = 8000

var (
	withFigures = func(tokens int) scripted.Reply {
		return scripted.Fail(http.StatusBadRequest, fmt.Sprintf(
			"This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.",
			contextTokens, tokens))
	}
	withoutFigures = func(int) scripted.Reply { return scripted.Fail(http.StatusRequestEntityTooLarge, "too large") }
)

// smallModel makes the model one that counts 4 bytes as a token, and returns the number of its refusals.
func (s scene) smallModel(
	refuse func(tokens int) scripted.Reply, answer func(scripted.Request) scripted.Reply,
) func() int {
	var refusals atomic.Int32
	s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
		tokens := len(request.Body) / 4
		if tokens > contextTokens {
			refusals.Add(1)
			return refuse(tokens)
		}
		reply := answer(request)
		reply.InputTokens = tokens
		return reply
	})
	return func() int { return int(refusals.Load()) }
}

func fine(scripted.Request) scripted.Reply { return scripted.Say("Fine.") }

func (s scene) statedContext() string {
	return fmt.Sprintf("model: {name: openai-compatible/scripted, baseURL: %q, contextTokens: %d}",
		s.Model.URL, contextTokens)
}

// say sends a message on the thread, and returns its run's stream.
func (s scene) say(text string) sse.Chunks {
	GinkgoHelper()
	return s.Stream("helper", onThread, "messages: "+strconv.Quote(text)).Rest()
}

// exchange has a number of messages of a size answered.
func (s scene) exchange(count, size int) {
	GinkgoHelper()
	for i := range count {
		Expect(s.say(fmt.Sprintf("m%d %s", i, filler(size))).Text()).To(HavePrefix("Fine."), "message %d", i)
	}
}

// repeatedShare returns the share of all bytes that repeat the start of the request before, as a provider reads it.
func repeatedShare(requests []scripted.Request) float64 {
	var repeated, total int
	var previous []byte
	for _, request := range requests {
		var body struct{ Tools, Messages json.RawMessage }
		Expect(json.Unmarshal(request.Body, &body)).To(Succeed())
		sent := bytes.Join([][]byte{body.Tools, body.Messages}, nil)
		for i := 0; i < min(len(sent), len(previous)) && sent[i] == previous[i]; i++ {
			repeated++
		}
		total, previous = total+len(sent), sent
	}
	return float64(repeated) / float64(total)
}

var _ = Describe("A long conversation", func() {
	const objectless = "objectDelay: 1h"
	var s scene
	BeforeEach(func() {
		s = newScene()
		s.helper(objectless)
	})

	It("moves its window in blocks, so that requests repeat the one before", func() {
		s.always(scripted.Say("Fine. " + filler(400)))
		s.exchange(100, 200)
		requests := s.Model.Requests()
		for _, request := range requests[20:] {
			Expect(len(said(&world.Step{Request: request})) - 1).To(BeNumerically("~", 60, 20))
		}
		AddReportEntry("repeated", repeatedShare(requests))
		Expect(repeatedShare(requests)).To(BeNumerically(">=", 0.85))
	})

	It("keeps to an explicit lastMessages", func() {
		s.helper(objectless, "memory: {lastMessages: 10}")
		s.always(scripted.Say("Fine."))
		s.exchange(12, 10)
		var sizes []int
		for _, request := range s.Model.Requests() {
			sizes = append(sizes, len(said(&world.Step{Request: request}))-1)
		}
		Expect(sizes).To(HaveExactElements(0, 2, 4, 6, 8, 10, 6, 8, 10, 6, 8, 10))
	})

	It("is never refused if the model's context is stated", func() {
		count, err := strconv.Atoi(os.Getenv("OFFSTAGE_EXCHANGES"))
		if err != nil {
			count = 80
		}
		s.helper(objectless, s.statedContext())
		refusals := s.smallModel(withFigures, fine)
		s.exchange(count, 1000)
		Expect(refusals()).To(BeZero())
		AddReportEntry("repeated", repeatedShare(s.Model.Requests()))
		Expect(repeatedShare(s.Model.Requests())).To(BeNumerically(">=", 0.85))
	})

	DescribeTable("is refused once, also across a restart", func(refuse func(int) scripted.Reply) {
		refusals := s.smallModel(refuse, fine)
		s.exchange(15, 3000)
		Expect(refusals()).To(Equal(1))
		s.Restart()
		s.exchange(15, 3000)
		Expect(refusals()).To(Equal(1))
		Expect(len(said(s.LastStep()))).To(BeNumerically(">", 4))
	},
		Entry("by a provider that states its limit", withFigures),
		Entry("by one that does not", withoutFigures),
	)

	DescribeTable("fails only a message that cannot fit alone, and loses nothing by it", func(stated bool) {
		if stated {
			s.helper(objectless, s.statedContext())
		}
		s.smallModel(withFigures, fine)
		s.exchange(2, 10)
		failure := s.say(filler(100 * kibibyte)).OfType("error")[0]
		Expect(failure.Field("error", "message")).To(ContainSubstring("new message does not fit"))
		s.exchange(1, 10)
		Expect(said(s.LastStep())).To(HaveLen(5))
		s.exchange(1, 29*kibibyte)
	}, Entry("when the limit is stated", true), Entry("when it is learnt", false))

	It("drops the oldest of the messages that one run brings", func() {
		s.smallModel(withFigures, fine)
		messages := strings.Repeat(filler(1000)+",", 100) + "last"
		Expect(s.Stream("helper", onThread, "messages: ["+messages+"]").Rest().Text()).To(Equal("Fine."))
		Expect(s.LastStep().Last().Text).To(HaveSuffix("last"))
	})

	DescribeTable("goes on within one run, which keeps its prompt", func(args, result int) {
		s.helper(objectless, "maxSteps: 50")
		s.lookup.Returning(strconv.Quote(filler(result)))
		var steps atomic.Int32
		refusals := s.smallModel(withFigures, func(scripted.Request) scripted.Reply {
			if steps.Add(1) == 40 {
				return scripted.Say("Done.")
			}
			return scripted.CallTool("lookup", fmt.Sprintf(`{"q":%q}`, filler(args)))
		})
		Expect(s.say("the task").Text()).To(Equal("Done."))
		Expect(refusals()).To(Equal(1))
		Expect(said(s.LastStep())[0]).To(Equal("the task"))
		Expect(s.LastStep().Last().Text).To(HaveLen(result))
	},
		Entry("with large results", 10, 5000),
		Entry("with arguments larger than the context", 40*kibibyte, 100),
	)

	It("brings more outcomes than fit in later steps, each once", func() {
		s.helper(objectless, s.statedContext())
		s.ask("first")
		s.Step().Reply(callResearch(5))
		busy := s.Step()
		for _, call := range s.nextCalls(5) {
			s.finish(call, filler(10*kibibyte))
		}
		refusals := s.smallModel(withFigures, fine)
		busy.Say("Started.")
		s.RunIn("first", completed)
		Expect(refusals()).To(BeZero())
		whole := map[string]bool{}
		for _, request := range s.Model.Requests() {
			for _, outcome := range (&world.Step{Request: request}).Outcomes() {
				whole[outcome.TaskID] = whole[outcome.TaskID] || len(outcome.Result) > 10*kibibyte
			}
		}
		Expect(whole).To(And(HaveLen(5), HaveEach(BeTrue())))
	})

	It("keeps a summary of all that has left the window, until the thread is erased", func() {
		s.helper(objectless, s.statedContext(), "memory: {summarize: true}")
		numbers := regexp.MustCompile(`\bm\d+\b`)
		refusals := s.smallModel(withFigures, func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.SystemPrompt(), "running summary") {
				return scripted.Say(strings.Join(numbers.FindAllString(request.Last().Text, -1), " "))
			}
			return scripted.Say("Fine.")
		})
		s.exchange(25, 3000)
		s.Restart()
		s.say("next")
		var all []string
		for i := range 25 {
			all = append(all, fmt.Sprint("m", i))
		}
		Expect(said(s.LastStep())[0]).To(ContainSubstring("summary of the earlier"))
		Expect(numbers.FindAllString(strings.Join(said(s.LastStep()), " "), -1)).To(Equal(all))
		Expect(refusals()).To(BeZero())
		Expect(s.call(http.MethodGet, "/memory/threads/chat/messages?perPage=100")).To(ContainSubstring("m0 "))

		s.call(http.MethodDelete, "/memory/threads/chat")
		s.say("anew")
		Expect(said(s.LastStep())).To(HaveExactElements("anew"))
	})

	It("says what was asked with an outcome whose call has left the window", func() {
		s.helper("memory: {lastMessages: 5}")
		s.ask("first", onThread, "untilIdle: false")
		s.Step().Call("research", `{"topic":"tides"}`)
		s.Step().Say("Started.")
		s.finish(s.research.Next(), "found")
		Expect(said(s.chat("second"))).NotTo(ContainElement(ContainSubstring("tides")))
		Expect(said(s.chat("third"))).
			To(ContainElement(ContainSubstring(`"args":{"topic":"tides"},"status":"completed"`)))
	})
})

var _ = Describe("A result over maxResultBytes", func() {
	var s scene
	var document string
	BeforeEach(func() {
		s = newScene()
		document = "START" + strings.Repeat("é\n\"", 100_000) + "the Needle is here" + filler(600_000) + "END"
	})
	cut := regexp.MustCompile(`read_result with id (\S+), offset (\d+)`)
	read := func(step *world.Step, format string, args ...any) *world.Step {
		step.Call("read_result", fmt.Sprintf(format, args...))
		return s.Step()
	}

	DescribeTable("is shown as its ends, and can be read and searched", func(background bool) {
		s.ask("first", onThread)
		if background {
			s.startTask().Return(strconv.Quote(document))
		} else {
			Expect(s.Step().Call("lookup", `{}`).ToolNames()).NotTo(ContainElement("read_result"))
			s.lookup.Next().Return(strconv.Quote(document))
		}
		step := s.Step().Say("Seen.")
		Expect(len(step.Last().Text)).To(BeNumerically("~", 230*kibibyte, 30*kibibyte))
		Expect(step.Count("START") + step.Count("END")).To(BeNumerically(">=", 2))
		match := cut.FindStringSubmatch(step.Last().Text)
		id := match[1]
		Expect(s.RunIn("first", completed).Status.ShortenedResults).To(HaveExactElements(And(
			HaveField("ID", id), HaveField("Bytes", BeEquivalentTo(len(strconv.Quote(document)))))))
		Expect(s.attach("first").Rest().OfType("tool-result-shortened")[0].Field("id")).To(Equal(id))
		history := s.call(http.MethodGet, "/memory/threads/chat/messages")
		Expect(strings.Contains(history, "the Needle is here")).To(BeTrue(), "the stored thread is whole")

		s.Kubectl("delete", "agentrun", "first")
		s.Restart()
		s.ask("second", onThread)
		step = read(s.Step(), `{"id":%q,"search":"needle"}`, id)
		Expect(step.Last().Text).To(And(HavePrefix("At offset 399"), ContainSubstring("the Needle is here")))
		step = read(step, `{"id":%q,"offset":400005,"length":10}`, id)
		Expect(step.Last().Text).To(HaveSuffix(":\nthe Needle"))
		step.Say("Found.")

		By("and by no other thread")
		s.ask("other")
		s.Step().Call("lookup", `{}`)
		s.lookup.Next().Return(strconv.Quote(document))
		Expect(read(s.Step(), `{"id":%q}`, id).Last().Text).To(ContainSubstring("has no result"))
	}, Entry("in the foreground", false), Entry("as an outcome", true))

	It("costs a small model one refusal, and none of its older results", func() {
		s.ask("first", onThread)
		s.Step().Call("lookup", `{}`)
		s.lookup.Next().Return(`"an older result"`)
		s.Step().Call("lookup", `{}`)
		refusals := s.smallModel(withFigures, fine)
		s.lookup.Next().Return(strconv.Quote(document))
		Expect(s.RunIn("first", completed).Status.ShortenedResults).To(HaveLen(1))
		Expect(s.LastStep().Last().Text).To(And(HavePrefix("STARTé\n\""), HaveSuffix("END")))
		Expect(s.LastStep().Count("an older result")).To(Equal(1))
		s.exchange(1, 10)
		Expect(refusals()).To(Equal(1))
	})
})

var _ = Describe("A turn", func() {
	It("fails with its usage if the model says nothing after a foreground result", func() {
		s := newScene()
		s.lookup.Returning(`42`)
		s.ask("first")
		s.Step().Call("lookup", `{}`)
		s.always(scripted.Say())
		run := s.RunIn("first", failed, v1alpha1.ReasonEmptyReply)
		Expect(run.Status.Usage.InputTokens).To(BeEquivalentTo(3 * scripted.InputTokens))
	})

	It("tells an approver of a call that repeats an earlier one", func() {
		s := newScene()
		s.Tool("refund", world.Background, "requireApproval: true")
		s.helper("tools: [refund]", "memory: {lastMessages: 0}")
		ask := func(run, args string) *v1alpha1.BackgroundTask {
			s.ask(run, onThread, "untilIdle: false")
			s.Step().Call("refund", args)
			task := strings.Fields(s.Step().Say("Asked.").Last().Text)[2]
			return s.TaskIn(task, suspended)
		}
		first := ask("first", `{"order":7,"amount":5}`)
		s.Kubectl("annotate", "bgt", first.Name, v1alpha1.AnnotationResume+".1=false")
		Eventually(s.GetTask).WithArguments(first.Name).ShouldNot(HaveField("Status.Phase", suspended))
		Expect(ask("second", `{"order":8,"amount":5}`).Status.Message).NotTo(ContainSubstring("repeats"))
		Expect(ask("third", `{"amount": 5, "order": 7}`).Status.Message).To(HavePrefix("repeats task " + first.Name))
		Expect(s.Kubectl("get", "bgt", "-o", "json")).To(ContainSubstring(`"taskId": "` + first.Name))
	})
})

// call returns the body of the gateway's answer to a request.
func (s scene) call(method, path string) string {
	GinkgoHelper()
	gateway := s.Gateway()
	request, err := http.NewRequest(method, gateway.URL+path, nil)
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Authorization", "Bearer "+gateway.Token)
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	Expect(response).To(HaveHTTPStatus(http.StatusOK))
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return string(body)
}
