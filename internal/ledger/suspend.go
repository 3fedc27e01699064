package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// Refusal is why an answer was not taken. The task is as it was.
type Refusal struct {
	Message string
	// BadData says that the fault is in the data, and not in the state of the task.
	BadData bool
	// Task is set if the task did not wait for the answer. Standing is then the number of the suspension that has
	// another, or 0.
	Task     *store.Call
	Standing int32
}

func (r *Refusal) Error() string { return r.Message }

func refuse(format string, args ...any) *Refusal {
	return &Refusal{Message: fmt.Sprintf(format, args...)}
}

const earlyApproval = "an approval cannot be given before it is asked for"

// ResumeCommand returns the command that answers a task's latest suspension.
func ResumeCommand(call *store.Call) string {
	data := "'DATA'"
	if call.Suspension.Approval {
		data = "true"
	}
	// Tekton may own the name task, but nobody else has bgt.
	return fmt.Sprintf("kubectl annotate bgt %s -n %s %s.%d=%s", call.Name, call.Namespace, v1alpha1.AnnotationResume, call.Suspension.Number, data)
}

// suspend pauses a call. If a step waits for it, the call becomes a task, in the background where that is allowed.
func (c *change) suspend(call *store.Call, suspension store.Suspension) error {
	run, reply, err := c.unanswered(call)
	if err != nil {
		return err
	}
	if reply != nil {
		mode := store.ModeAwaited
		if call.Terms.MayDetach {
			mode = store.ModeBackground
		}
		if err := c.promote(run, call, mode); err != nil {
			return err
		}
	}

	suspension.Number, suspension.At = call.Suspensions()+1, c.Now
	if suspension.Source == "" {
		suspension.ForEndUser = call.Terms.EndUserAnswers
	}
	call.EarlierSuspensions = call.AllSuspensions()
	call.Suspension, call.Announced, call.Error = &suspension, false, nil
	reason, message := v1alpha1.ReasonAwaitingResume, "to answer: "+ResumeCommand(call)
	if suspension.Approval {
		reason, message = v1alpha1.ReasonAwaitingApproval, "to approve (or deny, with false): "+ResumeCommand(call)
		if suspension.Repeats != "" {
			message = fmt.Sprintf("repeats task %s, with the same arguments; %s", suspension.Repeats, message)
		}
		dropEarlyAnswer(call, suspension.Number)
	}
	if err := errors.Join(c.move(call, v1alpha1.PhaseSuspended, reason, message), c.emitTask(event.TaskSuspended, call)); err != nil {
		return err
	}
	// A callback may answer at once with kubectl, so for a task with no object yet it waits for that.
	if call.UID != "" || call.Object == store.ObjectRefused {
		c.notifyTask(store.TaskSuspended, call)
	}
	if reply != nil {
		if err := c.tellStep(run, reply, call); err != nil {
			return err
		}
	}
	// The answer may have come early.
	if call.Answered() {
		return c.resume(call)
	}
	return nil
}

func (c *change) tellStep(run *store.Run, reply *store.Reply, call *store.Call) error {
	described := describeReply(reply, call)
	described.Args = call.Args
	err := c.emit(run, event.Event{
		Type: event.CallSuspended, Call: described, Value: call.Suspension.Payload, ForEndUser: call.Suspension.ForEndUser,
	})
	if err != nil || call.Mode != store.ModeBackground {
		return err
	}
	return c.acknowledge(run, reply, call)
}

func dropEarlyAnswer(call *store.Call, number int32) {
	answer, early := call.Answers[number]
	if !early {
		return
	}
	delete(call.Answers, number)
	call.RefusedAnswer = earlyApproval
	if annotation, ok := call.Annotations[answer.Annotation]; ok {
		annotation.Refused, call.RefusedAnswer = earlyApproval, answer.Annotation+": "+earlyApproval
		call.Annotations[answer.Annotation] = annotation
	}
}

// proceedAfter moves on the step, if any, that waited for a call when it was suspended or resumed.
func (c *change) proceedAfter(call *store.Call) error {
	if call.Origin.Run == "" {
		return nil
	}
	run, err := c.Run(call.Origin.Run)
	if err != nil || run.Stage != store.StageAwaitingCalls || run.Turn.Step == nil {
		return err
	}
	return c.proceed(run)
}

