package gateway_test

import (
	"bufio"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

// watch opens /watch as an admin. Each frame that the spec takes is checked against the OpenAPI document.
func (s scene) watch(query string) *world.Watch {
	GinkgoHelper()
	watch, contract := s.Watch(s.Gateway(), query), s.contract()
	DeferCleanup(func() {
		for _, frame := range watch.Seen {
			contract.validate("/components/schemas/Frame", frame.JSON)
		}
	})
	return watch
}

// asUser sends a request with no body as the user who has only the rights that the spec grants.
func (s scene) asUser(method, path string) reply {
	GinkgoHelper()
	request := s.request(method, path, "")
	request.Header.Set("Authorization", "Bearer "+s.Stack.User.Token)
	return s.send(request)
}

var _ = Describe("/watch", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("gives a snapshot of its kinds and namespace, and then each change, without noise", func() {
		other := s.in(must(s.Stack.NewNamespace(s.Ctx)))
		own, all := s.watch("kinds=tools,agents,agenttriggers"), s.in("-").watch("kinds=tools&snapshot=false")
		Expect(own.Values("object", "object.metadata.name")).To(ConsistOf("helper", "research", "lookup"))
		Expect(own.Values("object", "change")).To(HaveEach("added"))
		Expect(all.Seen).To(HaveLen(1))

		other.Apply("Tool", "foreign", s.lookup.Field())
		all.Until("change", "added", "object.metadata.name", "foreign", "object.metadata.namespace", other.Namespace)
		must(s.TryKubectl(world.Manifest("Tool", "fresh", s.lookup.Field()), "apply", "-f", "-"))
		added := own.Until("change", "added", "kind", "Tool", "object.metadata.name", "fresh")
		Expect(added.At("object.apiVersion") + " " + added.At("object.kind")).To(Equal("offstage.dev/v1alpha1 Tool"))
		s.Kubectl("label", "tool", "fresh", "team=sea")
		own.Until("change", "modified", "object.metadata.labels.team", "sea")
		s.Kubectl("delete", "tool", "fresh")
		own.Until("change", "deleted", "object.metadata.name", "fresh")
		Expect(fmt.Sprint(own.Seen)).NotTo(MatchRegexp("managedFields|last-applied|foreign"))
	})

	It("tells of runs and tasks that have no object, and of their erasure", func() {
		s.helper("objectDelay: 1m")
		s.obey()
		watch := s.watch("changes=runs,tasks&kinds=agentruns,backgroundtasks")
		s.Stream("helper", "messages: research, runId: first, untilIdle: true, memory: {thread: chat}")
		call := s.research.Next()
		running := watch.Until("task.status", "running", "task.attempts.0.outcome", "running")
		call.Return(`1`)
		completed := watch.Until("task.status", "completed")
		Expect(completed.At("task.version") > running.At("task.version")).To(BeTrue())
		const fields = ".[recordId,args,result,history,attempts]"
		Expect(completed.At("task" + fields)).To(MatchJSON(s.get("/background-tasks").At("tasks.0" + fields)))
		watch.Until("run.runId", "first", "run.status", "completed")
		Expect(watch.Values("object", "kind")).To(BeEmpty())

		s.ok(http.MethodDelete, "/memory/threads/chat", "")
		watch.Until("run.runId", "first", "deleted", "true")
	})

	It("narrows records to its focus, but not questions", func() {
		s.obey().research.Handle(func(call *world.Call) { call.Suspend(`"which?"`) })
		watch := s.watch("changes=runs,tasks,questions&threadId=mine")
		s.generate("messages: research, runId: foreign, untilIdle: true, memory: {thread: theirs}")
		s.generate("messages: hello, runId: own, memory: {thread: mine}")
		watch.Until("run.runId", "own", "run.status", "completed")
		Expect(watch.Values("run", "run.runId")).To(HaveEach("own"))
		Expect(watch.Values("task", "task.status")).To(HaveEach("suspended"))
		Expect(watch.Values("text", "runId")).NotTo(ContainElement("foreign"))
	})

	It("streams a thread's text as Markdown, block by block, and whole to one who comes late", func() {
		watch := s.watch("threadId=chat")
		s.Stream("helper", "messages: hello, runId: first, memory: {thread: chat}")
		goOn := make(chan struct{})
		s.Step().Reply(scripted.Say("# Tides\n\nThey ", "**turn**.").PauseAfter(1, goOn))
		first := watch.Until("type", "text", "runId", "first")
		Expect(first.At("blocks")).To(MatchJSON(
			`[{"tag": "h1", "children": [{"text": "Tides"}]}, {"tag": "p", "children": [{"text": "They"}]}]`))
		late := s.in("-").watch("runId=first&in=" + s.Namespace)
		Expect(late.Until("type", "text").JSON).To(MatchJSON(first.JSON))
		Expect(s.get("/runs/first/timeline").At("turns.0.steps.0.id")).To(Equal(first.At("stepId")))

		close(goOn)
		for _, reader := range []*world.Watch{watch, late} {
			Expect(reader.Until("type", "text", "from", "1").At("blocks")).To(MatchJSON(`[{"tag": "p", "children": [
				{"text": "They "}, {"tag": "strong", "children": [{"text": "turn"}]}, {"text": "."}]}]`))
		}
	})

	It("resumes a run's output after a cursor, and gives all of a task's", func() {
		s.obey()
		s.Stream("helper", "messages: research, runId: first, untilIdle: true")
		call := s.research.Next()
		watch := s.watch("runId=first")
		call.Output(`"one"`)
		one := watch.Until("type", "output", "text", "one\n", "attempt", "1", "taskId", call.Task)
		watch.Close()
		call.Output(`{"n": 1.10}`)

		resumed := s.watch("runId=first&lastEventId=" + one.Cursor)
		Expect(resumed.Until("type", "output").At("text")).To(Equal(`{"n":1.10}` + "\n"))
		task := s.watch("taskId=" + call.Task)
		call.Output(`"three"`)
		task.Until("text", "three\n")
		Expect(task.Values("output", "text")).To(HaveExactElements("one\n", `{"n":1.10}`+"\n", "three\n"))
		s.watch("runId=first&lastEventId=9007199254740000").Until("type", "resync")
	})

	It("serves a thousand watchers with no request of its own to the API server", func() {
		reads := func() string {
			metrics := s.Kubectl("get", "--raw=/metrics")
			counts := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*resource="tools".*`)
			return strings.Join(counts.FindAllString(metrics, -1), "\n")
		}
		before := reads()
		Expect(before).NotTo(BeEmpty())
		watches := make([]*world.Watch, 1000)
		for i := range watches {
			watches[i] = s.Watch(s.Gateway(), "kinds=tools&snapshot=false")
		}
		s.Kubectl("label", "tool", "lookup", "team=sea")
		for _, watch := range watches {
			watch.Until("object.metadata.labels.team", "sea")
		}
		Expect(reads()).To(Equal(before))
	})

	It("goes on past a watcher that has stopped reading, and does not keep every change for that one", func() {
		const changes = 80
		stalled := must(http.DefaultClient.Do(s.request(http.MethodGet, "/watch?kinds=tools", "")))
		defer stalled.Body.Close()
		watch := s.Watch(s.Gateway(), "kinds=tools&snapshot=false")
		tool := &v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Name: "lookup"}}
		// Together these are more than the sockets hold.
		for i := range changes {
			patch := fmt.Sprintf(`{"metadata": {"annotations": {"n": "%d", "bulk": %q}}}`, i, strings.Repeat("x", 200<<10))
			Expect(s.Client.Patch(s.Ctx, tool, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
			watch.Until("object.metadata.annotations.n", fmt.Sprint(i))
		}
		// It has been dropped by now, or else it gets the last change without all of those before.
		seen, last := 0, fmt.Sprintf(`"n":"%d"`, changes-1)
		for lines := bufio.NewReader(stalled.Body); ; {
			line, err := lines.ReadString('\n')
			if seen += strings.Count(line, `"bulk"`); err != nil || strings.Contains(line, last) {
				break
			}
		}
		Expect(seen).To(And(BeNumerically(">", 0), BeNumerically("<", changes)))
	})

	It("asks for the right to each part", func() {
		s.obey().generate("messages: hello, runId: first, memory: {thread: chat}")
		refused := func(query, right string) {
			GinkgoHelper()
			got := s.asUser(http.MethodGet, "/watch?"+query)
			Expect(got.Status).To(Equal(http.StatusForbidden))
			Expect(got.Text("error")).To(ContainSubstring("may not " + right))
		}
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agents", "watch")).To(Succeed())
		refused("kinds=agents,tools", "watch tools")
		refused("changes=runs", "watch agentruns")
		refused("changes=questions", "watch backgroundtasks")
		refused("runId=first", "watch agentruns")
		Expect(s.in("-").asUser(http.MethodGet, "/watch?kinds=agents").Status).To(Equal(http.StatusForbidden))

		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agentruns", "watch")).To(Succeed())
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "backgroundtasks", "watch")).To(Succeed())
		// The gateway remembers a refusal for a second.
		Eventually(func() string { return s.asUser(http.MethodGet, "/watch?runId=first").Text("error") }).
			Should(ContainSubstring("may not get agentruns"))
		Eventually(func() string { return s.asUser(http.MethodGet, "/watch?taskId=any").Text("error") }).
			Should(ContainSubstring("may not get backgroundtasks"))
		refused("threadId=chat", "get threads")
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "threads", "get")).To(Succeed())
		refused("threadId=other", "get agentruns")
	})

	It("refuses a query that it does not understand", func() {
		for query, field := range map[string]string{
			"": "kinds", "kinds=secrets": "kinds", "changes=all": "changes", "kinds=tools&snapshot=maybe": "snapshot",
			"runId=a&taskId=b": "query", "runId=a&in=other": "in", "runId=a&lastEventId=x": "Last-Event-ID",
		} {
			expectRefusal(s.do(http.MethodGet, "/watch?"+query, ""), field)
		}
		expectRefusal(s.in("-").do(http.MethodGet, "/watch?threadId=chat", ""), "in")
		Expect(s.do(http.MethodGet, "/watch?taskId=none", "").Status).To(Equal(http.StatusNotFound))
	})
})

var _ = It("/watch says why it ends when its caller's right is taken away", func() {
	w := site.New("--gateway-recheck-interval=100ms")
	Expect(w.Stack.Grant(w.Ctx, w.Namespace, "tools", "watch")).To(Succeed())
	gateway := w.Gateway()
	gateway.Token = w.Stack.User.Token
	watch := w.Watch(gateway, "kinds=tools")
	Expect(w.Client.DeleteAllOf(w.Ctx, &rbacv1.RoleBinding{})).To(Succeed())
	Expect(watch.Until("type", "error", "status", "403").At("message")).To(ContainSubstring("may not watch tools"))
})
