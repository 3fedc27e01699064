package service

import (
	"context"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// RetryRun starts a run that takes up where a failed one stopped. A repeated request gives the same run.
func (s *Service) RetryRun(ctx context.Context, caller Caller, ref RunRef) (*store.Run, error) {
	if err := authorizeOwn(ctx, caller, Action{"create", Runs, ref.Namespace, ""}); err != nil {
		return nil, err
	}
	run, err := s.run(ctx, caller, "get", ref)
	if err != nil {
		return nil, err
	}
	user := caller.EndUser()
	// Without its agent the new run only waits, and the ledger says why any other cannot be retried.
	agent, err := s.Catalog.AgentObject(ctx, run.Namespace, run.Agent)
	if err == nil && run.Phase == v1alpha1.PhaseFailed && run.RetriedAs.ID == "" {
		if err := s.checkBudget(user, agent, run.Thread.Name, run.Thread.Resource); err != nil {
			return nil, err
		}
	}
	retry, err := s.withinOpenRuns(user, ref.Namespace, run.RetriedAs.Name, func() (*store.Run, error) {
		return s.Ledger.RetryRun(run.Ref())
	})
	return user.ShowRun(retry), err
}

// RetryTask starts a task that makes a failed one's call again. A repeated request gives the same task.
// force allows it although the failed one's effect is unknown.
func (s *Service) RetryTask(
	ctx context.Context, caller Caller, ref TaskRef, force Deferred[bool],
) (*store.Call, error) {
	if err := caller.Authorize(ctx, Action{"create", Tasks, ref.Namespace, ""}); err != nil {
		return nil, err
	}
	call, err := s.Task(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	forced, err := force()
	if err != nil {
		return nil, err
	}
	return s.Ledger.RetryTask(call.Ref(), forced)
}
