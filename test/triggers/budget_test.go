package triggers_test

import (
	"net/http"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("While a daily budget is spent", func() {
	setBudget := func(budget string) {
		GinkgoHelper()
		w.Agent("helper", "budget: {"+budget+"}")
		w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
	}
	BeforeEach(answerAll)

	DescribeTable("a webhook asks its sender to come back, and then takes the delivery as new", func(budget string) {
		setBudget(budget)
		apply(byToken)
		first := started(deliver(`1`))
		w.RunIn(first, v1alpha1.PhaseCompleted)

		refused := deliver(`2`)
		Expect(refused).To(And(beRefused(http.StatusTooManyRequests, "budget"), HaveField("Reason", "BudgetExhausted")))
		Expect(strconv.Atoi(refused.Header.Get("Retry-After"))).To(BeNumerically("~", 24*3600, 3600))
		Expect(deliver(`1`)).To(beRepeatOf(first))
		awaitSkip(v1alpha1.ReasonBudgetExhausted)

		setBudget("tokensPerDay: 1000000")
		w.RunIn(started(deliver(`2`)), v1alpha1.PhaseCompleted)
	}, Entry("of the agent", "tokensPerDay: 1"), Entry("of the trigger's resource", "tokensPerResourcePerDay: 1"))

	It("a schedule skips its times for good, and goes on when the budget is raised", func() {
		setBudget("tokensPerDay: 1")
		apply("schedule: {cron: '@every 1s'}")
		skipped := awaitSkip(v1alpha1.ReasonBudgetExhausted).Time.Time
		Eventually(status).Should(HaveField("LastScheduleTime.Time", BeTemporally(">=", skipped.Add(time.Second))))
		Eventually(w.Runs).Should(HaveExactElements(HaveField("Status.Phase", v1alpha1.PhaseCompleted)))
		first := status().LastRun

		setBudget("tokensPerDay: 1000000")
		Eventually(status).Should(HaveField("LastRun", Not(Equal(first))))
	})
})
