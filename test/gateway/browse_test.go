package gateway_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("The routes for browsing", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("tell callers who they are, where they can look and what they may do", func() {
		other := s.in(must(s.Stack.NewNamespace(s.Ctx)))
		other.Apply("Tool", "foreign", s.lookup.Field())
		Eventually(func() string { return s.get("/me").At("namespaces") }).Should(ContainSubstring(other.Namespace))
		Expect(s.get("/me").At("allNamespaces")).To(Equal("true"))

		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "backgroundtasks", "list", "get")).To(Succeed())
		me := s.asUser(http.MethodGet, "/me")
		Expect(me.Text("user")).To(Equal(s.Stack.User.Name))
		Expect(me.At("namespaces")).To(And(ContainSubstring(s.Namespace), Not(ContainSubstring(other.Namespace))))
		Expect(me.At("[allNamespaces,rights.backgroundtasks,rights.agentruns]")).
			To(MatchJSON(`[false, ["get", "list"], []]`))
	})

	It("say in plain words what is wrong with a namespace", func() {
		s.contract()
		got := s.in("My_Team").do(http.MethodGet, "/runs", "")
		expectRefusal(got, "namespace")
		Expect(got.Text("error")).
			To(And(ContainSubstring(`"My_Team" is not a namespace's name`), Not(ContainSubstring("regex"))))
		Expect(s.in("mistyped").do(http.MethodGet, "/runs", "").Text("error")).
			To(Equal(`namespace "mistyped" does not exist`))
	})

	It("list tools with their readiness", func() {
		s.Tool("broken", "requireApprovalWhen: 'args.amount >'")
		s.AwaitReady("Tool", "lookup", v1alpha1.ReasonReady)
		Eventually(func() string { return s.get("/tools").Text("tools.0.message") }).
			Should(HavePrefix("requireApprovalWhen"))
		Eventually(func() string { return s.get("/tools").At("tools.#.[name,type,ready]") }).Should(MatchJSON(
			`[["broken", "http", false], ["lookup", "http", true], ["research", "http", true]]`))
	})

	It("find runs by name and time", func() {
		s.obey().generate("messages: hello, runId: Nightly_1")
		s.generate("messages: hello, runId: nightly-2")
		second := s.get("/runs/nightly-2").Text("createdAt")
		for query, want := range map[string]string{
			"search=NIGHT": `["Nightly_1", "nightly-2"]`, "search=y_": `["Nightly_1"]`, "search=%25": `[]`,
			"fromDate=" + second: `["nightly-2"]`, "toDate=" + second: `["Nightly_1"]`,
		} {
			Expect(s.get("/runs?"+query).At("runs.#.runId")).To(MatchJSON(want), query)
		}
		expectRefusal(s.do(http.MethodGet, "/runs?fromDate=yesterday", ""), "fromDate")
	})

	It("find threads by title, list the caller's own first, and name those without a title", func() {
		s.obey().generate("messages: '  When do\n the tides turn?', memory: {thread: a, resource: me}")
		s.generate("messages: hello, memory: {thread: {id: b, title: Spring tides}, resource: you}")
		s.generate("messages: hello, memory: {thread: {id: c, title: Winds}}")
		for query, want := range map[string]string{
			"search=TIDES": `["b"]`, "onlyAgentId=other": `[]`, "firstResourceId=me": `["a", "c", "b"]`,
			"firstResourceId=you&orderBy[direction]=ASC": `["b", "a", "c"]`,
			"firstResourceId=me&perPage=2&page=1":        `["b"]`,
		} {
			Expect(s.get("/memory/threads?"+query).At("threads.#.id")).To(MatchJSON(want), query)
		}
		Expect(s.get("/memory/threads?previews=true").At("threads.#.preview")).
			To(MatchJSON(`["When do the tides turn?"]`))

		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "threads", "list")).To(Succeed())
		Expect(s.asUser(http.MethodGet, "/memory/threads?previews=true").Status).To(Equal(http.StatusForbidden))
	})
})
