package stepper

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTable("The tokens of a try", func(replied bool, input, output, written int, wanted ...int) {
	try := &model.Try{
		Request: &model.Request{System: string(make([]byte, 300))}, OutputBytes: written,
		Usage: v1alpha1.Usage{InputTokens: int64(input), OutputTokens: int64(output)},
	}
	if replied {
		try.Reply = &model.Reply{}
	}
	tokens := tokensOf(try)
	Expect([]int{int(tokens.InputTokens), int(tokens.OutputTokens), int(tokens.Estimated)}).To(Equal(wanted))
},
	Entry("are those that were reported", true, 7, 2, 900, 7, 2, 0),
	Entry("are estimated if none were", true, 0, 0, 30, 100, 10, 110),
	Entry("are estimated if the report is negative", true, -7, -2, 30, 100, 10, 110),
	Entry("are none if it was refused", false, 0, 0, 0, 0, 0, 0),
	Entry("are those that were reported before it failed", false, 7, 8, 30, 7, 8, 0),
	Entry("include what was written since the last report", false, 7, 1, 900, 7, 300, 299),
)

var _ = It("keeps its promises while subagents at any depth wait for budgets", func() {
	checkPromises(15, func(m *machine) map[string]func(*rapid.T) {
		actions := m.someActions(
			"claim", "claim again", "end", "answer", "unblock", "cancel a task", "cancel a run", "cut a step",
			"spend a budget", "hold a subagent", "raise a budget",
		)
		actions["start"] = seldom(m.startRun)
		actions["delegate"] = move(m.runs, stepping, func(t *rapid.T, run *store.Run) {
			first := drawPlan(t, run)
			if first.Refusal == nil && len(run.Supervisors) < 2 {
				first.Subagent, first.Terms.Pod, first.Terms.RequireApproval = true, false, false
			}
			m.step(run, []ledger.Plan{first, drawPlan(t, run)}[:rapid.IntRange(1, 2).Draw(t, "calls")])
		})
		return actions
	})
})

// chargeOf returns a charge of one token.
func (m *machine) chargeOf() ledger.Charge {
	m.made++
	one := store.Tokens{Usage: v1alpha1.Usage{InputTokens: 1, TotalTokens: 1}}
	return ledger.Charge{ID: int64(m.made), Tokens: map[string]store.Tokens{"model": one}}
}

func dueOrHeld(run *store.Run) bool { return stepping(run) || run.AwaitsBudget() }

// heldUp reports whether the stepper could end a run's wait for a budget. If its task is queued, it has.
func (m *machine) heldUp(run *store.Run) bool {
	for above := run; run.AwaitsBudget() && above.Parent != ""; {
		call := m.calls[above.Parent]
		if pending(call) {
			return false
		}
		above = m.runs[call.Origin.Run]
	}
	return run.AwaitsBudget()
}

func (m *machine) spendBudget(t *rapid.T, run *store.Run) {
	if !run.BudgetWait.Since.IsZero() && rarely(t) {
		m.clock.Step(store.Day)
	}
	m.must(m.ledger.AwaitBudget(stepID(run), store.BudgetWait{Until: m.clock.Now().Add(time.Hour)}, "spent"))
	now := m.runs[run.ID]
	if run.Turn.Interrupted || m.lostItsOutcomes(run) {
		return
	}
	m.Expect(now.Reason).To(Equal(v1alpha1.ReasonBudgetExhausted))
	m.Expect(now.InTurn()).To(BeFalse(), "%s holds its thread while it waits", run.Name)
	waitedADay := !run.BudgetWait.Since.IsZero() && m.clock.Since(run.BudgetWait.Since) >= store.Day
	if run.Steps > 0 || !waitedADay {
		m.Expect(now.Open()).To(BeTrue(), "%s must wait", run.Name)
	} else if !run.Input.IsZero() && !run.BuildsOnTasks {
		m.Expect(now.Phase).To(Equal(v1alpha1.PhaseFailed), "%s has made no step in a day", run.Name)
	}
}

// checkBudgetWaits requires that no subagent holds a slot only to wait, or is said to have failed for that.
func (m *machine) checkBudgetWaits() {
	for _, call := range matching(m.calls, (*store.Call).AwaitsBudget) {
		m.Expect(call.Attempts[len(call.Attempts)-1]).To(And(
			HaveField("Outcome", v1alpha1.PhaseSuspended), HaveField("Error.Reason", v1alpha1.ReasonBudgetExhausted)))
	}
	for _, run := range m.runs {
		if call := m.calls[run.Parent]; call != nil && run.Open() && run.Reason == v1alpha1.ReasonBudgetExhausted {
			m.Expect(call.Phase).To(Equal(v1alpha1.PhasePending), "%s waits, and its task holds a slot", run.Name)
		}
	}
}
