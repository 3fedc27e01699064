package runs_test

import (
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

func (s scene) api() *client.Client {
	GinkgoHelper()
	api, err := client.New(client.Config{URL: s.Manager.URL, Token: s.Stack.Admin.Token, Namespace: s.Namespace})
	Expect(err).NotTo(HaveOccurred())
	return api
}

func (s scene) retryRun(name string) wire.Run {
	GinkgoHelper()
	run, err := s.api().RetryRun(s.Ctx, name)
	Expect(err).NotTo(HaveOccurred())
	return run
}

func (s scene) retryTask(name string, force bool) wire.Task {
	GinkgoHelper()
	task, err := s.api().RetryTask(s.Ctx, name, force)
	Expect(err).NotTo(HaveOccurred())
	return task
}

var _ = Describe("A retry", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("of a run repeats only the step that failed, on a private thread too", func() {
		s.helper("memory: {lastMessages: 0}")
		s.ask("first")
		s.Step().Call("lookup", `{}`)
		s.lookup.Next().Return(`"looked up"`)
		lost := s.Step().Reply(retired)
		s.RunIn("first", failed)

		second := s.retryRun("first")
		Expect(s.Step().Reply(retired).Messages).To(Equal(lost.Messages))
		Expect(s.RunIn(second.Name, failed).Spec.RetryOf).To(BeEquivalentTo("first"))
		Expect(s.retryRun("first").RunID).To(Equal(second.RunID))
		Eventually(s.GetRun).WithArguments("first").Should(HaveField("Status.RetriedAs", second.Name))

		third := s.retryRun(second.RunID)
		Expect(s.Step().Say("Done.").Messages).To(Equal(lost.Messages))
		Expect(s.RunIn(third.Name, completed).Status.Text).To(Equal("Done."))
		Expect(s.lookup.Calls()).To(HaveLen(1))
		Expect(s.api().RetryRun(s.Ctx, third.RunID)).Error().To(MatchError(client.ErrConflict))
	})

	It("of a run answers the outcomes that it left, and waits for its open tasks", func() {
		s.ask("first")
		calls := s.startTasks(2)
		calls[0].Return(`"a"`)
		s.Step().Reply(retired)
		s.RunIn("first", failed)

		second := s.retryRun("first")
		Expect(s.Step().Say("One.").Outcomes()).To(HaveExactElements(outcomeWith("a")))
		calls[1].Return(`"b"`)
		Expect(s.Step().Say("Two.").Outcomes()).To(HaveExactElements(outcomeWith("a"), outcomeWith("b")))
		s.RunIn(second.Name, completed)
		Expect(s.research.Calls()).To(HaveLen(2))
	})

	It("of a task keeps its key, asks for approval again, and gets its outcome answered", func() {
		s.Apply("Tool", "research", s.research.Field(), world.Background, "requireApproval: true")
		s.AwaitReady("Tool", "research", v1alpha1.ReasonReady)
		approve := func(task string) *world.Call {
			s.TaskIn(task, suspended, v1alpha1.ReasonAwaitingApproval)
			s.Kubectl("annotate", "task", task, "offstage.dev/resume=true")
			return s.research.Next()
		}
		s.ask("first")
		s.Step().Call("research", `{"topic":"tides"}`)
		s.Step().Say("Started.")
		Eventually(s.Tasks).Should(HaveLen(1))
		first := approve(s.Tasks()[0].Name).Fail(http.StatusBadRequest, "closed")
		s.Step().Say("It failed.")
		s.RunIn("first", completed)

		task := s.retryTask(first.Task, false)
		Expect(s.retryTask(first.Task, false).ID).To(Equal(task.ID))
		second := approve(task.ID).Return(`"found"`)
		Expect(second.Body).To(Equal(first.Body))
		Expect(second.Header.Get("Idempotency-Key")).To(Equal(first.Header.Get("Idempotency-Key")))
		Expect(s.Step().Say("Done.").Outcomes()).To(HaveExactElements(HaveField("Status", "failed"), outcomeWith("found")))
	})

	It("of a task needs force if its effect is unknown", func() {
		dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer dropping.Close()
		s.Apply("Tool", "lookup", "http: {url: '"+dropping.URL+"'}")
		s.AwaitReady("Tool", "lookup", v1alpha1.ReasonReady)
		s.Task("by-hand", "tool: lookup, args: {a: 1}")
		s.TaskIn("by-hand", failed)
		Expect(s.api().RetryTask(s.Ctx, "by-hand", false)).Error().To(MatchError(ContainSubstring("retry with force")))

		s.Apply("Tool", "lookup", s.lookup.Field())
		s.AwaitReady("Tool", "lookup", v1alpha1.ReasonReady)
		task := s.retryTask("by-hand", true)
		Expect(s.lookup.Next().Return(`1`).Body).To(MatchJSON(`{"a": 1}`))
		Expect(s.TaskIn(task.ID, completed).Spec.RetryOf).To(BeEquivalentTo("by-hand"))
	})

	It("cannot be applied", func() {
		s.Run("run", "agent: helper, retryOf: first")
		s.Task("task", "tool: lookup, retryOf: first")
		s.RunIn("run", failed, v1alpha1.ReasonInvalidSpec)
		s.TaskIn("task", failed, v1alpha1.ReasonInvalidSpec)
	})
})
