package runs_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20

	anyResult = "memory: {maxResultBytes: 16777216}"
)

// filler is text of a size, in which no stretch repeats.
func filler(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(token())
	}
	return text.String()[:size]
}

// digest keeps large values out of a failure's message.
func digest(text string) string {
	return fmt.Sprintf("%d bytes, %x", len(text), sha256.Sum256([]byte(text)))
}

var _ = Describe("Large values", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	expectSmallObjects := func() {
		GinkgoHelper()
		Expect(len(s.Kubectl("get", "agentruns,backgroundtasks", "-o", "json"))).To(BeNumerically("<", 64*kibibyte))
	}

	It("a 5 MiB result reaches the model and the client whole, and the object holds a preview", func() {
		s.helper(anyResult)
		result := filler(5 * mebibyte)
		s.ask("first")
		call := s.startTask().Return(strconv.Quote(result))

		outcomes := s.Step().Say("Done.").Outcomes()
		Expect(outcomes).To(HaveLen(1))
		Expect(digest(string(outcomes[0].Result))).To(Equal(digest(strconv.Quote(result))))
		Expect(digest(s.attach("first").Rest().OfType("background-task-completed")[0].Field("result"))).To(Equal(digest(result)))

		status := s.TaskIn(call.Task, completed).Status
		Expect(status.Result).To(BeNil())
		Expect(status.ResultPreview.Bytes).To(BeEquivalentTo(len(strconv.Quote(result))))
		Expect(status.ResultPreview.Start).To(ContainSubstring(result[:100]))
		s.RunIn("first", completed)
		expectSmallObjects()
	})

	It("a 5 MiB foreground result reaches the model whole", func() {
		s.helper(anyResult)
		result := filler(5 * mebibyte)
		s.ask("first")
		s.Step().Call("lookup", `{}`)
		s.lookup.Next().Return(strconv.Quote(result))
		Expect(digest(s.Step().Say("Done.").Last().Text)).To(Equal(digest(result)))
		s.RunIn("first", completed)
	})

	It("a 5 MiB error fails the task, and is visibly cut", func() {
		message := filler(5 * mebibyte)
		s.ask("first")
		call := s.startTask().Fail(http.StatusInternalServerError, message)

		outcome := s.Step().Say("Sorry.").Outcomes()[0]
		Expect(len(outcome.Error)).To(BeNumerically("<", 16*kibibyte))
		Expect(outcome.Error).To(And(ContainSubstring(message[:100]), ContainSubstring("…")))
		Expect(s.TaskIn(call.Task, failed).Status.Error.Message).To(Equal(outcome.Error))
		s.RunIn("first", completed)
	})

	It("a prompt, arguments and an answer of 2 MiB each arrive whole, and stay out of etcd", func() {
		prompt, answer, args := filler(2*mebibyte), filler(2*mebibyte), `{"text":"`+filler(2*mebibyte)+`"}`
		stream := s.Stream("helper", "messages: "+prompt)
		Expect(digest(s.Step().Call("research", args).Last().Text)).To(Equal(digest(prompt)))
		s.Step().Say(answer)
		call := s.research.Next()
		Expect(digest(call.Body)).To(Equal(digest(args)))
		Expect(digest(stream.Rest().Text())).To(Equal(digest(answer)))

		Expect(s.TaskIn(call.Task, running).Spec.Origin.ArgsPreview.Bytes).To(BeEquivalentTo(len(args)))
		Expect(s.RunIn(s.Runs()[0].Name, completed).Status.TextBytes).To(BeEquivalentTo(len(answer)))
		expectSmallObjects()
	})

	It("outcomes past a step's budget come in the next, each whole and once", func() {
		s.helper(anyResult)
		s.ask("first")
		s.Step().Reply(callResearch(4))
		busy := s.Step()
		var want []string
		for i, call := range s.nextCalls(4) {
			result := filler([]int{300, 100, 100, 100}[i] * kibibyte)
			s.finish(call, result)
			want = append(want, digest(strconv.Quote(result)))
		}
		busy.Say("Started.")

		for _, seen := range []int{1, 3, 4} {
			Expect(resultDigests(s.Step().Say("Noted."))).To(Equal(want[:seen]))
		}
		s.RunIn("first", completed, v1alpha1.ReasonSucceeded)
	})
})

func resultDigests(step *world.Step) (digests []string) {
	for _, outcome := range step.Outcomes() {
		digests = append(digests, digest(string(outcome.Result)))
	}
	return digests
}
