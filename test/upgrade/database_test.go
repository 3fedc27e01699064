package upgrade_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

const taskStream = "/background-tasks/stream"

func runStream(run string) string { return "/runs/" + run + "/stream" }

// start begins a run on a thread of the same name.
func start(run, prompt string) world.Stream {
	GinkgoHelper()
	return w.Stream("helper", fmt.Sprintf("runId: %s, messages: %s, untilIdle: true", run, prompt),
		fmt.Sprintf("memory: {thread: {id: %s, title: Tides, metadata: {lang: en}}, resource: ada}", run))
}

func tasksOf(run string) []wire.Task {
	GinkgoHelper()
	return must(via(w.Manager).ListTasks(w.Ctx, client.TaskFilter{TaskScope: client.TaskScope{RunID: run}})).Tasks
}

func open(path, after string) world.Stream {
	GinkgoHelper()
	return world.Stream{Stream: must(w.Gateway().After(after).Get(w.StreamContext(), path))}
}

// upgrade stops the old manager, and starts the new one in its place.
func upgrade() {
	GinkgoHelper()
	Expect(w.Manager.Stop(w.Ctx)).To(Succeed())
	w.Manager.Binary = newBinary
	w.Restart()
	must(stack.AwaitLeader(w.Ctx, w.Manager))
}

func expectRising(after string, chunks sse.Chunks) {
	GinkgoHelper()
	Expect(chunks.Types()).NotTo(ContainElement("resync"))
	for _, id := range chunks.IDs() {
		Expect(must(strconv.Atoi(id))).To(BeNumerically(">", must(strconv.Atoi(after))))
		after = id
	}
}

