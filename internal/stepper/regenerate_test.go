package stepper

import (
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = It("keeps its promises while a chat's answers are regenerated", func() {
	checkPromises(10, func(m *machine) map[string]func(*rapid.T) {
		actions := m.someActions(
			"step", "step again", "claim", "claim again", "end", "end again", "answer", "unblock", "cut a step",
			"lose the provider", "wake", "spend a budget", "raise a budget", "fail a model", "time a run out",
			"retry a run", "retry a task", "regenerate",
		)
		actions["chat"] = m.chat
		return actions
	})
})

var _ = Describe("A regenerated answer", func() {
	var m *machine
	run := func(name string) *store.Run { return m.runs[name] }
	// latestRun returns the name of the run that was just admitted.
	latestRun := func() string { return fmt.Sprintf("run-%03d", m.made) }
	say := func() string {
		m.chat(nil)
		return latestRun()
	}
	regenerate := func(name string) string {
		m.regenerate(nil, run(name))
		return latestRun()
	}
	refusal := func(text string) OmegaMatcher {
		return And(BeAssignableToTypeOf(&ledger.Refusal{}), MatchError(ContainSubstring(text)))
	}

	BeforeEach(func() {
		m = newMachine(Default, GinkgoT().TempDir())
		DeferCleanup(m.ledger.Store.Close)
	})

	It("waits for the suspended task that the old one had taken over", func() {
		first := say()
		terms := store.Terms{Settings: policy.Settings{MayDetach: true, Background: true}}
		task := stepID(run(first)).CallID(0)
		m.step(run(first), []ledger.Plan{{Tool: "tool", Args: json.RawMessage("{}"), Terms: terms}})
		m.step(run(first), nil)
		m.claim(m.calls[task])
		old := say()
		m.step(run(old), nil)
		Expect(m.ledger.EndAttempt(latest(m.calls[task]), ledger.Ending{Suspended: true})).To(Succeed())

		heir := regenerate(old)
		Expect(m.calls[task].Follower).To(Equal(heir))
		m.finish()
		Expect(m.told[task]).To(Equal(1))
		Expect([]int32{run(old).Turns, run(heir).Turns}).To(HaveExactElements(int32(1), int32(2)))
	})

	It("makes a call that the old one was refused", func() {
		plan := ledger.Plan{Tool: "tool", Args: json.RawMessage("{}")}
		old := say()
		m.step(run(old), []ledger.Plan{noFreeSlot("all slots are taken")})
		m.step(run(old), nil)

		heir := regenerate(old)
		call := stepID(run(heir)).CallID(0)
		m.step(run(heir), []ledger.Plan{plan})
		Expect(m.calls).To(HaveKeyWithValue(call, HaveField("Phase", v1alpha1.PhasePending)))
	})

	It("cannot be retried if it never began, since the thread still has its message", func() {
		old := say()
		heir := regenerate(old)
		Expect(m.ledger.TimeOutRun(run(heir).Ref(), "late")).To(Succeed())
		m.finish()
		Expect(m.ledger.RetryRun(run(heir).Ref())).Error().To(refusal("already has the message"))
	})

	It("keeps the old one from being retried", func() {
		old := say()
		Expect(m.ledger.TimeOutRun(run(old).Ref(), "late")).To(Succeed())
		say()
		regenerate(old)
		m.finish()
		Expect(m.ledger.RetryRun(run(old).Ref())).Error().To(refusal("was regenerated"))
	})
})

func isOfChat(run *store.Run) bool { return len(run.MessageIDs) > 0 }

func (m *machine) chat(*rapid.T) {
	m.admitToChat(ledger.ChatTerms{MessageIDs: []string{fmt.Sprint("message-", m.made)}})
}

// regenerate replaces the answer to a run's message, whether or not the thread still has that.
func (m *machine) regenerate(_ *rapid.T, run *store.Run) {
	m.admitToChat(ledger.ChatTerms{MessageIDs: run.MessageIDs, Regenerates: true})
}

func (m *machine) admitToChat(terms ledger.ChatTerms) {
	if m.isCrowded() {
		return
	}
	object := m.newRun(v1alpha1.AgentRunSpec{Prompt: "go", Memory: &v1alpha1.RunMemory{Thread: "a"}}, 0)
	object.Labels = map[string]string{v1alpha1.LabelCreatedBy: v1alpha1.CreatedByGateway}
	object.Annotations = map[string]string{v1alpha1.AnnotationChat: string(jsonvalue.Encode(terms))}
	_, err := m.ledger.AdmitRun(ledger.Admission{Object: object, Agent: m.agent.Agent})
	m.must(err)
	m.regenerated = m.regenerated || terms.Regenerates
}

// reuseCalls completes the plans of a run that regenerates, as the stepper does.
func reuseCalls(run *store.Run, plans []ledger.Plan) {
	for i := range plans {
		if run.ReusesCalls && plans[i].Args != nil {
			plans[i].Normalize = func(args json.RawMessage) json.RawMessage { return args }
		}
	}
}

// checkDiscarded requires that a run ends when the one that replaces it begins. Clients show nothing more of it, so
// they would miss any later answer of its.
func (m *machine) checkDiscarded() {
	for _, heir := range matching(m.runs, func(run *store.Run) bool { return run.Replaces != "" && run.Turns > 0 }) {
		for _, run := range matching(m.runs, (*store.Run).Open) {
			wasReplaced := run.Discarded && run.Position < heir.Position && m.discardedBefore[run.ID] <= heir.Position
			m.Expect(wasReplaced).To(BeFalse(), "%s goes on as %s after %s has begun", run.Name, run.Stage, heir.Name)
		}
	}
}

// noteDiscarded remembers the latest run that had been admitted when a run was discarded.
func (m *machine) noteDiscarded(runs []*store.Run) {
	for _, run := range runs {
		if run.Discarded && m.discardedBefore[run.ID] == 0 {
			for _, other := range m.runs {
				m.discardedBefore[run.ID] = max(m.discardedBefore[run.ID], other.Position)
			}
		}
	}
}

// checkMessageIDs requires that no message of a client stands twice in a thread.
func (m *machine) checkMessageIDs(messages []store.Message) {
	var ids []string
	for _, message := range messages {
		if message.ID != "" {
			m.Expect(slices.Contains(ids, message.ID)).To(BeFalse(), "%s is stored twice", message.ID)
			ids = append(ids, message.ID)
		}
	}
}
