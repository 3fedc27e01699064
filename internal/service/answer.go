package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// Answer is an answer to a suspension: the open one, unless Suspension or SuspendedAt names another.
type Answer struct {
	// Data counts as null if it is nil.
	Data       json.RawMessage
	Suspension int32
	// SuspendedAt is in RFC 3339.
	SuspendedAt string
	// RecordID, unless it is empty, is that of the task which the caller saw.
	RecordID string
	// Reason is what the caller says of their answer.
	Reason string
	// isDecision says that the answer fits only a request for approval.
	isDecision bool
}

// Decide makes the answer an approval or a denial.
func (a *Answer) Decide(approved bool, reason string) {
	a.isDecision, a.Data, a.Reason = true, jsonvalue.Encode(approved), reason
}

const maxReasonBytes = 4096

// checkRecord refuses a request that was meant for an earlier task with the name.
func checkRecord(call *store.Call, seen string) error {
	if seen == "" || seen == call.ID {
		return nil
	}
	refusal := Errorf(Conflict, "task %q was replaced by another of its name; look at it again", call.Name)
	refusal.Reason = Replaced
	return refusal
}

// explainRefusal says why a task did not wait for an answer. Staff also learn which answer stands, and whose it is.
func explainRefusal(caller Caller, err error) error {
	refusal, refused := errors.AsType[*ledger.Refusal](err)
	if !refused || refusal.Task == nil {
		return err
	}
	conflict := Errorf(Conflict, "%s", refusal.Message)
	conflict.Reason = NotSuspended
	if refusal.Standing == 0 {
		return conflict
	}
	conflict.Reason = AlreadyAnswered
	if caller.EndUser() != nil {
		return conflict
	}
	conflict.Task, conflict.Suspension = refusal.Task, refusal.Standing
	if by := refusal.Task.Answers[refusal.Standing].By; by != "" {
		conflict.Message = fmt.Sprintf("%s has answered: %s", by, refusal.Message)
	}
	return conflict
}

// given returns what is stored beside an answer's data.
func (a *Answer) given(caller Caller) store.Answer {
	return store.Answer{By: caller.Name(), Reason: a.Reason}
}

// AnswerTask answers a task's suspension, and returns the task as it is now.
func (s *Service) AnswerTask(
	ctx context.Context, caller Caller, ref TaskRef, read Deferred[Answer],
) (*store.Call, error) {
	call, err := s.task(ctx, caller, "patch", ref)
	if err != nil {
		return nil, err
	}
	answer, err := read()
	if err != nil {
		return nil, err
	}
	if err := answer.complete(call); err != nil {
		return nil, err
	}
	if err := checkAnswerer(caller, call, &answer); err != nil {
		return nil, err
	}
	answered, err := s.Ledger.Answer(call.Ref(), answer.Suspension, answer.Data, answer.given(caller))
	return caller.EndUser().ShowCall(answered.Call), explainRefusal(caller, err)
}

// complete checks that the answer is meant for a task. It turns the time of a suspension into its number, and no
// data into null.
func (a *Answer) complete(call *store.Call) error {
	if len(a.Reason) > maxReasonBytes {
		return invalid("reason", "must have at most %d bytes", maxReasonBytes)
	}
	if err := checkRecord(call, a.RecordID); err != nil {
		return err
	}
	if a.Data == nil {
		a.Data = json.RawMessage("null")
	}
	if a.isDecision && call.Suspended() && !call.Suspension.Approval && a.Suspension == 0 {
		return Errorf(Conflict, "task %q waits for an answer to its question, and not for approval", call.Name)
	}
	if a.SuspendedAt == "" {
		return nil
	}
	at, err := time.Parse(time.RFC3339, a.SuspendedAt)
	if err != nil {
		return invalid("suspendedAt", "must be the time from the task's record, such as 2027-01-31T09:00:00.000Z")
	}
	if call.Suspension == nil || at.UnixMilli() != call.Suspension.At.UnixMilli() {
		return Errorf(Conflict, "suspendedAt is not the time of the latest suspension of task %q", call.Name)
	}
	a.Suspension = call.Suspension.Number
	return nil
}
