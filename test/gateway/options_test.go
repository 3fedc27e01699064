package gateway_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("The options of a run", func() {
	var s scene
	BeforeEach(func() { s = newScene().obey() })

	post := func(body string) reply {
		GinkgoHelper()
		return s.do(http.MethodPost, "/agents/helper/generate", body)
	}

	It("reach the model", func() {
		s.generate("messages: hello, instructions: [One., {role: system, content: Two.}], system: Three., toolChoice: {type: tool, toolName: lookup}",
			"modelSettings: {temperature: 0.5, maxOutputTokens: 9, stopSequences: [END], maxRetries: 1}")
		step := s.LastStep()
		Expect(step.SystemPrompt()).To(HavePrefix("One.\n\nTwo.\n\nThree."))
		Expect(gjson.GetBytes(step.Body, "[temperature,max_tokens,stop,tool_choice.function.name]").Raw).To(MatchJSON(`[0.5, 9, ["END"], "lookup"]`))

		s.generate("messages: hello, system: Three.")
		Expect(s.LastStep().SystemPrompt()).To(HavePrefix("Be brief.\n\nThree."))
	})

	It("bound the run", func() {
		s.lookup.Returning(`1`)
		Expect(s.generate("messages: lookup, maxSteps: 1").Text("finishReason")).To(Equal("tool-calls"))

		s.generate("messages: hello, runId: bounded, maxTurns: 2")
		Expect(s.RunIn("bounded", v1alpha1.PhaseCompleted).Spec.MaxTurns).To(BeEquivalentTo(2))

		late := post(world.JSON("messages: research, untilIdle: true, timeout: 1s"))
		Expect(late.Status).To(Equal(http.StatusFailedDependency))
		Expect(late.Text("reason")).To(Equal(v1alpha1.ReasonTimedOut))

		s.research.Handle(func(call *world.Call) { call.Fail(http.StatusBadRequest, "boom") })
		Expect(s.generate("messages: research, untilIdle: true").Text("status")).To(Equal("completed"))
		Expect(post(world.JSON("messages: research, untilIdle: true, failOnTaskFailure: true")).Status).To(Equal(http.StatusFailedDependency))
	})

	It("include the caller's trace", func() {
		const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
		request := s.request(http.MethodPost, "/agents/helper/generate", world.JSON("messages: hello, runId: first"))
		request.Header.Set("traceparent", traceparent)
		s.send(request)
		Expect(must(s.GetRun("first")).Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationTraceparent, traceparent))
	})

	It("may be empty, or make no difference", func() {
		s.generate("messages: hello, clientTools: {}, savePerStep: true, tracingOptions: {tags: [a]}, requireToolApproval: false, unknown: []",
			"memory: {thread: chat, options: {}}")
		Expect(post(`{"messages": "hello", "memory": null, "maxSteps": 3.0, "modelSettings": {"maxOutputTokens": 100.0}, "model": null}`).Status).To(Equal(http.StatusOK))
	})

	It("are refused by name if they are wrong or unsupported, and start nothing", func() {
		large := strings.Repeat("x", 256<<10)
		s.ok(http.MethodPost, "/memory/threads", `{"threadId": "hers", "resourceId": "ann"}`)
		for _, refused := range [][2]string{
			{"maxStep: 3", "maxStep"},
			{"maxSteps: 0", "maxSteps"},
			{`maxSteps: "3"`, "maxSteps"},
			{"maxTurns: 1.5", "maxTurns"},
			{"timeout: 30", "timeout"},
			{"timeout: soon", "timeout"},
			{"untilIdle: 1", "untilIdle"},
			{"untilIdle: {maxIdleMs: 0}", "untilIdle.maxIdleMs"},
			{"clientTools: {pick: {}}", "clientTools"},
			{"activeTools: []", "activeTools"},
			{"providerOptions: {openai: {store: true}}", "providerOptions"},
			{"threadId: chat", "threadId"},
			{"runId: " + strings.Repeat("r", 513), "runId"},
			{"memory: {resource: ann}", "memory.thread"},
			{"memory: {thread: 7}", "memory.thread"},
			{"memory: {thread: hers, resource: bob}", "memory.resource"},
			{"memory: {thread: chat, options: {lastMessages: 2}}", "memory.options"},
			{"modelSettings: {temperature: 9}", "modelSettings.temperature"},
			{"modelSettings: {temperature: warm}", "modelSettings.temperature"},
			{"modelSettings: {maxTokens: 9}", "modelSettings.maxTokens"},
			{"modelSettings: {reasoning: {effort: huge}}", "modelSettings.reasoning.effort"},
			{"toolChoice: {type: tool, toolName: missing}", "toolChoice"},
			{"structuredOutput: {schema: {type: nothing}}", "structuredOutput.schema"},
			{"structuredOutput: {schema: {}, model: other}", "structuredOutput.model"},
			{"outputProcessors: [missing]", "outputProcessors"},
			{"requestContext: [1]", "requestContext"},
			{"requestContext: {a: " + large + "}", "requestContext"},
			{"instructions: " + large, "instructions"},
		} {
			expectRefusal(post(world.JSON("messages: hello", refused[0])), refused[1])
		}
		for body, field := range map[string]string{
			``: "messages", `[]`: "body", `{"messages": "a",}`: "body", "{\"messages\": \"caf\xe9\"}": "body", `{"messages": "a", "messages": "b"}`: "messages",
		} {
			expectRefusal(post(body), field)
		}
		Expect(s.Runs()).To(BeEmpty())
	})

	It("are refused unread in a body over the limit", func() {
		request := s.request(http.MethodPost, "/agents/helper/stream", strings.Repeat(" ", 32<<20+1))
		request.Header.Set("Expect", "100-continue")
		Expect(s.send(request).Status).To(Equal(http.StatusRequestEntityTooLarge))
	})

	It("mean the same in a file saved on Windows", func() {
		body := "{\r\n\t\"messages\": \"café 😀\"\r\n}\r\n"
		for _, saved := range []string{"\ufeff" + body, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body))} {
			Expect(post(saved).Status).To(Equal(http.StatusOK))
			Expect(s.LastStep().Last().Text).To(Equal("café 😀"))
		}
	})

	It("take any text as an id", func() {
		s.research.Returning(`1`)
		for _, id := range []string{"A b/../c?d#e%2F&f=g+h", "名前 😀\n'\"\\", "nul\x00byte", strings.Repeat("é", 512)} {
			quoted := string(must(json.Marshal(id)))
			body := `{"messages": "research", "untilIdle": true, "runId": ` + quoted + `, "memory": {"thread": ` + quoted + `, "resource": ` + quoted + `}}`
			Expect(s.ok(http.MethodPost, "/agents/helper/generate", body).Text("text")).To(Equal("Started.\n\nDone."))

			Expect(s.get("/runs/" + url.PathEscape(id)).Text("runId")).To(Equal(id))
			Expect(s.get("/memory/threads/" + url.PathEscape(id) + "/messages").Text("messages.0.threadId")).To(Equal(id))
			query := url.Values{"runId": {id}, "threadId": {id}, "resourceId": {id}}
			Expect(s.get("/background-tasks?" + query.Encode()).At("tasks.#.status")).To(MatchJSON(`["completed"]`))
			Expect(s.get("/runs?threadId=" + url.QueryEscape(id)).At("total")).To(Equal("1"))
		}
	})

	It("cannot be changed by a resume", func() {
		s.research.Handle(func(call *world.Call) { call.Suspend(`{"ask":1}`) })
		waiting := s.generate("messages: research, runId: first, untilIdle: true, maxSteps: 4, requestContext: {a: 1}")
		Expect(waiting.At("[status,finishReason,suspendPayload.suspendPayload]")).To(MatchJSON(`["suspended", "suspended", {"ask":1}]`))
		for change, field := range map[string]string{
			"maxSteps: 5": "maxSteps", "requestContext: {a: 2}": "requestContext", "memory: {thread: other}": "memory.thread", "messages: hello": "messages",
		} {
			expectRefusal(s.do(http.MethodPost, "/agents/helper/resume-stream", world.JSON("runId: first, resumeData: 1", change)), field)
		}
		expectRefusal(s.do(http.MethodPost, "/agents/helper/resume-stream?lastEventId=1", world.JSON("runId: first")), "lastEventId")
		Expect(s.research.Calls()).To(HaveLen(1))
	})
})
