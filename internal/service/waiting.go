package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/store"
)

// Waiting is a suspended task. It leaves out the question, which a caller gets from a stream if they may.
type Waiting struct {
	Task     string
	Approval bool
}

// WaitingTasks returns the suspended tasks of a run's conversation, oldest first.
func (s *Service) WaitingTasks(_ context.Context, _ Caller, run *store.Run) ([]Waiting, error) {
	calls, err := s.Store.SuspendedCalls(run.Conversation)
	waiting := make([]Waiting, len(calls))
	for i, call := range calls {
		waiting[i] = Waiting{Task: call.Name, Approval: call.Suspension.Approval}
	}
	return waiting, err
}
