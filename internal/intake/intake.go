// Package intake gives new runs their records, in the order in which they were accepted.
package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// newOnThread indexes the applied runs that show no sign of a record, by their thread.
const newOnThread = "newOnThread"

// Intake admits runs.
type Intake struct {
	Ledger  *ledger.Ledger
	Catalog *catalog.Catalog
	Cache   cache.Cache
	// Namespaces keeps a run off the threads of an earlier namespace with the same name.
	Namespaces *tenancy.Guard
}

// Watch makes the cache follow runs. Call it before the cache starts.
func (i *Intake) Watch(ctx context.Context) error {
	return i.Cache.IndexField(ctx, &v1alpha1.AgentRun{}, newOnThread, func(object client.Object) []string {
		run := object.(*v1alpha1.AgentRun)
		hasRecord := run.Status.Reason != "" || run.Annotations[v1alpha1.AnnotationRecord] != ""
		if run.Spec.Memory == nil || hasRecord || FromGateway(run) {
			return nil
		}
		return []string{run.Spec.Memory.Thread}
	})
}

// FromGateway reports whether a gateway created an object. That gateway admits it before it replies.
func FromGateway(run *v1alpha1.AgentRun) bool {
	return run.Labels[v1alpha1.LabelCreatedBy] == v1alpha1.CreatedByGateway
}

// Admit gives a run its record, unless it has one. It fills in the admission's Agent.
//
// The API server accepts applied runs whether or not a leader is there to admit them. So any that are older and on
// the same thread are admitted first, and a thread's messages are answered in the order in which they were accepted.
func (i *Intake) Admit(ctx context.Context, admission ledger.Admission) (*store.Run, error) {
	if _, err := i.Namespaces.Check(ctx, admission.Object.Namespace); err != nil {
		return nil, err
	}
	older, err := i.olderOnThread(ctx, admission.Object)
	if err != nil {
		return nil, err
	}
	for _, object := range older {
		if _, err := i.admit(ctx, ledger.Admission{Object: object}); err != nil && !errors.Is(err, store.ErrNameTaken) {
			return nil, err
		}
	}
	return i.admit(ctx, admission)
}

func (i *Intake) admit(ctx context.Context, admission ledger.Admission) (*store.Run, error) {
	// Failing this, the run is admitted as blocked, and its owner's stepper takes it from there.
	object := admission.Object
	if name := string(object.Spec.Agent); object.Spec.FollowTask != "" {
		admission.Agent, _ = i.Catalog.AgentObject(ctx, object.Namespace, name)
	} else if agent, err := i.Catalog.Agent(ctx, object.Namespace, name, false); err == nil {
		admission.Agent = agent.Agent
	}
	return i.Ledger.AdmitRun(admission)
}

// olderOnThread returns the applied runs that came before one on its thread and may lack a record, oldest first.
func (i *Intake) olderOnThread(ctx context.Context, run *v1alpha1.AgentRun) (older []*v1alpha1.AgentRun, err error) {
	if run.Spec.Memory == nil {
		return nil, nil
	}
	thread := run.Spec.Memory.Thread
	var list v1alpha1.AgentRunList
	if err := i.Cache.List(ctx, &list, client.InNamespace(run.Namespace), client.MatchingFields{newOnThread: thread},
		client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	conversation := store.ConversationOf(store.ThreadID(run.Namespace, thread))
	for n := range list.Items {
		other := &list.Items[n]
		if other.Name == run.Name || other.DeletionTimestamp != nil || run.UID != "" && byAge(other, run) > 0 {
			continue
		}
		ref := store.Ref{Conversation: conversation, ID: string(other.UID)}
		if admitted, _ := i.Ledger.Store.LiveRun(ref); admitted == nil {
			older = append(older, other)
		}
	}
	slices.SortFunc(older, byAge)
	return older, nil
}

// byAge breaks a tie within one second by the resource version, which rises with each write to a kind.
func byAge(a, b *v1alpha1.AgentRun) int {
	version := func(run *v1alpha1.AgentRun) uint64 {
		number, _ := strconv.ParseUint(run.ResourceVersion, 10, 64)
		return number
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(version(a), version(b)))
}
