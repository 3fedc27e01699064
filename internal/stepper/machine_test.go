package stepper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/store"
)

// machine plays the model, the tools, the controllers and the users against a real ledger, one move at a time.
type machine struct {
	Gomega
	path   string
	clock  *clocktesting.FakeClock
	ledger *ledger.Ledger
	agent  *catalog.Agent

	// runs and calls are the latest committed state of everything that there has been.
	runs  map[string]*store.Run
	calls map[string]*store.Call
	// told counts the stored steps that were given each task's outcome as news.
	told map[string]int
	// excused holds the tasks whose thread was deleted.
	excused map[string]bool
	// followers holds, for each task, the runs that have followed it, in order.
	followers map[string][]string
	// regenerated says that an answer on thread a was. discardedBefore holds a position for each discarded run.
	regenerated     bool
	discardedBefore map[string]int64
	observing       sync.Mutex
	faults          []string
	made            int
}

func newMachine(g Gomega, dir string) *machine {
	m := &machine{
		Gomega: g, path: filepath.Join(dir, "db"), clock: clocktesting.NewFakeClock(time.Now()),
		agent: &catalog.Agent{Agent: &v1alpha1.Agent{}},
		runs:  map[string]*store.Run{}, calls: map[string]*store.Call{}, told: map[string]int{}, excused: map[string]bool{},
		followers: map[string][]string{}, discardedBefore: map[string]int64{},
	}
	m.open()
	return m
}

func (m *machine) open() {
	db, err := store.Open(context.Background(), store.Options{Location: m.path, Clock: m.clock})
	m.Expect(err).NotTo(HaveOccurred())
	m.ledger = &ledger.Ledger{Store: db, Retention: ledger.Retention{Completed: 15 * time.Second, Other: time.Minute}}
	db.Observe(func(changes *store.Changes) {
		m.observing.Lock()
		defer m.observing.Unlock()
		for _, run := range changes.Runs {
			id := run.ID
			if was := m.runs[id]; was != nil {
				m.checkFinal(&was.Lifecycle, &run.Lifecycle)
			}
			m.runs[id] = run
		}
		m.noteDiscarded(changes.Runs)
		for _, call := range changes.Calls {
			id := call.ID
			if was := m.calls[id]; was != nil {
				m.checkFinal(&was.Lifecycle, &call.Lifecycle)
			}
			m.calls[id] = call
			m.notePromise(call)
		}
	})
	m.Expect(db.AdoptOnce(context.Background(), func(context.Context, []*store.Run, []*store.Call) error { return nil })).To(Succeed())
}

func (m *machine) must(err error) {
	if _, refused := errors.AsType[*ledger.Refusal](err); !refused {
		m.Expect(ledger.IgnoreStale(err)).To(Succeed())
	}
}

func matching[T any](records map[string]*T, fits func(*T) bool) (found []*T) {
	for _, id := range slices.Sorted(maps.Keys(records)) {
		if fits(records[id]) {
			found = append(found, records[id])
		}
	}
	return found
}

// move makes an action of a change to one of the records that fit.
func move[T any](records map[string]*T, fits func(*T) bool, act func(*rapid.T, *T)) func(*rapid.T) {
	return func(t *rapid.T) {
		if found := matching(records, fits); len(found) > 0 {
			act(t, found[rapid.IntRange(0, len(found)-1).Draw(t, "which")])
		}
	}
}

func stepping(run *store.Run) bool { return run.Stage == store.StageStepping }
func blocked(run *store.Run) bool  { return run.Stage == store.StageBlocked }
func pending(call *store.Call) bool {
	return call.Phase == v1alpha1.PhasePending && !call.AwaitsBudget()
}
func isTask(call *store.Call) bool  { return call.Mode != store.ModeInline }
func working(call *store.Call) bool { return call.Phase == v1alpha1.PhaseRunning && !call.Subagent }
func waiting(call *store.Call) bool { return call.Phase == v1alpha1.PhaseSuspended }
func everything[T any](*T) bool     { return true }
func rarely(t *rapid.T) bool        { return rapid.IntRange(0, 5).Draw(t, "rarely") == 5 }
func latest(c *store.Call) ledger.AttemptID {
	return ledger.AttemptID{Call: c.Ref(), Number: c.Attempt}
}

func seldom(action func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) {
		if rarely(t) {
			action(t)
		}
	}
}

