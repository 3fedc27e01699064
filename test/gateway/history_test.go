package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("The history", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("of a task has each attempt with its error and output, and each question with its answer", func() {
		flaky := s.Tool("flaky", "background: {enabled: true, maxRetries: 1}")
		s.Task("stream", "tool: flaky")
		flaky.Next().Output(`"first try"`).Fail(http.StatusBadGateway, `"no route"`)
		flaky.Next().Output(`"second try"`).Suspend(`"where?"`)
		s.TaskIn("stream", v1alpha1.PhaseSuspended)
		s.ok(http.MethodPost, "/background-tasks/stream/resume", `{"resumeData": "north", "reason": "It is calm there."}`)
		flaky.Next().Suspend(`"when?"`)
		Eventually(func() string { return s.get("/background-tasks/stream/record").At("suspension") }).
			Should(Equal("2"))
		s.Kubectl("annotate", "bgt", "stream", "offstage.dev/resume.2=noon")
		flaky.Next()
		s.ok(http.MethodPost, "/background-tasks/stream/cancel", "")

		task := s.get("/background-tasks/stream/record")
		Expect(task.At("attempts.#.outcome")).To(MatchJSON(`["failed", "suspended", "suspended", "cancelled"]`))
		Expect(task.At("attempts.#.endedAt|#")).To(Equal("4"))
		Expect(task.Text("attempts.0.error.message")).To(ContainSubstring("no route"))
		Expect(task.At("suspensions.#.[payload,answer.data,answer.by,answer.reason]")).To(MatchJSON(
			`[["where?", "north", "` + s.Stack.Admin.Name + `", "It is calm there."], ["when?", "noon"]]`))
		Expect(task.At("suspensions.#.answer.at|#")).To(Equal("2"))

		output := s.get("/background-tasks/stream/output")
		Expect(output.At("output.#.[attempt,text]")).To(MatchJSON(`[[1, "first try\n"], [2, "second try\n"]]`))
		Expect(s.get("/background-tasks/stream/output?after=" + output.At("output.0.id")).At("output.#")).To(Equal("1"))
	})

	It("of a task pages through long output", func() {
		line := strings.Repeat("x", 600<<10)
		s.Task("long", "tool: research")
		s.research.Next().Output(line).Output(line).Output("last").Return(`1`)
		s.TaskIn("long", v1alpha1.PhaseCompleted)
		first := s.get("/background-tasks/long/output")
		Expect(first.At("[output.#,hasMore]")).To(MatchJSON(`[2, true]`))
		Expect(first.Text("output.1.text")).To(Equal(line + "\n"))
		rest := s.get("/background-tasks/long/output?after=" + first.At("output.1.id"))
		Expect(rest.At("[output.#.text,hasMore]")).To(MatchJSON(`[["last\n"], false]`))
	})

	It("of a subagent has each attempt's run, links both ways, and its output as lines", func() {
		s.Agent("boss", "agents: [helper], backgroundTasks: {tools: {helper: {enabled: true, maxRetries: 1}}}")
		s.AwaitReady("Agent", "boss", v1alpha1.ReasonReady)
		s.lookup.Handle(func(call *world.Call) { call.Output(`"deploying"`).Return(`1`) })
		var failed atomic.Bool
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch isFirst := len(request.WithRole(scripted.RoleTool)) == 0; {
			case request.Model == "boss" && isFirst:
				return scripted.CallTool("agent-helper", `{"prompt": "Deploy."}`)
			case isFirst:
				return scripted.CallTool("lookup", `{}`)
			case request.Model == "helper" && !failed.Swap(true):
				return scripted.Fail(http.StatusNotFound, "bad model")
			}
			return scripted.Say("Do", "ne.")
		})
		s.Stream("boss", "messages: Go., runId: first, untilIdle: true").Rest()

		task := reply{Body: s.get("/background-tasks?runId=first").At("tasks.0")}
		Expect(task.At("attempts.#.outcome")).To(MatchJSON(`["failed", "completed"]`))
		for i, status := range []string{"failed", "completed"} {
			child := s.get("/runs/" + task.Text(fmt.Sprintf("attempts.%d.subagentRunId", i)) + "/timeline")
			Expect(child.At("[prompt,run.status,run.parentRunId,run.parentTaskId,run.parentAttempt]")).
				To(MatchJSON(fmt.Sprintf(`["Deploy.", %q, "first", %s, %d]`, status, task.At("id"), i+1)))
			Expect(child.At("turns.0.steps.0.calls.#.[toolName,output,result]")).
				To(MatchJSON(`[["lookup", "deploying\n", 1]]`))
		}
		var lines strings.Builder
		output := s.get("/background-tasks/" + task.Text("id") + "/output")
		for _, piece := range gjson.Get(output.Body, "output.#(attempt==2)#.text").Array() {
			lines.WriteString(piece.Str)
		}
		Expect(lines.String()).To(Equal("[calling lookup]\ndeploying\nDone.\n"))
		Expect(s.get("/runs/first/timeline").At("turns.0.steps.0.calls.0.taskId")).To(Equal(task.At("id")))
	})

	It("of a run has the model's failed tries and the waits after them", func() {
		stream := s.Stream("helper", "messages: hello, runId: first")
		s.Step().Reply(scripted.Fail(http.StatusTooManyRequests, "slow down"))
		s.Step().Reply(scripted.Say("Hel", "lo.").CutAfter(1))
		last := s.Step()
		Eventually(func() string { return s.get("/runs/first/timeline").At("modelFailures.#") }).Should(Equal("2"))
		Expect(s.get("/runs/first").At("modelFailure.retryAt")).NotTo(BeEmpty())
		last.Say("Hello.")
		stream.Rest()

		timeline := s.get("/runs/first/timeline")
		Expect(timeline.At("run.modelFailure")).To(BeEmpty())
		Expect(timeline.At("modelFailures.0.[turn,model,error.statusCode]")).
			To(MatchJSON(`[1, "openai-compatible/helper", 429]`))
		Expect(timeline.Text("modelFailures.0.error.message")).To(ContainSubstring("slow down"))
		Expect(timeline.At("turns.0.steps.#.[state,text]")).
			To(MatchJSON(`[["retracted", ""], ["retracted", "Hel"], ["stored", "Hello."]]`))
	})

	It("of a thread keeps the messages of runs that were refused, stopped, queued or cut short", func() {
		Expect(s.get("/memory/threads/chat/runs").At("runs")).To(Equal("[]"))
		send := func(id, message string) world.Stream {
			return s.Stream("helper", "runId: "+id+", messages: "+message+", memory: {thread: chat}")
		}
		refused := send("refused", "Rude.")
		s.Step().Reply(scripted.Fail(http.StatusBadRequest, "content policy"))
		refused.Rest()

		long := strings.Repeat("long", 5000)
		stopped := send("stopped", long)
		s.Step().Reply(scripted.Say("So far", " and on.").PauseAfter(1, nil))
		stopped.Until("text-delta")
		send("dropped", "Later.")
		Expect(s.get("/memory/threads/chat/runs").At("runs.#.[prompt,run.status]")).
			To(MatchJSON(`[["Rude.", "failed"], ["` + long + `", "running"], ["Later.", "pending"]]`))
		s.ok(http.MethodPost, "/runs/dropped/cancel", "")
		s.ok(http.MethodPost, "/runs/stopped/cancel", "")

		short := send("short", "Tell all.")
		s.Step().Reply(scripted.Reply{Text: []string{"`A`"}, FinishReason: "length"})
		short.Rest()

		runs := s.get("/memory/threads/chat/runs")
		Expect(runs.At("runs.#.prompt")).To(MatchJSON(`["Rude.", "` + long + `", "Later.", "Tell all."]`))
		Expect(runs.Text("runs.0.error.message")).To(ContainSubstring("content policy"))
		Expect(runs.At("runs.1.turns.0.[finishReason,steps.0.state,steps.0.text]")).
			To(MatchJSON(`["abort", "stopped", "So far"]`))
		Expect(runs.At("runs.3.[turns.0.finishReason,run.reason]")).To(MatchJSON(`["length", "OutputTruncated"]`))
		Expect(s.get("/memory/threads/chat/runs?perPage=3&page=1").At("[runs.#.run.runId,total]")).
			To(MatchJSON(`[["refused"], 4]`))

		messages := s.get("/memory/threads/chat/messages?markdown=true")
		Expect(messages.At("messages.#.runId")).To(MatchJSON(`["stopped", "short", "short"]`))
		Expect(messages.At("messages.2.content.parts.0.markdown")).
			To(MatchJSON(runs.At("runs.3.turns.0.steps.0.markdown")))
		Expect(messages.Text("messages.2.content.parts.0.markdown.0.children.0.tag")).To(Equal("code"))
	})

	It("of a failed run keeps its prompt after a retry has taken it up", func() {
		s.obey().Stream("helper", "messages: refuse, runId: first, memory: {thread: chat}").Rest()
		s.ok(http.MethodPost, "/runs/first/retry", "")
		Expect(s.get("/memory/threads/chat/runs").At("runs.#.prompt")).To(MatchJSON(`["refuse", "refuse"]`))
	})
})
