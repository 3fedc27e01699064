package plugin_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("usage and explain", func() {
	It("show what was spent against the budget, and what the model was sent", func() {
		newWorld()
		w.Script(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Hello.\n" + hostile) })
		w.Agent("helper", "instructions: Be brief., recordRequests: true, budget: {tokensPerDay: 15}")
		w.Run("first", "agent: helper, prompt: Go., memory: {thread: t, resource: ann}")
		w.RunIn("first", v1alpha1.PhaseCompleted)

		Expect(offstage("usage").exits(0)).To(And(
			MatchRegexp(`\n[\d-]{10} +helper +openai-compatible/helper +ann +10 +5 +15\n`),
			MatchRegexp(`\nhelper +15 \(100%\) +15 +spent for 2[34]h`)))
		Expect(offstage("usage", "helper", "--by", "resource").exits(0)).To(
			MatchRegexp(`^RESOURCE +INPUT +OUTPUT +TOTAL\nann `))
		Expect(offstage("usage", "--by", "week").refuses()).To(ContainSubstring(`--by: "week" is not one of`))
		Expect(offstage("run", "helper", "More.").refuses()).To(ContainSubstring("has used its budget.tokensPerDay"))

		Expect(offstage("explain", "run/first").exits(0)).To(And(
			HavePrefix("=== Step 1"), ContainSubstring(`"content": "Be brief."`), beHarmless(),
			ContainSubstring("10 tokens in and 5 out\n  Hello.\n")))
		Expect(offstage("explain", "first", "--step", "2").refuses()).To(ContainSubstring("no recorded request for step 2"))
	})
})