func (m *machine) actions() map[string]func(*rapid.T) {
	step := move(m.runs, stepping, func(t *rapid.T, run *store.Run) {
		m.step(run, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) ledger.Plan { return drawPlan(t, run) }), 0, 3).Draw(t, "calls"))
	})
	claim := move(m.calls, pending, func(_ *rapid.T, call *store.Call) { m.claim(call) })
	end := move(m.calls, working, m.endAttempt)
	return map[string]func(*rapid.T){
		"start": m.startRun, "step": step, "step again": step, "claim": claim, "claim again": claim, "end": end, "end again": end,
		"unblock": move(m.runs, blocked, func(_ *rapid.T, run *store.Run) { m.must(m.ledger.Unblock(run.Ref(), m.agent.Agent)) }),
		"answer": move(m.calls, waiting, func(t *rapid.T, call *store.Call) {
			m.answer(call, 0, rapid.SampledFrom([]string{"true", "true", "false", `"blue"`}).Draw(t, "data"))
		}),
		"stream": move(m.runs, stepping, func(_ *rapid.T, run *store.Run) {
			feed := m.ledger.StepFeed(context.Background(), ledger.StepID{Run: run.Ref(), Number: run.Steps})
			feed.Add(event.Event{Type: event.TextDelta})
			m.must(feed.Close())
		}),
		"answer early":   seldom(move(m.calls, isTask, func(_ *rapid.T, call *store.Call) { m.answer(call, call.Suspensions()+1, "true") })),
		"report late":    seldom(move(m.calls, everything, m.reportLate)),
		"let it expire":  seldom(move(m.calls, waiting, func(_ *rapid.T, call *store.Call) { m.must(m.ledger.ExpireSuspension(call.Ref(), call.Suspensions())) })),
		"cancel a task":  seldom(move(m.calls, isTask, func(_ *rapid.T, call *store.Call) { m.must(m.ledger.CancelCall(call.Ref(), "no")) })),
		"delete a task":  seldom(move(m.calls, isTask, func(_ *rapid.T, call *store.Call) { m.must(m.ledger.DropTask(call.Ref())) })),
		"delete a run":   seldom(move(m.runs, everything, func(_ *rapid.T, run *store.Run) { m.must(m.ledger.DropRun(run.Ref())) })),
		"time a run out": seldom(move(m.runs, everything, func(_ *rapid.T, run *store.Run) { m.must(m.ledger.TimeOutRun(run.Ref(), "late")) })),
		"fail a model": seldom(move(m.runs, stepping, func(t *rapid.T, run *store.Run) {
			m.must(m.ledger.FailRun(run.Ref(), event.Error{Reason: "ModelError"}, rarely(t)))
		})),
		"lose the provider": seldom(move(m.runs, stepping, m.loseProvider)),
		"wake":              move(m.runs, asleep, func(_ *rapid.T, run *store.Run) { m.must(m.ledger.WakeRun(run)) }),
		"spend a budget":    seldom(move(m.runs, dueOrHeld, m.spendBudget)),
		"hold a subagent":   move(m.runs, func(run *store.Run) bool { return dueOrHeld(run) && run.Parent != "" }, m.spendBudget),
		"raise a budget":    move(m.runs, m.heldUp, func(_ *rapid.T, run *store.Run) { m.must(m.ledger.EndBudgetWait(run.Ref())) }),
		"cut a step":        move(m.runs, interrupted, m.cutStep),
		"use a task tool":   seldom(move(m.runs, stepping, m.useTaskTool)),
		"cancel a run":      seldom(move(m.runs, (*store.Run).Open, m.cancelRun)),
		"retry a run":       seldom(move(m.runs, failedRun, m.retryRun)),
		"retry a task":      seldom(move(m.calls, failedTask, m.retryTask)),
		"follow a task":     seldom(move(m.calls, waiting, m.follow)),
		"time a child out":  seldom(move(m.calls, func(c *store.Call) bool { return c.Subagent }, func(_ *rapid.T, call *store.Call) { m.fail(call, v1alpha1.ReasonTimedOut) })),
		"chat":              seldom(m.chat),
		"regenerate":        seldom(move(m.runs, isOfChat, m.regenerate)),
		"delete a thread":   seldom(seldom(m.deleteThread)),
		"restart":           seldom(m.restart),
		"sweep":             seldom(m.sweep),
		"":                  func(*rapid.T) { m.checkState() },
	}
}

