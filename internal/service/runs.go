package service

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// RunRef names a run by the id that clients know.
type RunRef struct {
	Namespace, ID string
	// Agent is the one whose run it must be. Empty means any.
	Agent string
}

// Run returns a run.
func (s *Service) Run(ctx context.Context, caller Caller, ref RunRef) (*store.Run, error) {
	run, err := s.run(ctx, caller, "get", ref)
	return caller.EndUser().ShowRun(run), err
}

// ListRuns visits a page of the runs that a caller may list, and returns the number of all that match.
func (s *Service) ListRuns(
	ctx context.Context, caller Caller, search store.RunSearch, page store.Page, visit func(*store.Run) error,
) (total int, err error) {
	if search.Owner, err = AuthorizeList(ctx, caller, Runs, search.Namespace); err != nil {
		return 0, err
	}
	user := caller.EndUser()
	search.ThreadName = user.StoredID(search.ThreadName)
	runs, err := s.Store.SearchRuns(search, page)
	if err != nil {
		return 0, err
	}
	return runs.Total, runs.Each(ctx, func(run *store.Run) error { return visit(user.ShowRun(run)) })
}

// CancelRun cancels a run and its tasks. It returns the run as it is now, and whether there was anything to cancel.
func (s *Service) CancelRun(ctx context.Context, caller Caller, ref RunRef) (run *store.Run, stopped bool, err error) {
	if run, err = s.run(ctx, caller, "patch", ref); err != nil {
		return nil, false, err
	}
	stopped = run.Open() || run.HasOpenTasks()
	err = s.Ledger.StopRun(run.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, cancelledBy(caller))
	if err != nil {
		return nil, false, err
	}
	run, err = s.Store.Run(run.ID)
	return caller.EndUser().ShowRun(run), stopped, err
}

func cancelledBy(caller Caller) string { return "cancelled by " + caller.Name() }

// run returns a run as it is stored, if the caller may use a verb on it.
func (s *Service) run(ctx context.Context, caller Caller, verb string, ref RunRef) (*store.Run, error) {
	if ref.ID == "" {
		return nil, invalid("runId", "is required")
	}
	user := caller.EndUser()
	name := runName(user.StoredID(ref.ID))
	run, err := s.Store.RunKnownAs(ref.Namespace, user.StoredID(ref.ID))
	if err == nil {
		name = run.Name
	}
	if err := authorizeOwn(ctx, caller, Action{verb, Runs, ref.Namespace, name}); err != nil {
		return nil, err
	}
	if errors.Is(err, store.ErrNotFound) {
		// Its object may be so new that no reconciler has seen it.
		run, err = s.runFromObject(ctx, ref, name)
	}
	switch {
	case err != nil:
		return nil, err
	case run.Erased:
		return nil, Errorf(NotFound, "run %q was erased, and its id cannot be used again yet", ref.ID)
	case !user.OwnsRun(run):
		return nil, orNotFound(store.ErrNotFound, "run", ref.ID)
	case ref.Agent != "" && run.Agent != ref.Agent:
		return nil, Errorf(Conflict, "run %q is a run of another agent", ref.ID)
	}
	return run, nil
}

func (s *Service) runFromObject(ctx context.Context, ref RunRef, name string) (*store.Run, error) {
	object := &v1alpha1.AgentRun{}
	found, err := s.readLive(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: name}, object)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, Errorf(NotFound, "run %q does not exist", ref.ID)
	case !object.Status.Phase.Final():
		return s.Intake.Admit(ctx, ledger.Admission{Object: object})
	}
	run, err := s.Store.Run(string(object.UID))
	if errors.Is(err, store.ErrNotFound) {
		return nil, Errorf(Gone, "run %q has finished, and this database has no record of it", ref.ID)
	}
	return run, err
}