var _ = DescribeTableSubtree("A database that the last release wrote", func(create func() string) {
	It("opens whole, and its open work ends exactly once", func() {
		beginOld(create(), "--drain-timeout=100ms", "--gateway-heartbeat=1h")
		w.Script(obey)
		var hookWorks atomic.Bool
		delivered := make(chan *world.Call, 10)
		hook := w.Endpoint().Handle(func(call *world.Call) {
			if hookWorks.Load() {
				delivered <- call.Return(`{}`)
			} else {
				call.Fail(http.StatusServiceUnavailable, "down")
			}
		})
		lookup := w.Tool("lookup").Returning(`{"z": 1.50, "a": "<é&>"}`)
		report := w.Tool("report", fmt.Sprintf("background: {enabled: true, onComplete: {url: %q}}", hook.URL))
		ask := w.Tool("ask", world.Background)
		narrow := w.Tool("narrow", "idempotent: true, background: {enabled: true, concurrency: 1}")
		refund := w.Tool("refund", "requireApproval: true").Returning(`"refunded"`)
		w.Agent("child", "tools: [refund]")
		w.Agent("helper", "tools: [lookup, report, ask, narrow], agents: [child]")
		w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)

		By("finishing a run with a large result, whose callback is refused")
		large := strconv.Quote(strings.Repeat("tide <é> ", 40_000))
		finished := start("finished", "Call lookup report")
		finished.Until("finish")
		report.Next().Output(`"half"`).Output(`{"done": "<all>"}`).Return(large)
		finished.Rest()
		w.Run("applied", "agent: helper, prompt: Thanks., memory: {thread: finished, resource: ada}")
		w.RunIn("applied", v1alpha1.PhaseCompleted)
		history := w.LastStep().Messages
		send(http.MethodPost, "/memory/threads", "", `{"threadId": "empty", "title": "Unused"}`).Close()

		By("leaving a task and a subagent suspended")
		asking := start("asking", "Call ask")
		question := ask.Next().Suspend(`"Which day?"`)
		asking.Rest()
		delegating := start("delegating", "Call agent-child")
		delegating.Rest()
		subagent := tasksOf("delegating")[0]
		Expect(subagent.Status).To(Equal("suspended"))

		By("leaving one task running, and one queued behind it")
		queueing := start("queueing", "Call narrow narrow")
		queueing.Until("finish")
		cutOff := narrow.Next().Output(`"begun"`)
		Eventually(tasksOf).WithArguments("queueing").
			Should(ContainElement(HaveField("Reason", v1alpha1.ReasonWaitingForSlot)))
		queueing.Until("background-task-output")
		// That output is the newest chunk of the whole log.
		lastID := queueing.LastID()
		Eventually(hook.Calls).ShouldNot(BeEmpty())

		By("reading all of it from the old manager")
		type responses map[string]string
		threads, records, ended, endless := responses{}, responses{}, responses{}, responses{}
		threads["/memory/threads"] = get("/memory/threads", "")
		for _, thread := range []string{"finished", "asking", "delegating", "queueing", "empty"} {
			for _, path := range []string{"/memory/threads/" + thread, "/memory/threads/" + thread + "/messages"} {
				threads[path] = get(path, "")
			}
		}
		for _, run := range []string{"finished", "applied", "asking", "delegating", subagent.SubagentRunID} {
			records["/runs/"+run], ended[runStream(run)] = get("/runs/"+run, ""), get(runStream(run), "")
			for _, task := range tasksOf(run) {
				path := "/background-tasks/" + task.ID
				records[path], ended[path+"/stream?follow=false"] = get(path, ""), get(path+"/stream?follow=false", "")
			}
		}
		for _, path := range []string{runStream("queueing"), taskStream} {
			endless[path] = getThrough(path, "0", lastID)
		}
		Expect(len(ended[runStream("finished")])).To(BeNumerically(">", 256<<10))

		upgrade()
		hookWorks.Store(true)

		By("reading the same from the new one")
		for path, before := range threads {
			Expect(get(path, "")).To(MatchJSON(before), path)
		}
		for path, before := range records {
			expectFieldsKept(path, before)
		}
		for path, before := range ended {
			Expect(get(path, "")).To(Equal(before), path)
			if strings.HasPrefix(path, "/runs/") {
				id, rest := halve(before)
				Expect(get(path, id)).To(Equal(rest), "%s after %s", path, id)
			}
		}
		for path, before := range endless {
			Expect(getThrough(path, "0", lastID)).To(Equal(before), path)
			id, rest := halve(before)
			Expect(getThrough(path, id, lastID)).To(Equal(rest), "%s after %s", path, id)
		}
		Expect(get("/background-tasks/"+report.Calls()[0].Task+"/result", "")).To(MatchJSON(large))
		Expect(get("/background-tasks/"+report.Calls()[0].Task+"/output", "")).To(MatchRegexp(`"half\\n".*<all>`))
		Expect(get("/runs/finished/timeline", "")).To(MatchRegexp(`"prompt":"Call lookup report".*"toolName":"report"`))
		Expect(get("/runs?search=finished&fromDate=2020-01-01", "")).To(ContainSubstring(`"total":1`))
		// The first message has the instructions, whose wording is each release's own.
		for i, message := range review(w.Manager, "finished").Messages[1:len(history)] {
			if before := history[i+1]; len(before.Text) < len(large) {
				Expect(message).To(Equal(before))
			} else {
				Expect(message.Text).To(And(HavePrefix(before.Text[:1000]), ContainSubstring("read_result")))
			}
		}

		By("delivering the callback")
		var delivery *world.Call
		Eventually(delivered).Should(Receive(&delivery))
		Expect(delivery.Body).To(Equal(hook.Calls()[0].Body))
		Expect(delivery.Header.Get("Webhook-Id")).To(Equal(hook.Calls()[0].Header.Get("Webhook-Id")))

		By("finishing the open work")
		tasks := open(taskStream, lastID)
		for range 2 {
			call := narrow.Next().Return(`"through"`)
			sameKey := call.Header.Get("Idempotency-Key") == cutOff.Header.Get("Idempotency-Key")
			Expect(sameKey).To(Equal(call.Task == cutOff.Task))
		}
		w.Kubectl("annotate", "bgt", question.Task, v1alpha1.AnnotationResume+"=Monday")
		Expect(ask.Next().Return(`"booked"`).Body).To(And(ContainSubstring("Which day?"), ContainSubstring("Monday")))
		approval := wire.Resume{ResumeData: json.RawMessage(`true`), Suspension: subagent.Suspension}
		must(via(w.Manager).ResumeTask(w.Ctx, subagent.ID, approval))

		// A review takes the model's latest request, so no other run may still be making steps.
		for _, run := range []string{"asking", "delegating", "queueing"} {
			w.RunIn(run, v1alpha1.PhaseCompleted)
		}
		var taskChunks sse.Chunks
		for _, work := range []struct {
			run, cursor, tool, result string
			tasks                     int
		}{
			{"asking", asking.LastID(), "ask", `"booked"`, 1},
			{"delegating", delegating.LastID(), "agent-child", `{"text": "So. "}`, 1},
			{"queueing", lastID, "narrow", `"through"`, 2},
		} {
			rest := open(runStream(work.run), work.cursor).Rest()
			expectRising(work.cursor, rest)
			Expect(rest.OfType("background-task-completed")).To(HaveLen(work.tasks))
			Expect(strings.Count(rest.Text(), "Heard "+work.tool+" completed.")).To(Equal(work.tasks))
			Expect(review(w.Manager, work.run).Outcomes()).To(And(HaveLen(work.tasks), HaveEach(result(work.result))))
			for _, task := range tasksOf(work.run) {
				for !hasEnded(taskChunks, task.ID) {
					taskChunks = append(taskChunks, tasks.Until("background-task-completed")...)
				}
			}
		}
		expectRising(lastID, taskChunks)
		Expect(tasksOf("delegating")).To(HaveExactElements(HaveField("SubagentRunID", subagent.SubagentRunID)))
		for endpoint, calls := range map[*world.Endpoint]int{lookup: 1, report: 1, ask: 2, narrow: 3, refund: 1} {
			Expect(endpoint.Calls()).To(HaveLen(calls))
		}
		Expect(delivered).To(BeEmpty())
	})

	It("is refused by the last release once it has been upgraded", func() {
		beginOld(create())
		upgrade()
		Expect(w.Manager.Stop(w.Ctx)).To(Succeed())
		w.Manager.Binary = oldBinary
		Expect(w.Manager.Start(w.Ctx)).To(MatchError(ContainSubstring("run a newer manager")))
	})
},
	Entry("on SQLite", newSQLite),
	Entry("on PostgreSQL", newPostgres),
)

func hasEnded(chunks sse.Chunks, task string) bool {
	return slices.ContainsFunc(chunks.OfType("background-task-completed"), func(chunk sse.Chunk) bool {
		return chunk.Field("taskId") == task
	})
}