// someActions returns the actions with some names, and the check that follows each.
func (m *machine) someActions(names ...string) map[string]func(*rapid.T) {
	actions := m.actions()
	maps.DeleteFunc(actions, func(name string, _ func(*rapid.T)) bool { return name != "" && !slices.Contains(names, name) })
	return actions
}

func (m *machine) newRun(spec v1alpha1.AgentRunSpec, delay time.Duration) *v1alpha1.AgentRun {
	m.made++
	name := fmt.Sprintf("run-%03d", m.made)
	spec.Agent = "agent"
	object := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: spec}
	if delay == 0 {
		object.UID = types.UID(name)
	}
	return object
}

func (m *machine) admit(spec v1alpha1.AgentRunSpec, delay time.Duration) {
	_, err := m.ledger.AdmitRun(ledger.Admission{Object: m.newRun(spec, delay), Agent: m.agent.Agent, Delay: delay})
	m.must(err)
}

func (m *machine) isCrowded() bool { return len(matching(m.runs, (*store.Run).Open)) > 4 }

func (m *machine) startRun(t *rapid.T) {
	if m.isCrowded() {
		return
	}
	spec := v1alpha1.AgentRunSpec{Prompt: "go", UntilIdle: new(!rarely(t)), RunOptions: v1alpha1.RunOptions{MaxTurns: 2, FailOnTaskFailure: rarely(t)}}
	if thread := rapid.SampledFrom([]string{"a", "a", "b", ""}).Draw(t, "thread"); thread != "" {
		spec.Memory = &v1alpha1.RunMemory{Thread: thread}
	}
	if rarely(t) {
		spec.IfBusy = v1alpha1.IfBusyInterrupt
	}
	m.admit(spec, rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "objectDelay"))
}

func (m *machine) follow(_ *rapid.T, call *store.Call) {
	m.admit(v1alpha1.AgentRunSpec{FollowTask: v1alpha1.ObjectName(call.Name)}, 0)
}

func drawPlan(t *rapid.T, run *store.Run) ledger.Plan {
	if rapid.IntRange(0, 30).Draw(t, "unknown tool") == 30 {
		return refusal(v1alpha1.ReasonUnknownTool, "no such tool")
	}
	mayDetach := run.Parent == "" && !rarely(t)
	args := fmt.Appendf(nil, `{"prompt":"%d"}`, rapid.IntRange(0, 3).Draw(t, "args"))
	plan := ledger.Plan{Tool: "tool", Args: args, Subagent: rapid.IntRange(0, 2).Draw(t, "kind") == 2, Terms: store.Terms{
		Settings:   policy.Settings{MayDetach: mayDetach, Background: mayDetach && !rarely(t), MaxRetries: rapid.Int32Range(0, 1).Draw(t, "retries")},
		Idempotent: rarely(t),
	}}
	if !plan.Subagent {
		plan.Terms.Pod, plan.Terms.RequireApproval = rarely(t), rarely(t)
	}
	return plan
}

func (m *machine) step(run *store.Run, plans []ledger.Plan) {
	shown, err := gather(context.Background(), m.ledger.Store, run, m.agent)
	m.must(err)
	m.checkRequest(shown.messages(), run.ModelWait.Tries > 0 || !run.BudgetWait.Since.IsZero() || run.RetryOf.ID != "")
	reply := model.Reply{Message: chat.Say(chat.RoleAssistant, "ok"), Finish: model.FinishStop}
	reuseCalls(run, plans)
	for i, plan := range plans {
		call := chat.Part{Type: chat.PartToolCall, CallID: fmt.Sprint("call-", i), Tool: "tool", Args: plan.Args}
		if call.Args == nil {
			call.Args = json.RawMessage("{}")
		}
		reply.Message.Parts = append(reply.Message.Parts, call)
	}
	id, step := ledger.StepID{Run: run.Ref(), Number: run.Steps}, &ledger.Step{Outcomes: shown.outcomes(), Message: reply.Message, Finish: string(reply.Finish), Plans: plans, MaxSteps: 3}
	step.Charge = m.chargeOf()
	m.Expect(m.ledger.RecordStep(id, step)).To(Succeed())
	m.must(m.ledger.ChargeRun(context.Background(), run.Ref(), step.Charge))
	m.Expect(m.runs[run.ID].Usage.TotalTokens).To(Equal(run.Usage.TotalTokens+1), "a charge counts once")
	m.Expect(m.ledger.RecordStep(id, step)).To(MatchError(ledger.ErrStale))
	if run.Turn.Interrupted && len(plans) > 0 {
		return
	}
	for _, outcome := range shown.outcomes() {
		m.told[outcome.Call]++
	}
}

