package service

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/store"
)

// TaskRef names a background task.
type TaskRef = types.NamespacedName

// Task returns a task.
func (s *Service) Task(ctx context.Context, caller Caller, ref TaskRef) (*store.Call, error) {
	call, err := s.task(ctx, caller, "get", ref)
	return caller.EndUser().ShowCall(call), err
}

// CancelTask cancels a task, and returns it as it is now. Unless recordID is empty, it refuses if another task has
// taken the name.
func (s *Service) CancelTask(ctx context.Context, caller Caller, ref TaskRef, recordID string) (*store.Call, error) {
	call, err := s.task(ctx, caller, "patch", ref)
	if err != nil {
		return nil, err
	}
	if err := checkRecord(call, recordID); err != nil {
		return nil, err
	}
	if err := s.Ledger.CancelCall(call.Ref(), cancelledBy(caller)); err != nil {
		return nil, err
	}
	call, err = s.Store.Call(call.ID)
	return caller.EndUser().ShowCall(call), err
}

// task returns a task as it is stored, if the caller may use a verb on it.
func (s *Service) task(ctx context.Context, caller Caller, verb string, ref TaskRef) (*store.Call, error) {
	if err := authorizeOwn(ctx, caller, Action{verb, Tasks, ref.Namespace, ref.Name}); err != nil {
		return nil, err
	}
	call, err := s.Store.Task(ref)
	if err == nil && (call.Erased || !caller.EndUser().OwnsCall(call)) {
		call, err = nil, store.ErrNotFound
	}
	return call, orNotFound(err, "task", ref.Name)
}
