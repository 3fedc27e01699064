package service

import (
	"context"
	"slices"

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

// answeredWith returns the task that a run made or took over and that took an answer with a key, or nil.
func (s *Service) answeredWith(run *store.Run, key string) (*store.Call, error) {
	if key == "" {
		return nil, nil
	}
	calls, err := s.Store.CallsOf(run.ID)
	if err != nil {
		return nil, err
	}
	for _, name := range run.Inherited {
		call, err := s.Store.Task(TaskRef{Namespace: run.Namespace, Name: name})
		if err == nil {
			calls = append(calls, call)
		} else if AsError(err).Kind != NotFound {
			return nil, err
		}
	}
	index := slices.IndexFunc(calls, func(call *store.Call) bool { return call.AnsweredWith(key) })
	if index < 0 {
		return nil, nil
	}
	return calls[index], nil
}
