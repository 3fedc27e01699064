package service

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// DeleteThread erases a thread with its runs and tasks.
func (s *Service) DeleteThread(ctx context.Context, caller Caller, ref ThreadRef) (erasure.Report, error) {
	_, missing := s.thread(ctx, caller, "delete", ref)
	// An earlier version left the runs of a thread that it deleted. Only a thread tells whose they are.
	if missing != nil && (AsError(missing).Kind != NotFound || ref.Resource != "") {
		return erasure.Report{}, missing
	}
	if _, err := s.Namespaces.Check(ctx, ref.Namespace); err != nil {
		return erasure.Report{}, err
	}
	report, err := s.Eraser.Thread(ctx, ref.Namespace, ref.Name)
	if err == nil && report.Threads+report.Runs+report.Tasks+len(report.Applied) == 0 {
		return report, missing
	}
	return report, explainErasure(ctx, err)
}

// DeleteResource erases all threads, runs and tasks of a resource. It is no error if there are none.
func (s *Service) DeleteResource(ctx context.Context, caller Caller, namespace, resource string) (erasure.Report, error) {
	if err := caller.Authorize(ctx, Action{"deletecollection", Threads, namespace, ""}); err != nil {
		return erasure.Report{}, err
	}
	if resource == "" {
		return erasure.Report{}, invalid("resource", "is required")
	}
	report, err := s.Eraser.Resource(ctx, namespace, resource)
	return report, explainErasure(ctx, err)
}

func explainErasure(ctx context.Context, err error) error {
	if !errors.Is(err, erasure.ErrObjectsLeft) {
		return err
	}
	log.FromContext(ctx).Error(err, "Could not finish an erasure")
	return Errorf(Unavailable, "the text is erased from the database, but the API server did not delete every object; "+
		"the manager goes on deleting runs and tasks, and its log says why")
}

// AdoptThreads gives a namespace the threads that were set aside from an earlier one with its name. They may be
// another team's, so no right within the namespace is enough.
func (s *Service) AdoptThreads(
	ctx context.Context, caller Caller, namespace string, read Deferred[types.UID],
) (adoption tenancy.Adoption, err error) {
	if err := caller.Authorize(ctx, Action{"adopt", Threads, "", ""}); err != nil {
		return adoption, err
	}
	uid, err := read()
	if err != nil {
		return adoption, err
	}
	if adoption, err = s.Namespaces.Adopt(namespace, uid); errors.Is(err, store.ErrNotFound) {
		err = Errorf(NotFound, "no such threads were set aside from an earlier namespace %q", namespace)
	}
	return adoption, err
}
