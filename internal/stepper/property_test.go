package stepper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/test/property"
)

var _ = It("keeps its promises, whatever happens in whatever order", func() { checkPromises(40, (*machine).actions) })

// checkPromises plays random sequences of some actions, each on a new database.
func checkPromises(cases int, actions func(*machine) map[string]func(*rapid.T)) {
	root := GinkgoT().TempDir()
	property.Check(cases, func(t *rapid.T, g Gomega) {
		dir, err := os.MkdirTemp(root, "")
		g.Expect(err).NotTo(HaveOccurred())
		m := newMachine(g, dir)
		m.agent.Spec.Memory.LastMessages = new(rapid.Int32Range(0, 6).Draw(t, "lastMessages"))
		defer func() { g.Expect(errors.Join(m.ledger.Store.Close(), os.RemoveAll(dir))).To(Succeed()) }()

		// One round alone is too short to get a subagent to suspend.
		for range 8 {
			t.Repeat(actions(m))
		}
		m.finish()
		m.checkAnswered()
		// Outcomes that no run waited for go to the thread's next turn.
		for _, thread := range []string{"a", "b"} {
			m.admit(v1alpha1.AgentRunSpec{Prompt: "any news?", Memory: &v1alpha1.RunMemory{Thread: thread}}, 0)
		}
		m.finish()
		m.checkEnd()
	})
}

func (m *machine) checkFinal(was, is *store.Lifecycle) {
	if !was.Open() && (was.Phase != is.Phase || was.Reason != is.Reason || was.Message != is.Message && !is.Erased) {
		m.faults = append(m.faults, fmt.Sprintf("%s went from %s to %s", was.Name, was.Phase, is.Phase))
	}
}

// checkRequest refuses what the strictest of providers do. A turn that goes on after others may end with their
// answer, which the model client follows with a filler.
func (m *machine) checkRequest(messages []chat.Message, resumed bool) {
	m.Expect(messages[0].Role).To(Equal(chat.RoleUser))
	if !resumed {
		m.Expect(messages[len(messages)-1].Role).To(BeElementOf(chat.RoleUser, chat.RoleTool))
	}
	var unanswered []string
	for _, message := range messages {
		var answered []string
		for _, part := range message.Parts {
			if part.Type == chat.PartToolResult {
				m.Expect(json.Valid(part.Result)).To(BeTrue())
				answered = append(answered, part.CallID)
			}
		}
		m.Expect(answered).To(Equal(unanswered))
		unanswered = nil
		for _, call := range message.Calls() {
			unanswered = append(unanswered, call.CallID)
		}
	}
}

func (m *machine) checkState() {
	m.Expect(m.faults).To(BeEmpty())
	holders, waiters := map[string]int{}, map[string]string{}
	for _, run := range m.runs {
		if run.InTurn() {
			holders[run.Thread.ID]++
			m.Expect(holders[run.Thread.ID]).To(Equal(1), "turns on thread %s", run.Thread.ID)
		}
		if run.Reason == v1alpha1.ReasonWaitingForThread {
			waiters[run.Thread.ID] = run.Name
		}
		if parent := m.calls[run.Parent]; parent != nil && run.Open() && run.Phase != v1alpha1.PhaseSuspended && run.Reason != v1alpha1.ReasonBudgetExhausted {
			m.Expect(parent.Phase).To(Equal(v1alpha1.PhaseRunning), "%s works while its task holds no slot", run.Name)
		}
		if _, err := m.ledger.Store.Run(run.ID); run.GoneAt.IsZero() && (run.Open() || err == nil) {
			m.checkRun(run)
		}
	}
	m.checkSlots()
	m.checkBudgetWaits()
	m.checkDiscarded()
	for thread, name := range waiters {
		// A retry keeps its place in the queue until its agent has been looked at.
		if len(matching(m.runs, func(run *store.Run) bool { return blocked(run) && run.Thread.ID == thread })) == 0 {
			m.Expect(holders).To(HaveKey(thread), "%s waits for a free thread", name)
		}
	}
}

// checkSlots compares the database's count with the tasks that run, and looks for work that kubectl must show.
func (m *machine) checkSlots() {
	running := 0
	for _, call := range m.calls {
		if call.Mode == store.ModeBackground && call.Phase == v1alpha1.PhaseRunning {
			running++
		}
		if isTask(call) && call.GoneAt.IsZero() && (call.Suspended() || call.Phase == v1alpha1.PhaseFailed || call.Terms.Pod) {
			m.Expect(call.Object).NotTo(Equal(store.ObjectDelayed), "%s needs its object", call.Name)
			if origin := m.runs[call.Origin.Run]; origin.GoneAt.IsZero() {
				m.Expect(origin.Object).NotTo(Equal(store.ObjectDelayed), "%s needs an owner", call.Name)
			}
		}
	}
	used := m.ledger.Store.SlotsInUse()
	m.Expect(used[store.TaskSlots] + used[store.PodSlots]).To(Equal(running))
}

