package replicas_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = DescribeTableSubtree("With objectDelay", func(serving func(flags ...string) *stack.Manager) {
	var (
		replica *stack.Manager
		work    *world.Endpoint
	)
	prepare := func(delay string, flags ...string) {
		GinkgoHelper()
		replica = serving(flags...)
		work = w.Tool("work", world.Background)
		w.Agent("helper", "tools: [work], objectDelay: "+delay)
		Eventually(via(replica).GetAgent).WithArguments(w.Ctx, "helper").Should(HaveField("Ready", true))
	}
	post := func(fields ...string) (*sse.Stream, error) {
		body := world.JSON(append([]string{"runId: first, messages: Go., untilIdle: true"}, fields...)...)
		return gateway(replica).Post(w.StreamContext(), "/agents/helper/stream", body)
	}
	startCall := func(fields ...string) (world.Stream, *world.Call) {
		GinkgoHelper()
		stream := world.Stream{Stream: must(post(fields...))}
		w.Step().Call("work", `{"n":1}`)
		w.Step().Say("Started.")
		stream.Until("finish")
		return stream, work.Next()
	}
	expectNoObjects := func() {
		GinkgoHelper()
		Consistently(func() int { return len(w.Runs()) + len(w.Tasks()) }).WithTimeout(300 * time.Millisecond).Should(BeZero())
	}

	It("short work has no objects, is shown and cancelled through the gateway, and expires", func() {
		prepare("1m", "--completed-ttl=0s")
		stream, call := startCall()
		Expect(via(w.Manager).GetTask(w.Ctx, call.Task)).To(HaveField("Status", "running"))
		Expect(via(w.Manager).GetRun(w.Ctx, "first")).To(HaveField("Status", "running"))
		must(via(w.Manager).CancelTask(w.Ctx, call.Task))
		Eventually(call.Gone).Should(BeClosed())
		Expect(w.Step().Say("Stopped.").Outcomes()).To(HaveExactElements(HaveField("Status", "cancelled")))
		Expect(stream.Rest().Text()).To(Equal("Stopped."))

		stream, call = startCall("runId: second")
		call.Return(`1`)
		w.Step().Say("Done.")
		stream.Rest()
		expectNoObjects()
		Eventually(func(g Gomega) {
			g.Expect(via(replica).GetRun(w.Ctx, "second")).Error().To(MatchError(client.ErrNotFound))
			g.Expect(via(replica).GetTask(w.Ctx, call.Task)).Error().To(MatchError(client.ErrNotFound))
		}).WithPolling(250 * time.Millisecond).Should(Succeed())
		Expect(via(replica).GetRun(w.Ctx, "first")).To(HaveField("Status", "completed"), "its cancelled task keeps it")
	})

	It("work that lasts gets its objects, no later than --max-object-delay, and kubectl can then cancel it", func() {
		prepare("1h", "--max-object-delay=300ms")
		stream, call := startCall("memory: {thread: chat, resource: ann}, requestContext: {plan: gold}, maxSteps: 5")
		run, task := w.RunIn("first", running), w.TaskIn(call.Task, running)
		Expect(run.Spec).To(And(HaveField("Prompt", "Go."), HaveField("Memory.Resource", "ann"),
			HaveField("Context.Raw", MatchJSON(`{"plan":"gold"}`)), HaveField("MaxSteps", int32(5))))
		Expect(task.OwnerReferences).To(ConsistOf(HaveField("UID", run.UID)))
		Expect(meta.IsStatusConditionTrue(task.Status.Conditions, v1alpha1.ConditionReconciling)).To(BeTrue())

		w.Kubectl("annotate", "agentrun", "first", "offstage.dev/cancel=true")
		Eventually(call.Gone).Should(BeClosed())
		Expect(stream.Rest().Types()).To(ContainElement("abort"))
		Expect(meta.IsStatusConditionTrue(w.RunIn("first", cancelled).Status.Conditions, v1alpha1.ConditionStalled)).To(BeTrue())
		Expect(work.Calls()).To(HaveLen(1))
	})

	It("a task that suspends or fails, and a run that fails, get their objects at once", func() {
		prepare("1m")
		_, call := startCall()
		w.TaskIn(call.Suspend(`"Which day?"`).Task, suspended)
		w.Kubectl("annotate", "bgt", call.Task, "offstage.dev/resume=Monday")
		work.Next().Return(`"booked"`)
		expectOutcome(result(`"booked"`))
		Expect(meta.IsStatusConditionTrue(w.RunIn("first", completed).Status.Conditions, v1alpha1.ConditionReady)).To(BeTrue())

		_, call = startCall("runId: second")
		w.TaskIn(call.Fail(http.StatusBadRequest, "no").Task, failed)
		w.Step().Say("It failed.")
		w.RunIn("second", completed)

		must(post("runId: third"))
		w.Step().Reply(scripted.Fail(http.StatusUnauthorized, "bad key"))

		w.RunIn("third", failed, v1alpha1.ReasonModelError)
	})

	It("an id belongs to one run, whether that was applied or has no object", func() {
		prepare("1m")
		stream, call := startCall()
		again := world.Stream{Stream: must(post())}
		w.Run("first", "agent: helper, prompt: Mine.")
		w.Run("other", "agent: helper, prompt: Mine., runId: first")
		w.RunIn("first", failed, v1alpha1.ReasonRunIDTaken)
		w.RunIn("other", failed, v1alpha1.ReasonRunIDTaken)
		call.Return(`1`)
		w.Step().Say("Done.")
		Expect(stream.Rest().Text()).To(Equal("Done."))
		Expect(again.Rest().Text()).To(Equal("Started.Done."))

		w.Run("applied", "agent: helper, prompt: Mine.")
		w.Step().Say("Applied.")
		Expect(world.Stream{Stream: must(post("runId: applied"))}.Rest().Text()).To(Equal("Applied."))
		Expect(w.Model.Requests()).To(HaveLen(4))
	})

	It("a request is refused for what the API server would refuse", func() {
		prepare("1m")
		must(gateway(replica).Post(w.StreamContext(), "/memory/threads", world.JSON("threadId: chat, resourceId: ann")))
		for fields, cause := range map[string]string{
			"modelSettings: {temperature: 3}":       "modelSettings.temperature",
			"timeout: soon":                         "must be a duration",
			"memory: {thread: chat, resource: bob}": "belongs to another resource",
		} {
			_, err := post(fields)
			Expect(err).To(MatchError(And(HavePrefix("HTTP 400"), ContainSubstring(cause))))
		}
		Expect(via(replica).GetRun(w.Ctx, "first")).Error().To(MatchError(client.ErrNotFound))
	})

	It("an object that is refused fails nothing", func() {
		prepare("1m")
		refuseObjects()
		stream, call := startCall("timeout: 1h")
		call.Suspend(`"Which day?"`)
		stream.Rest()
		Eventually(w.Manager.Log).Should(ContainSubstring("refused a task's object"))
		resumed := world.Stream{Stream: must(gateway(replica).Post(w.StreamContext(), "/agents/helper/resume-stream",
			world.JSON("runId: first, resumeData: Monday, untilIdle: true")))}
		work.Next().Return(`"booked"`)
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(result(`"booked"`)))
		Expect(resumed.Rest().Text()).To(Equal("Done."))
		expectNoObjects()
	})

	It("work with no object is left alone by a restart's audit", func() {
		prepare("1m")
		stream := world.Stream{Stream: must(post())}
		w.Step()
		Expect(stream.Close()).To(Succeed())
		Expect(replica.Stop(w.Ctx)).To(Succeed())
		w.Restart()
		w.Step().Say("Done.")
		Expect(view(w.Manager, firstRun, "").Rest().Text()).To(Equal("Done."))
		expectNoObjects()
	})
},
	Entry("on SQLite", func(flags ...string) *stack.Manager {
		begin(newSQLite(), append(flags, "--drain-timeout=100ms")...)
		return w.Manager
	}),
	Entry("on PostgreSQL, through a replica that does not lead", func(flags ...string) *stack.Manager {
		begin(newPostgres(), flags...)
		return addReplica(flags...)
	}),
)
