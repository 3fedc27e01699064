package stepper

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTable("The next try of a waiting run", func(late, wanted time.Duration) {
	now := time.Now()
	Expect(untilTry(store.ModelWait{NextTry: now.Add(-late), Pause: 40 * time.Second}, now)).To(Equal(wanted))
},
	Entry("comes at its time", -5*time.Second, 5*time.Second),
	Entry("is made at once if it is just due", 100*time.Millisecond, time.Duration(0)),
	Entry("keeps its place among the others after a restart", 90*time.Second, 30*time.Second),
	Entry("is then made", 120*time.Second, time.Duration(0)),
)

func asleep(run *store.Run) bool {
	return run.Stage == store.StageAwaitingModel && !run.ModelWait.NextTry.IsZero()
}

func failedRun(run *store.Run) bool    { return run.Phase == v1alpha1.PhaseFailed }
func failedTask(call *store.Call) bool { return isTask(call) && call.Phase == v1alpha1.PhaseFailed }

func (m *machine) loseProvider(t *rapid.T, run *store.Run) {
	fault := ledger.ModelFault{
		Cause: event.Error{Reason: v1alpha1.ReasonModelError}, Began: m.clock.Now(), Pause: time.Second,
	}
	if fault.Transient = !rarely(t); fault.Transient {
		fault.Patience = 20 * time.Second
	}
	dayPasses := !run.ModelWait.Since.IsZero() && rarely(t)
	if dayPasses {
		m.clock.Step(24 * time.Hour)
	}
	m.must(m.ledger.AwaitModel(stepID(run), fault))
	if run.Tasks.Total == 0 || run.Turn.Interrupted || m.lostItsOutcomes(run) {
		return
	}
	waitedADay := !run.ModelWait.Since.IsZero() && m.clock.Since(run.ModelWait.Since) >= 24*time.Hour
	m.Expect(m.runs[run.ID].Open()).To(Equal(!waitedADay), "%s has started a task, and waits for a day", run.Name)
	m.Expect(m.runs[run.ID].InTurn()).To(BeFalse(), "%s holds its thread while it waits", run.Name)
}

// lostItsOutcomes reports whether a run, whose turn was only to answer outcomes, gave up its thread to a queued run
// that took them over.
func (m *machine) lostItsOutcomes(was *store.Run) bool {
	now := m.runs[was.ID]
	return was.Turn.Steps == 0 && was.Input.IsZero() && now.Stage != store.StageAwaitingModel && !now.InTurn() &&
		now.Phase != v1alpha1.PhaseFailed
}

func (m *machine) cutStep(t *rapid.T, run *store.Run) {
	m.must(m.ledger.InterruptStep(stepID(run), rapid.SampledFrom([]string{"", "Well"}).Draw(t, "text"), nil))
}

func (m *machine) useTaskTool(t *rapid.T, run *store.Run) {
	plans := []ledger.Plan{{Builtin: ledger.TaskStatus("")}}
	move(m.calls, isTask, func(_ *rapid.T, call *store.Call) {
		plans = append(plans, ledger.Plan{Builtin: ledger.CancelTask(call.Name)})
	})(t)
	strangers := matching(m.calls, func(call *store.Call) bool {
		return call.Open() && call.Mode == store.ModeBackground && call.Thread.ID != run.Thread.ID
	})
	m.step(run, plans)
	for _, call := range strangers {
		m.Expect(m.calls[call.ID].Message).NotTo(HavePrefix("cancelled by agent"), "%s is on another thread", call.Name)
	}
}

func (m *machine) cancelRun(_ *rapid.T, run *store.Run) {
	m.must(m.ledger.StopRun(run.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, "no"))
}

func (m *machine) retryRun(_ *rapid.T, run *store.Run) {
	successor, err := m.ledger.RetryRun(run.Ref())
	if m.must(err); err == nil {
		m.Expect(m.ledger.RetryRun(run.Ref())).To(HaveField("ID", successor.ID))
	}
}

func (m *machine) retryTask(t *rapid.T, call *store.Call) {
	successor, err := m.ledger.RetryTask(call.Ref(), !rarely(t))
	if m.must(err); err == nil {
		m.Expect(m.ledger.RetryTask(call.Ref(), false)).To(HaveField("ID", successor.ID))
		m.excused[successor.ID] = m.excused[successor.ID] || m.excused[call.ID]
	}
}

func (m *machine) notePromise(call *store.Call) {
	if followers := m.followers[call.ID]; call.Follower != "" && !slices.Contains(followers, call.Follower) {
		m.followers[call.ID] = append(followers, call.Follower)
	}
}

// checkAnswered requires, with no further message on any thread, a turn for each outcome of an untilIdle run. The
// only excuses are that this very run, or one that stood in for it, was stopped or failed, or that the thread is gone.
func (m *machine) checkAnswered() {
	endedEarly := func(run *store.Run) bool { return run.Phase != v1alpha1.PhaseCompleted }
	for _, call := range m.calls {
		origin := m.runs[call.Origin.Run]
		if call.Mode != store.ModeBackground || !origin.UntilIdle || m.excused[call.ID] || endedEarly(origin) {
			continue
		}
		standInEnded := slices.ContainsFunc(m.followers[call.ID], func(id string) bool {
			return m.runs[id].FollowTask != "" && endedEarly(m.runs[id])
		})
		stoppedWithRun := strings.HasPrefix(call.Message, "its run was stopped")
		switch {
		case standInEnded, stoppedWithRun, call.Discarded:
		case call.Thread.Name == "a" && m.regenerated:
			m.Expect(m.told[call.ID]).To(BeNumerically(">=", 1), "turns for %s of %s", call.Name, origin.Name)
			m.Expect(call.Inbox).To(BeZero(), "%s was taken off its thread, and has had no turn since", call.Name)
		default:
			m.Expect(m.told[call.ID]).To(Equal(1), "turns for %s of %s", call.Name, origin.Name)
		}
	}
}
