package service

import (
	"context"
	"encoding/json"
	"time"

	"github.com/offstage-dev/offstage/internal/store"
)

// Answer is an answer to a suspension: the open one, unless Suspension or SuspendedAt names another.
type Answer struct {
	// Data counts as null if it is nil.
	Data       json.RawMessage
	Suspension int32
	// SuspendedAt is in RFC 3339.
	SuspendedAt string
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
	answered, err := s.Ledger.Answer(call.Ref(), answer.Suspension, answer.Data, caller.Name())
	return caller.EndUser().ShowCall(answered.Call), err
}

// complete turns the time of a suspension into its number, and no data into null.
func (a *Answer) complete(call *store.Call) error {
	if a.Data == nil {
		a.Data = json.RawMessage("null")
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
