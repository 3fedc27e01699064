package enduser

import (
	"fmt"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// failureMessage takes the place of the message of a run's failure. A provider's error may quote the request, and
// with it the instructions.
func failureMessage(reason string) string {
	return fmt.Sprintf("the agent could not answer (%s)", reason)
}

// ShowRun returns a run as the user may see it: with their own ids, and without usage or what is meant for staff.
func (u *User) ShowRun(run *store.Run) *store.Run {
	if u == nil || run == nil {
		return run
	}
	shown := *run
	shown.Lifecycle, shown.Thread = u.showLifecycle(run.Lifecycle), u.ShowThreadRef(run.Thread)
	shown.RunID, shown.ContinuedBy = u.OwnID(run.RunID), u.OwnID(run.ContinuedBy)
	shown.Usage, shown.Turn.Usage = v1alpha1.Usage{}, v1alpha1.Usage{}
	shown.FailedTries, shown.Delegation.RunID = nil, u.OwnID(run.Delegation.RunID)
	shown.Message = ""
	if run.Phase == v1alpha1.PhaseFailed {
		shown.Message = failureMessage(run.Reason)
	}
	return &shown
}

// ShowCall returns a call as the user may see it. A question for staff has no payload, and no answer is shown.
func (u *User) ShowCall(call *store.Call) *store.Call {
	if u == nil || call == nil {
		return call
	}
	shown := *call
	shown.Lifecycle, shown.Thread = u.showLifecycle(call.Lifecycle), u.ShowThreadRef(call.Thread)
	shown.Origin.RunID = u.OwnID(call.Origin.RunID)
	shown.Answers, shown.RefusedAnswer, shown.ChildName = nil, "", ""
	shown.Attempts, shown.EarlierSuspensions = nil, nil
	if call.Open() {
		// It holds a command for kubectl.
		shown.Message = ""
	}
	if call.Suspension != nil && !call.Suspension.ForEndUser {
		shown.Suspension = new(*call.Suspension)
		shown.Suspension.Payload = payload.Value{}
	}
	return &shown
}

func (u *User) showLifecycle(record store.Lifecycle) store.Lifecycle {
	record.Name = u.OwnID(record.Name)
	record.RetryOf.Name, record.RetriedAs.Name = u.OwnID(record.RetryOf.Name), u.OwnID(record.RetriedAs.Name)
	return record
}

// ShowThread returns a thread as the user knows it.
func (u *User) ShowThread(thread *store.Thread) *store.Thread {
	if u == nil || thread == nil {
		return thread
	}
	shown := *thread
	shown.ThreadRef = u.ShowThreadRef(thread.ThreadRef)
	return &shown
}

// ShowThreadRef gives a thread the name and resource that the user knows. Its ID stays the stored one.
func (u *User) ShowThreadRef(thread store.ThreadRef) store.ThreadRef {
	if u != nil {
		thread.Name = u.OwnID(thread.Name)
		_, thread.Resource = SplitResource(thread.Resource)
	}
	return thread
}

// ShowEvent returns an event as the user may see it. That of a suspension has no Value if it is for staff.
func (u *User) ShowEvent(e *event.Event) *event.Event {
	if u == nil || e == nil {
		return e
	}
	shown := *e
	shown.Run, shown.Inner = u.OwnID(e.Run), u.ShowEvent(e.Inner)
	if e.Finish != nil {
		shown.Finish = new(*e.Finish)
		shown.Finish.Usage = v1alpha1.Usage{}
	}
	switch e.Type {
	case event.CallSuspended, event.TaskSuspended:
		if !e.ForEndUser {
			shown.Value = payload.Value{}
		}
	case event.RunFailed, event.ModelAwaited:
		shown.Error = &event.Error{Reason: e.Error.Reason, Message: failureMessage(e.Error.Reason)}
	case event.StepRetracted:
		shown.Text = "the step did not finish"
	case event.RunCancelled:
		shown.Text = "the run was cancelled"
	}
	return &shown
}

// ShowText returns the message of a refusal with the ids and resources in it as the user knows them.
func (u *User) ShowText(text string) string {
	if u == nil {
		return text
	}
	return strings.NewReplacer(u.prefix, "", Resource(u.Issuer, ""), "").Replace(text)
}
