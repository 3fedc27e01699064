package tasks_test

import (
	"fmt"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/world"
)

// jobTool applies a Tool that is polled with next to no delay.
func jobTool(name string, spec ...string) *world.Endpoint {
	GinkgoHelper()
	return w.Tool(name, append([]string{"http: {job: {interval: 10ms}}"}, spec...)...)
}

func accept202(call *world.Call) {
	GinkgoHelper()
	Expect(call.Method).To(Equal(http.MethodPost))
	call.Reply(http.StatusAccepted, "", "Location", "/jobs/1")
}

// methodsOf returns the methods of an endpoint's requests, with a run of one method as one.
func methodsOf(endpoint *world.Endpoint) (methods []string) {
	for _, call := range endpoint.Calls() {
		methods = append(methods, call.Method)
	}
	return slices.Compact(methods)
}

// nextButPolls says to each poll that the job goes on, and returns the first other request.
func nextButPolls(endpoint *world.Endpoint) *world.Call {
	GinkgoHelper()
	for {
		call := endpoint.Next()
		if call.Method != http.MethodGet {
			return call
		}
		call.Reply(http.StatusAccepted, "")
	}
}

var _ = Describe("A job", func() {
	const withKey = "http: {headers: [{name: X-Key, value: sesame}]}"
	BeforeEach(func() { w = site.New() })

	It("is polled through faults and a crash, with each change as output, and its result reaches the model", func() {
		export := jobTool("export", world.Background, withKey)
		stream := w.TaskStream()
		startRun("export")
		task := playTurn(calls("export", 1))[0]
		accept202(export.Next())
		poll := export.Next().Reply(202, `{"done":1}`)
		Expect(poll).To(And(HaveField("Method", "GET"), HaveField("Path", "/jobs/1"), HaveField("Task", task)))
		Expect(poll.Header.Get("X-Key")).To(Equal("sesame"))
		export.Next().Reply(202, `{"done":1}`)
		export.Next().Reply(202, `{"done":2}`)
		export.Next().Fail(503, "busy")
		Expect(w.TaskIn(task, running, "PollFailed").Status.Message).To(ContainSubstring("503"))
		stream.Until("background-task-output")
		Expect(stream.Until("background-task-output")).
			To(HaveExactElements(HaveField("Payload", ContainSubstring(`{"done":2}`))))

		w.Restart()
		export.Next().Reply(202, `{"done":2}`)
		export.Next().Reply(303, "", "Location", "../files/1")
		Expect(export.Next().Return(`"exported"`).Path).To(Equal("/files/1"))
		Expect(finalOutcome()).To(haveResult(`"exported"`))
		Expect(w.TaskIn(task, completed).Status.Attempt).To(BeEquivalentTo(1))
		Expect(methodsOf(export)).To(Equal([]string{"POST", "GET"}))
		replay := world.Stream{Stream: must(w.Gateway().Get(w.StreamContext(), "/runs/first/stream"))}
		Expect(replay.Rest().OfType("background-task-output")).To(HaveLen(2))
	})

	It("is the result of a foreground call", func() {
		export := jobTool("export")
		startRun("export")
		w.Step().Call("export", `{}`)
		accept202(export.Next())
		export.Next().Return(`"exported"`)
		Expect(w.Step().Say("Done.").Last().Text).To(ContainSubstring("exported"))
	})

	It("waits as Retry-After says, but has a last poll at its deadline", func() {
		export := jobTool("export")
		w.Task("job", "tool: export, timeout: 1s")
		export.Next().Reply(202, "", "Location", "/jobs/1", "Retry-After", "3000")
		export.Next().Reply(202, "")
		Expect(export.Next().Reply(204, "").Method).To(Equal("DELETE"))
		w.TaskIn("job", failed, "TimedOut")
	})

	It("that is gone fails its task, with no retry", func() {
		export := jobTool("export")
		w.Task("job", "tool: export, maxRetries: 2")
		accept202(export.Next())
		export.Next().Fail(410, "expired")
		Expect(w.TaskIn("job", failed).Status.Message).To(And(ContainSubstring("is gone"), ContainSubstring("expired")))
		Expect(export.Calls()).To(HaveLen(2))
	})

	It("is stopped after a cancel, through a refusal, a crash and the loss of its Tool", func() {
		export := jobTool("export", withKey)
		w.Task("job", "tool: export")
		accept202(export.Next())
		w.TaskIn("job", running, "FollowingJob")
		w.Kubectl("annotate", "task", "job", "offstage.dev/cancel=true")
		w.TaskIn("job", cancelled)
		Expect(nextButPolls(export).Fail(500, "later").Method).To(Equal("DELETE"))
		w.Manager.Kill()
		w.Kubectl("delete", "tool", "export")
		w.Restart()
		stop := export.Next().Reply(204, "")
		Expect(stop).To(And(HaveField("Method", "DELETE"), HaveField("Path", "/jobs/1")))
		Expect(stop.Header.Get("X-Key")).To(Equal("sesame"))
	})

	It("is stopped when its thread is erased", func() {
		export := jobTool("export", world.Background)
		w.Agent("helper", "tools: [export]")
		w.Run("first", "agent: helper, prompt: Go., memory: {thread: chat}")
		task := playTurn(calls("export", 1))[0]
		accept202(export.Next())
		w.TaskIn(task, running, "FollowingJob")
		gateway := must(client.New(client.Config{URL: w.Manager.URL, Token: w.Stack.Admin.Token, Namespace: w.Namespace}))
		must(gateway.DeleteThread(w.Ctx, "chat"))
		Expect(nextButPolls(export).Fail(503, "later").Method).To(Equal("DELETE"))
		Expect(nextButPolls(export).Reply(204, "").Header).NotTo(HaveKey("Offstage-Thread"))
	})

	DescribeTable("that times out holds up the retry until DELETE is answered", func(status int, next string) {
		export := jobTool("export")
		w.Task("job", "tool: export, timeout: 1s, maxRetries: 1")
		accept202(export.Next())
		stop := nextButPolls(export)
		w.TaskIn("job", pending, "StoppingJob")
		stop.Reply(status, "")
		export.Next().Return(`"second"`)
		Expect(w.TaskIn("job", completed).Status.Attempt).To(BeEquivalentTo(2))
		Expect(methodsOf(export)).To(Equal([]string{"POST", "GET", "DELETE", next}))
	},
		Entry("and then starts another", 204, "POST"),
		Entry("and follows one that cannot be stopped", 405, "GET"),
	)

	It("follows the habits that http.job describes", func() {
		export := jobTool("export", `http: {job: {
			statusURL: '"/exports/" + body.id', done: 'body.state in ["done", "failed"]', result: body.file,
			error: 'body.state == "failed" ? body.message : ""', progress: body.percent,
			cancel: {method: POST, url: 'statusURL + "/cancel"'}}}`)
		stream := w.TaskStream()
		w.Task("job", "tool: export, maxRetries: 1")
		export.Next().Reply(201, `{"id":"a"}`)
		Expect(export.Next().Return(`{"state":"running","percent":40}`).Path).To(Equal("/exports/a"))
		Expect(stream.Until("background-task-output").OfType("background-task-output")[0].Payload).
			To(ContainSubstring(":40"))
		export.Next().Return(`{"state":"failed","message":"disk full"}`)
		export.Next().Return(`{"id":"b"}`)
		Expect(export.Next().Return(`{"state":"done","file":"b.zip"}`).Path).To(Equal("/exports/b"))
		Expect(w.TaskIn("job", completed).Status.Result.Raw).To(MatchJSON(`"b.zip"`))

		w.Task("unwanted", "tool: export")
		export.Next().Return(`{"id":"c"}`)
		w.TaskIn("unwanted", running, "FollowingJob")
		w.Kubectl("delete", "task", "unwanted")
		Expect(nextButPolls(export).Return("")).
			To(And(HaveField("Method", "POST"), HaveField("Path", "/exports/c/cancel")))
	})

	It("is polled at another origin only if http.job names it, and that gets no header", func() {
		elsewhere := w.Endpoint().Returning(`"far"`)
		plain := jobTool("plain", withKey)
		w.Task("refused", "tool: plain, maxRetries: 1")
		plain.Next().Reply(202, "", "Location", elsewhere.URL+"/jobs/1")
		Expect(w.TaskIn("refused", failed, "InvalidResult").Status.Message).To(ContainSubstring("http.job.statusURL"))
		Expect(elsewhere.Calls()).To(BeEmpty())

		w.Task("redirected", "tool: plain")
		accept202(plain.Next())
		plain.Next().Reply(303, "", "Location", elsewhere.URL+"/files/1")
		named := jobTool("named", withKey, fmt.Sprintf(`http: {job: {statusURL: '"%s/jobs/2"'}}`, elsewhere.URL))
		w.Task("named", `tool: named, context: {user: ada}`)
		named.Next().Reply(202, "")
		for _, task := range []string{"redirected", "named"} {
			Expect(w.TaskIn(task, completed).Status.Result.Raw).To(MatchJSON(`"far"`))
		}
		Expect(elsewhere.Calls()).To(HaveEach(HaveField("Header", Not(HaveKey(MatchRegexp("X-Key|Offstage"))))))
	})

	It("does not start from a 202 with no address, one that suspends, or with http.job.disabled", func() {
		export, old := jobTool("export"), jobTool("old", "http: {job: {disabled: true}}")
		w.Task("bare", "tool: export")
		export.Next().Reply(202, `"queued"`)
		w.Task("asking", "tool: export")
		export.Next().Reply(202, `"sure?"`, "Location", "/jobs/1", "Offstage-Suspend", "true")
		w.Task("old", "tool: old")
		old.Next().Reply(202, `"queued"`, "Location", "/jobs/1")
		w.TaskIn("asking", suspended)
		for _, task := range []string{"bare", "old"} {
			Expect(w.TaskIn(task, completed).Status.Result.Raw).To(MatchJSON(`"queued"`))
		}
	})

	It("with a bad expression makes its Tool not ready", func() {
		jobTool("export", "http: {job: {done: 'status == 200 && bdy.done'}}")
		Expect(w.AwaitReady("Tool", "export", "InvalidSpec").Message).
			To(HavePrefix("http.job.done: at 1:18: undeclared"))
	})
})
