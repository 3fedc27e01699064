package gateway_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

var _ = Describe("Access", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	// sample is a request for an operation, about things that do not exist.
	sample := func(s scene, op operation, token string) *http.Request {
		body := ""
		if regexp.MustCompile("resume-stream|observe|tool-call").MatchString(op.path) {
			body = `{"runId": "none"}`
		}
		request := s.request(op.method, pathParameter.ReplaceAllString(op.path, "none"), body)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		return request
	}
	// status does not wait for the end of a stream.
	status := func(request *http.Request) int {
		GinkgoHelper()
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		return response.StatusCode
	}
	asUser := func(method, path, body string) reply {
		GinkgoHelper()
		request := s.request(method, path, body)
		request.Header.Set("Authorization", "Bearer "+s.Stack.User.Token)
		return s.send(request)
	}

	It("wants a token that the cluster accepts on every route, and not in the query", func() {
		for pattern, op := range s.contract().operations {
			Expect(s.send(sample(s, op, "wrong")).Status).To(Equal(http.StatusUnauthorized), pattern)

			request := sample(s, op, "")
			request.Header.Del("Authorization")
			request.URL.RawQuery = "access_token=" + s.Stack.Admin.Token + "&token=" + s.Stack.Admin.Token
			got := s.send(request)
			Expect(got.Status).To(Equal(http.StatusUnauthorized), pattern)
			Expect(got.Header.Get("WWW-Authenticate")).To(Equal("Bearer"))
		}
		Expect(s.Manager.Log()).NotTo(ContainSubstring(s.Stack.Admin.Token))
	})

	It("asks for the documented verb on every route, and for no other", func() {
		for pattern, op := range s.contract().operations {
			if op.Get("security").Exists() {
				// It has a credential of its own, and no role opens it.
				Expect(status(sample(s, op, s.Stack.Admin.Token))).To(Equal(http.StatusUnauthorized), pattern)
				continue
			}
			permissions := op.Get("x-permissions").Array()
			granted := s.in(must(s.Stack.NewNamespace(s.Ctx)))
			for _, permission := range permissions {
				verb, resource, _ := strings.Cut(permission.Str, " ")
				Expect(s.Stack.Grant(s.Ctx, granted.Namespace, resource, verb)).To(Succeed())
			}
			allowed := []int{http.StatusOK, http.StatusNoContent, http.StatusBadRequest, http.StatusNotFound}
			if op.Get("responses.405").Exists() {
				allowed = []int{http.StatusMethodNotAllowed}
			}
			if op.Get("x-cluster-wide").Bool() {
				allowed = []int{http.StatusForbidden}
			}
			Expect(status(sample(granted, op, s.Stack.User.Token))).To(BeElementOf(allowed), pattern)
			if len(permissions) == 0 {
				continue
			}
			got := s.send(sample(s, op, s.Stack.User.Token))
			Expect(got.Status).To(Equal(http.StatusForbidden), pattern)
			Expect(got.Text("error")).To(ContainSubstring("may not "+permissions[0].Str+".offstage.dev"), pattern)

			// A right in one namespace is not a right in all.
			everywhere := s.send(sample(s.in("-"), op, s.Stack.User.Token))
			if op.Get("x-all-namespaces").Bool() {
				Expect(everywhere.Status).To(Equal(http.StatusForbidden), pattern)
			} else {
				expectRefusal(everywhere, "namespace")
			}
		}
	})

	It("does not let a reader of runs answer a task, or read a thread", func() {
		s.obey().research.Handle(func(call *world.Call) { call.Suspend(`{}`) })
		s.generate("messages: research, runId: first, untilIdle: true, memory: {thread: chat}")
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agentruns", "get")).To(Succeed())

		Expect(asUser(http.MethodGet, "/runs/first", "").Status).To(Equal(http.StatusOK))
		Expect(asUser(http.MethodPost, "/agents/helper/resume-stream", `{"runId": "first"}`).Text("error")).To(ContainSubstring("may not patch backgroundtasks"))
		Expect(asUser(http.MethodGet, "/memory/threads/chat/messages", "").Status).To(Equal(http.StatusForbidden))
		Expect(s.research.Calls()).To(HaveLen(1))
	})

	It("does not let a creator read what exists by repeating its id", func() {
		s.obey().generate("messages: hello, runId: first, memory: {thread: {id: chat, title: Private}}")
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agentruns", "create")).To(Succeed())
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "threads", "create")).To(Succeed())

		Expect(asUser(http.MethodPost, "/agents/helper/generate", `{"messages": "hello"}`).Status).To(Equal(http.StatusOK))
		Expect(asUser(http.MethodPost, "/agents/helper/stream", `{"messages": "hello", "runId": "first"}`).Status).To(Equal(http.StatusForbidden))
		Expect(asUser(http.MethodPost, "/memory/threads", `{"threadId": "chat"}`).Status).To(Equal(http.StatusForbidden))
	})

	It("keeps namespaces apart, and lists all of them for -", func() {
		s.obey().research.Returning(`1`)
		thread := "in-" + s.Namespace
		s.generate("messages: research, runId: first, untilIdle: true, memory: {resource: " + thread + ", thread: " + thread + "}")
		task := s.get("/background-tasks").Text("tasks.0.id")

		other := s.in(must(s.Stack.NewNamespace(s.Ctx)))
		for _, path := range []string{"/agents/helper", "/runs/first", "/background-tasks/" + task, "/memory/threads/" + thread} {
			Expect(other.do(http.MethodGet, path, "").Status).To(Equal(http.StatusNotFound), path)
		}
		for _, path := range []string{"/runs?threadId=", "/background-tasks?threadId=", "/memory/threads?resourceId="} {
			Expect(other.get(path+thread).At("total")).To(Equal("0"), path)
			Expect(s.in("-").get(path+thread).At("total")).To(Equal("1"), path)
		}
		Expect(other.get("/agents").Body).To(MatchJSON(`{}`))
		Expect(s.in("-").get("/agents").Text(s.Namespace + "/helper.namespace")).To(Equal(s.Namespace))
	})

	It("ends at the namespaces that the manager serves, whatever its database holds", func() {
		s.obey().research.Returning(`1`)
		s.generate("messages: research, untilIdle: true, memory: {thread: chat}")
		served := s.in(must(s.Stack.NewNamespace(s.Ctx)))
		s.Manager.Kill()
		DeferCleanup(s.Manager.Kill)
		Expect(s.Manager.Start(s.Ctx, "--namespaces="+served.Namespace)).To(Succeed())

		got := s.do(http.MethodGet, "/memory/threads/chat", "")
		Expect(got.Status).To(Equal(http.StatusNotFound))
		Expect(got.Text("error")).To(ContainSubstring("--namespaces"))
		served.ok(http.MethodPost, "/memory/threads", "")
		for path, total := range map[string]string{"/runs": "0", "/background-tasks": "0", "/memory/threads": "1"} {
			Expect(s.in("-").get(path).At("total")).To(Equal(total), path)
		}
	})

	DescribeTable("lets pages of listed origins call it", func(origin, allowed string) {
		preflight := s.request(http.MethodOptions, "/agents/helper/stream", "")
		preflight.Header = http.Header{
			"Origin": {origin}, "Access-Control-Request-Method": {"POST"}, "Access-Control-Request-Headers": {"authorization,content-type,last-event-id"},
		}
		refused := s.request(http.MethodGet, "/runs", "")
		refused.Header = http.Header{"Origin": {origin}}
		for _, got := range []reply{s.send(preflight), s.send(refused)} {
			Expect(got.Header.Get("Access-Control-Allow-Origin")).To(Equal(allowed))
		}
	},
		Entry("a listed one", allowedOrigin, allowedOrigin),
		Entry("a listed subdomain", "https://pr-7.preview.example.test", "https://pr-7.preview.example.test"),
		Entry("one that only starts the same", allowedOrigin+".other.test", ""),
	)

	Describe("to credentials", func() {
		It("cannot be borrowed by a run or a task", func() {
			for _, manifest := range []string{
				world.Manifest("AgentRun", "first", "agent: helper, prompt: hello, serviceAccountName: admin"),
				world.Manifest("AgentRun", "first", "agent: helper, prompt: hello, modelSettings: {apiKeySecretRef: {name: key, key: key}}"),
				world.Manifest("BackgroundTask", "first", "tool: research, serviceAccountName: admin"),
				world.Manifest("Agent", "other", s.ModelField("m"), "model: {apiKeySecretRef: {namespace: default, name: key, key: key}}"),
			} {
				Expect(s.TryKubectl(manifest, "create", "--filename=-")).Error().To(MatchError(ContainSubstring("unknown field")))
			}
			expectRefusal(s.do(http.MethodPost, "/agents/helper/stream", world.JSON("messages: hello, serviceAccountName: admin")), "serviceAccountName")
			expectRefusal(s.do(http.MethodPost, "/agents/helper/stream", world.JSON("messages: hello, model: {apiKey: k}")), "model")
			Expect(s.Runs()).To(BeEmpty())
		})

		It("ends at the namespace", func() {
			_ = must(s.Stack.Kubectl(s.Ctx, "", "create", "secret", "generic", s.Namespace, "--namespace=default", "--from-literal=key=elsewhere"))
			s.Agent("helper", "tools: [lookup], model: {apiKeySecretRef: {key: key, name: "+s.Namespace+"}}")
			s.AwaitReady("Agent", "helper", v1alpha1.ReasonSecretNotFound)
			agent := s.get("/agents/helper")
			Expect(agent.At("ready")).To(Equal("false"))
			Expect(agent.Text("message")).To(ContainSubstring("Secret"))
			Expect(agent.At("tools.@keys")).To(MatchJSON(`["lookup"]`))
		})

		It("shows no key, even one that the provider repeats", func() {
			const key = "sk-not-for-clients-0123456789"
			s.Secret("model", "key", key)
			s.helper("model: {apiKeySecretRef: {name: model, key: key}}")
			s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
				return scripted.Fail(http.StatusUnauthorized, "no such key: "+request.Header.Get("Authorization"))
			})
			failure := s.do(http.MethodPost, "/agents/helper/generate", world.JSON("messages: hello, runId: first"))
			Expect(failure.Text("error")).To(ContainSubstring("no such key"))
			Expect(s.LastStep().Header.Get("Authorization")).To(ContainSubstring(key))
			s.RunIn("first", v1alpha1.PhaseFailed)
			Expect([]string{
				failure.Body, s.get("/runs/first").Body, s.get("/runs/first/stream").Body, s.get("/agents").Body,
				s.Kubectl("get", "offstage,events", "--output=yaml"), s.Manager.Log(),
			}).NotTo(ContainElement(ContainSubstring(key)))
		})
	})
})
