package argocd

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("A trigger", func() {
	It("has its health, and an action that runs it now", func() {
		const spec = "schedule: {cron: '@yearly'}, run: {agent: helper, prompt: Report.}"
		w.Apply("AgentTrigger", "morning", spec)
		awaitHealth("AgentTrigger", "morning", "Progressing", "AgentNotFound")
		w.Agent("helper")
		awaitHealth("AgentTrigger", "morning", "Healthy", "Ready")
		w.Apply("AgentTrigger", "morning", spec, "schedule: {cron: never}")
		awaitHealth("AgentTrigger", "morning", "Degraded", "InvalidSpec: schedule.cron")
		w.Apply("AgentTrigger", "morning", spec, "suspend: true")
		awaitHealth("AgentTrigger", "morning", "Suspended", "suspended")

		Expect(offered(live("AgentTrigger", "morning"))).To(ConsistOf("run-now"))
		Expect(act(live("AgentTrigger", "morning"), "run-now", nil)).To(Succeed())
		Expect(w.Step().Say("All quiet.").Last().Text).To(Equal("Report."))
		Eventually(w.Runs).Should(HaveExactElements(HaveField("Status.Phase", v1alpha1.PhaseCompleted)))
	})
})
