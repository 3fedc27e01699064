package service

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// DeleteThread erases a thread with its runs and tasks.
func (s *Service) DeleteThread(ctx context.Context, caller Caller, ref ThreadRef) (erasure.Report, error) {
	_, missing := s.thread(ctx, caller, "delete", ref)
	// An earlier version left the runs of a thread that it deleted. Only a thread tells whose they are.
	user := caller.EndUser()
	if missing != nil && (AsError(missing).Kind != NotFound || ref.Resource != "" || user != nil) {
		return erasure.Report{}, missing
	}
	if _, err := s.Namespaces.Check(ctx, ref.Namespace); err != nil {
		return erasure.Report{}, err
	}
	report, err := s.Eraser.Thread(ctx, ref.Namespace, user.StoredID(ref.Name))
	if err == nil && report.Threads+report.Runs+report.Tasks+len(report.Applied) == 0 {
		return report, missing
	}
	return report, explainErasure(ctx, err)
}

// ResourceRef names a resource. Issuer is set for that of an end user.
type ResourceRef struct{ Namespace, Issuer, Name string }

// DeleteResource erases all threads, runs and tasks of a resource. It is no error if there are none, unless an
// end user has that name and the caller may have forgotten the issuer.
func (s *Service) DeleteResource(ctx context.Context, caller Caller, ref ResourceRef) (erasure.Report, error) {
	if err := caller.Authorize(ctx, Action{"deletecollection", Threads, ref.Namespace, ""}); err != nil {
		return erasure.Report{}, err
	}
	if ref.Name == "" {
		return erasure.Report{}, invalid("resource", "is required")
	}
	report, err := s.Eraser.Resource(ctx, ref.Namespace, enduser.Resource(ref.Issuer, ref.Name))
	if err != nil || ref.Issuer != "" || report.Threads+report.Runs+report.Tasks > 0 {
		return report, explainErasure(ctx, err)
	}
	issuers, err := s.issuersWithData(ctx, ref)
	if err == nil && len(issuers) > 0 {
		err = invalid("issuer", "is required, since %q has conversations only as an end user of %s",
			ref.Name, strings.Join(issuers, " and "))
	}
	return report, err
}

// issuersWithData returns those of a namespace's issuers whose end user with a name has a conversation.
func (s *Service) issuersWithData(ctx context.Context, ref ResourceRef) (issuers []string, err error) {
	agents, err := s.Catalog.AgentsWithEndUsers(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	known := sets.New[string]()
	for i := range agents {
		known.Insert(strings.TrimSuffix(agents[i].Spec.EndUsers.Issuer, "/"))
	}
	for _, issuer := range sets.List(known) {
		found, err := s.Store.ConversationsOfResource(ref.Namespace, enduser.Resource(issuer, ref.Name))
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			issuers = append(issuers, issuer)
		}
	}
	return issuers, nil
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
