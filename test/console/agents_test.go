package console_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("The page of agents", func() {
	It("says what is ready and why not, when triggers run next, and how much of a budget is used", func() {
		s := newScene()
		s.Agent("helper", "tools: [research], description: Researches., budget: {tokensPerDay: 50000}")
		// Its name is that of a field which holds users' JSON elsewhere.
		s.Agent("data", "tools: [warehouse]")
		s.Apply("AgentTrigger", "morning", `schedule: {cron: "0 7 * * *", timeZone: Europe/Oslo}`,
			"run: {agent: helper, prompt: Summarise.}")
		t := s.open("agents")
		t.sees("article", "data", "Not ready", "warehouse")
		t.sees("article", "helper", "Ready", "0 of 50,000 tokens")
		t.sees("article", "deploy", "Ready")
		t.sees("article", "morning", "0 7 * * *", "Next run")

		s.Run("first", "agent: helper, prompt: Hello.")
		s.Step().Reply(scripted.Reply{Text: []string{"Hi."}, InputTokens: 20000 - scripted.OutputTokens})
		s.RunIn("first", v1alpha1.PhaseCompleted)
		t.sees("figure", "Budget 50K", "20,000 of 50,000 tokens")
		Expect(t.eval(`[...document.querySelectorAll(".day span")].map(bar => bar.style.height)`)()).
			To(ConsistOf("40%"))
		t.inspect("agents")

		s.Tool("warehouse")
		t.sees("article", "warehouse", "Ready")
		t.seesNo(".problem")
	})
})