// Answered is a task that has taken an answer.
type Answered struct {
	Call *store.Call
	// Cursor is the place in the log just before all that follows from the answer.
	Cursor int64
}

// Answer answers a suspension of a task, or the open one if number is 0. given has only its By, Reason and Key.
// It may fail with a *Refusal.
func (l *Ledger) Answer(ref store.Ref, number int32, data json.RawMessage, given store.Answer) (Answered, error) {
	return returning(l, func(answered *Answered) edit {
		return onCall(ref, func(c *change, call *store.Call) error {
			if number == 0 && !call.Suspended() {
				return notSuspended(call)
			}
			answered.Call = call
			c.OnCommit(func(cursor int64) { answered.Cursor = cursor })
			return c.takeAnswer(call, cmp.Or(number, call.Suspensions()), data, given)
		})
	})
}

// accepted reports whether the answer to a suspension has taken effect.
func accepted(call *store.Call, number int32) bool {
	_, answered := call.Answers[number]
	return answered && number <= call.Suspensions()
}

func (c *change) takeAnswer(call *store.Call, number int32, data json.RawMessage, answer store.Answer) error {
	open := call.Phase == v1alpha1.PhaseSuspended && number == call.Suspension.Number
	switch {
	case accepted(call, number):
		if given, err := c.Load(call.Answers[number].Data); err != nil || jsonvalue.Equal(given, data) {
			return err
		}
		return alreadyAnswered(call, number)
	case !call.Open():
		return &Refusal{Message: fmt.Sprintf("task %q has ended as %s", call.Name, call.Status()), Task: call}
	case open:
		if err := CheckAnswer(call, data); err != nil {
			return err
		}
	}

	answer.Data, answer.At = c.Keep(call.ID, data), c.Now
	setAnswer(call, number, answer)
	c.SaveCall(call)
	if !open {
		return nil
	}
	return c.release(call)
}

func setAnswer(call *store.Call, number int32, answer store.Answer) {
	if call.Answers == nil {
		call.Answers = map[int32]store.Answer{}
	}
	call.Answers[number], call.RefusedAnswer = answer, ""
}

// CheckAnswer returns a *Refusal if data cannot answer a call's latest suspension.
func CheckAnswer(call *store.Call, data json.RawMessage) error {
	if _, err := parseVerdict(data); err != nil && call.Suspension.Approval {
		return &Refusal{Message: err.Error(), BadData: true}
	}
	return nil
}

func alreadyAnswered(call *store.Call, number int32) *Refusal {
	refusal := refuse("suspension %d already has another answer, which stands", number)
	refusal.Task, refusal.Standing = call, number
	if call.Phase == v1alpha1.PhaseSuspended {
		refusal.Message += "; to answer the open one: " + ResumeCommand(call)
	}
	return refusal
}

func notSuspended(call *store.Call) *Refusal {
	refusal := refuse("task %q is %s, not suspended", call.Name, call.Status())
	refusal.Task = call
	if accepted(call, call.Suspensions()) {
		refusal.Standing = call.Suspensions()
	}
	return refusal
}

// resume queues a suspended call whose suspension has its answer.
func (c *change) resume(call *store.Call) error {
	if err := c.refollow(call); err != nil {
		return err
	}
	if suspension := call.Suspension; suspension.Approval && suspension.Source == "" {
		answer := call.Answers[suspension.Number]
		data, err := c.Load(answer.Data)
		if err != nil {
			return err
		}
		if verdict, err := parseVerdict(data); err != nil {
			return err
		} else if !*verdict.Approved {
			verdict.Reason = cmp.Or(verdict.Reason, answer.Reason)
			return c.failCall(call, v1alpha1.ReasonDenied, verdict.denial())
		}
	}
	return c.move(call, v1alpha1.PhasePending, v1alpha1.ReasonResumed, "")
}

// ExpireSuspension fails a task whose suspension is still open.
func (l *Ledger) ExpireSuspension(ref store.Ref, number int32) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		if call.Phase != v1alpha1.PhaseSuspended || call.Suspension.Number != number || call.Answered() {
			return ErrStale
		}
		return c.failCall(call, v1alpha1.ReasonSuspendTimedOut, fmt.Sprintf("nobody answered within suspendTimeout (%s)", call.Terms.SuspendTimeout))
	}))
}