func (m *machine) claim(call *store.Call) {
	next := ledger.AttemptID{Call: call.Ref(), Number: call.Attempt + 1}
	m.Expect(m.ledger.Claim(next, nil)).To(HaveField("Attempt", next.Number))
	_, err := m.ledger.Claim(next, nil)
	m.must(err)
	m.Expect(m.calls[call.ID].Attempt).To(Equal(next.Number), "a claim that is repeated starts nothing")
}

func (m *machine) endAttempt(t *rapid.T, call *store.Call) {
	feed := m.ledger.OutputFeed(context.Background(), latest(call))
	feed.Add(ledger.Output(json.RawMessage(`"working"`)))
	m.must(feed.Close())
	switch how := rapid.SampledFrom([]string{"result", "suspend", "fail"}).Draw(t, "how"); how {
	case "fail":
		m.fail(call, v1alpha1.ReasonToolError)
	default:
		m.must(m.ledger.EndAttempt(latest(call), ledger.Ending{Value: json.RawMessage("1"), Suspended: how == "suspend"}))
	}
}

func (m *machine) fail(call *store.Call, reason string) {
	m.must(m.ledger.EndAttempt(latest(call), ledger.Ending{Failure: &ledger.Failure{Reason: reason, Message: "failed"}}))
}

func (m *machine) reportLate(_ *rapid.T, call *store.Call) {
	old := latest(call)
	if call.Phase == v1alpha1.PhaseRunning {
		old.Number--
	}
	m.Expect(m.ledger.EndAttempt(old, ledger.Ending{Value: json.RawMessage(`"late"`)})).To(MatchError(ledger.ErrStale))
}

func (m *machine) answer(call *store.Call, number int32, data string) {
	_, err := m.ledger.Answer(call.Ref(), number, json.RawMessage(data), store.Answer{By: "someone"})
	m.must(err)
}

func (m *machine) deleteThread(*rapid.T) {
	id := store.ThreadID("ns", "b")
	for _, call := range m.calls {
		m.excused[call.ID] = m.excused[call.ID] || call.Conversation == store.ConversationOf(id)
	}
	_, err := m.ledger.Erase(store.ConversationOf(id), ledger.Erasure{})
	m.must(err)
}

func (m *machine) restart(*rapid.T) {
	m.must(m.ledger.Store.Close())
	m.open()
	for _, call := range matching(m.calls, working) {
		if !call.Terms.Pod {
			m.fail(call, v1alpha1.ReasonInterrupted)
		}
	}
}

func (m *machine) sweep(*rapid.T) {
	m.clock.Step(10 * time.Second)
	// Days pass while runs wait, and the events of all tasks are checked at the end.
	m.must(m.ledger.Store.Sweep(context.Background(), 1000*store.Day))
}

// finish lets every party do its part, until none has anything left to do.
func (m *machine) finish() {
	for range 1000 {
		m.checkState()
		if runs := matching(m.runs, blocked); len(runs) > 0 {
			m.must(m.ledger.Unblock(runs[0].Ref(), m.agent.Agent))
		} else if runs := matching(m.runs, stepping); len(runs) > 0 {
			m.step(runs[0], nil)
		} else if runs := matching(m.runs, asleep); len(runs) > 0 {
			m.must(m.ledger.WakeRun(runs[0]))
		} else if runs := matching(m.runs, m.heldUp); len(runs) > 0 {
			m.must(m.ledger.EndBudgetWait(runs[0].Ref()))
		} else if calls := matching(m.calls, pending); len(calls) > 0 {
			m.claim(calls[0])
		} else if calls := matching(m.calls, working); len(calls) > 0 {
			m.must(m.ledger.EndAttempt(latest(calls[0]), ledger.Ending{}))
		} else if calls := matching(m.calls, func(c *store.Call) bool { return waiting(c) && !c.Answered() }); len(calls) > 0 {
			m.answer(calls[0], 0, "true")
		} else {
			return
		}
	}
}