func (m *machine) checkRun(run *store.Run) {
	var counts v1alpha1.TaskCounts
	for _, call := range m.calls {
		if call.Origin.Run == run.ID && isTask(call) {
			counts.Total++
			*map[v1alpha1.Phase]*int32{
				v1alpha1.PhasePending: &counts.Active, v1alpha1.PhaseRunning: &counts.Active, v1alpha1.PhaseSuspended: &counts.Suspended,
				v1alpha1.PhaseCompleted: &counts.Completed, v1alpha1.PhaseFailed: &counts.Failed, v1alpha1.PhaseCancelled: &counts.Cancelled,
			}[call.Phase]++
		}
		if call.Follower == run.ID && !run.Open() && !m.excused[call.ID] {
			m.Expect(call.Open() || call.Inbox != 0).To(BeFalse(), "%s has ended but follows %s", run.Name, call.Name)
		}
	}
	m.Expect(run.Tasks).To(Equal(counts), "tasks of %s", run.Name)

	last, _, err := m.ledger.Store.RunEvents(run.ID, 1<<60)
	m.must(err)
	ended := len(last) > 0 && last[0].Marker != store.MarkerOpen
	m.Expect(ended).To(Equal(!run.Open() || run.Phase == v1alpha1.PhaseSuspended), "end of the stream of %s, which is %s", run.Name, run.Phase)
}

func (m *machine) checkEnd() {
	for _, run := range m.runs {
		m.Expect(run.Phase.Final()).To(BeTrue(), "%s is stuck as %s: %s", run.Name, run.Reason, run.Message)
	}
	stored := map[string]int{}
	for _, thread := range []string{"a", "b"} {
		messages, _, err := m.ledger.Store.ListMessages(store.ThreadID("ns", thread), store.Page{})
		m.must(err)
		m.checkMessageIDs(messages)
		for _, message := range messages {
			stored[message.Outcome]++
		}
	}
	for _, call := range m.calls {
		m.Expect(call.Phase.Final()).To(BeTrue(), "%s is stuck as %s", call.Name, call.Reason)
		origin := m.runs[call.Origin.Run]
		switch {
		case m.excused[call.ID]:
			// It was erased, and its events with it.
			m.Expect(m.told[call.ID]).To(BeNumerically("<=", 1))
			continue
		case call.Mode != store.ModeBackground:
			m.Expect(m.told[call.ID]).To(BeZero())
		case call.Discarded:
			// Its outcome may have gone with an answer, or have become the result of a call that repeats it.
			m.Expect(stored[call.Name]).To(BeNumerically("<=", 1), "deliveries of %s", call.Name)
		case call.Thread.Name == "a" && m.regenerated:
			// An outcome that was taken off the thread is told again.
			m.Expect(stored[call.Name]).To(Equal(1), "deliveries of %s", call.Name)
		case call.Thread.Name != "":
			m.Expect([]int{m.told[call.ID], stored[call.Name]}).To(HaveEach(1), "deliveries of %s", call.Name)
		case call.Thread.Name == "" && origin.UntilIdle && origin.Reason == v1alpha1.ReasonSucceeded && call.Follower == origin.ID:
			m.Expect(m.told[call.ID]).To(Equal(1), "deliveries of %s", call.Name)
		default:
			m.Expect(m.told[call.ID]).To(BeNumerically("<=", 1))
		}
		if isTask(call) {
			m.checkEvents(call)
		}
	}
}

func (m *machine) checkEvents(call *store.Call) {
	segments, _, err := m.ledger.Store.TaskEvents(store.TaskScope{Task: call.Name}, 0, 1<<60)
	m.must(err)
	var order strings.Builder
	for _, segment := range segments {
		for _, e := range segment.Events {
			order.WriteString(strings.ToLower(strings.TrimPrefix(string(e.Type), "Task")) + " ")
		}
	}
	m.Expect(order.String()).To(MatchRegexp(`^(running (output )*)?(suspended (resumed (output )*)?)*`+strings.ToLower(string(call.Phase))+` $`), "events of %s", call.Name)
}
