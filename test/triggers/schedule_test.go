package triggers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

// clock_test.go has what needs the clock to be set.
var _ = Describe("A schedule", func() {
	It("starts one run after another, and goes on after a crash", func() {
		apply("schedule: {cron: '@every 1s'}")
		Expect(w.Step().Last().Text).To(Equal("Look into this."))
		awaitSkip(v1alpha1.ReasonEarlierRunOpen)
		first := status().LastRun
		Eventually(w.Runs).Should(HaveExactElements(HaveField("Name", first)))

		w.Restart()
		w.Step().Say("First.")
		Expect(w.RunIn(first, v1alpha1.PhaseCompleted).Status.Text).To(Equal("First."))
		w.Step()
		Eventually(status).Should(HaveField("LastRun", Not(Equal(first))))
		Eventually(w.Runs).Should(HaveLen(2))
	})

	It("shows its next time in its zone, and none while it is suspended", func() {
		const spec = "schedule: {cron: '0 7 1 1 *', timeZone: Asia/Kathmandu}"
		apply(spec)
		Expect(status().NextTime.UTC().Format(time.Stamp)).To(Equal("Jan  1 01:15:00"))
		Expect(w.Kubectl("get", "triggers")).To(MatchRegexp(`alerts +helper +0 7 1 1 \* +True +\d{4}-01-01T01:15:00Z`))
		apply(spec, "suspend: true")
		Expect(status().NextTime).To(BeNil())
	})

	It("starts a run for each new value of the annotation, even while it is suspended", func() {
		answerAll()
		apply("schedule: {cron: '@yearly'}, suspend: true")
		for count, value := range []string{"one", "two"} {
			w.Kubectl("annotate", "trigger", "alerts", "--overwrite", v1alpha1.AnnotationRunNow+"="+value)
			Eventually(status).Should(HaveField("LastHandledRunNow", value))
			w.RunIn(status().LastRun, v1alpha1.PhaseCompleted)

			By("losing the status, as if the manager had died before it wrote that")
			w.Kubectl("patch", "trigger", "alerts", "--subresource=status", "--type=merge", "--patch",
				`{"status": null}`)
			Eventually(status).Should(HaveField("LastHandledRunNow", value))
			w.RunIn(status().LastRun, v1alpha1.PhaseCompleted)
			Expect(w.Model.Requests()).To(HaveLen(count + 1))
		}
	})
})

var _ = Describe("A trigger with a mistake", func() {
	It("is not ready, and says where", func() {
		mistakes := map[string]string{
			"schedule: {cron: '0 7 * *'}":                        "schedule.cron: expected exactly 5 fields",
			"schedule: {cron: '0 7 30 2 *'}":                     "gives no time",
			"schedule: {cron: 'TZ=UTC'}":                         "give the time zone in schedule.timeZone",
			"schedule: {cron: '@daily', timeZone: Europe/Olso}":  `schedule.timeZone: "Europe/Olso"`,
			"schedule: {cron: '@daily', timeZone: Local}":        `schedule.timeZone: "Local"`,
			"webhook: {when: 'bdy.a', " + tokenRef + "}":         "webhook.when: at 1:1: undeclared reference to 'bdy'",
			"webhook: {thread: 'body.a == 1', " + tokenRef + "}": "webhook.thread: at 1:1: the expression gives bool",
		}
		for spec, message := range mistakes {
			w.Apply("AgentTrigger", "alerts", template, spec)
			Expect(w.AwaitReady("AgentTrigger", "alerts", v1alpha1.ReasonInvalidSpec).Message).
				To(ContainSubstring(message))
		}
		w.Apply("AgentTrigger", "alerts", template, "webhook: {tokenSecretRef: {name: late, key: token}}")
		w.AwaitReady("AgentTrigger", "alerts", v1alpha1.ReasonSecretNotFound)
		w.Secret("late", "token", token)
		w.AwaitReady("AgentTrigger", "alerts", v1alpha1.ReasonReady)
	})

	DescribeTable("is refused", func(message string, spec ...string) {
		manifest := world.Manifest("AgentTrigger", "alerts", append([]string{template}, spec...)...)
		Expect(w.TryKubectl(manifest, "create", "--filename=-")).Error().To(MatchError(ContainSubstring(message)))
	},
		func(_ string, spec ...string) string { return fmt.Sprint(spec) },
		Entry(nil, "exactly one of schedule and webhook"),
		Entry(nil, "exactly one of schedule and webhook", byToken, "schedule: {cron: '@daily'}"),
		Entry(nil, "exactly one of tokenSecretRef and signingSecretRef", "webhook: {}"),
		Entry(nil, "at least 1s", "schedule: {cron: '@daily', startingDeadline: 0s}"),
		Entry(nil, "at most one of webhook.thread and run.memory", byToken,
			"webhook: {thread: body.a}, run: {memory: {thread: t}}"),
		Entry(nil, "cannot set runId", byToken, "run: {runId: same}"),
		Entry(nil, "cannot set runId", byToken, "run: {resource: somebody}"),
		Entry(nil, "cannot set runId", byToken, "run: {prompt: null, followTask: somebodys}"),
		Entry(nil, "cannot set runId", byToken, "run: {prompt: null, storedInput: {digest: d, start: s, bytes: 1}}"),
	)
})

var _ = Describe("A manager that is upgraded before the CRDs", func() {
	It("names the one that is missing, and leaves the database alone", func() {
		const definition = "../../config/crd/bases/offstage.dev_agenttriggers.yaml"
		w.Manager.Kill()
		w.Kubectl("delete", "--filename", definition)
		DeferCleanup(func() {
			w.Kubectl("create", "--filename", definition)
			Eventually(discovered).Should(ContainSubstring("agenttriggers"))
		})
		Eventually(discovered).ShouldNot(ContainSubstring("agenttriggers"))

		manager := must(w.Stack.NewManager(os.Getenv("OFFSTAGE_MANAGER")))
		Expect(manager.Start(w.Ctx)).To(MatchError(ContainSubstring(
			"the cluster lacks Offstage's CRDs agenttriggers.offstage.dev; apply config/crd")))
		Expect(filepath.Glob(manager.Database + "*")).To(BeEmpty())
	})
})

func discovered() string { return w.Kubectl("get", "--raw", "/apis/"+v1alpha1.GroupVersion.String()) }
