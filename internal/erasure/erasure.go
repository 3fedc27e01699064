// Package erasure removes threads, and all that a resource has, from the database and from the cluster.
package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// objectTimeout bounds the work on the objects of one conversation.
const objectTimeout = 2 * time.Minute

// ErrObjectsLeft says that the database is done, and the API server is not.
var ErrObjectsLeft = errors.New("some objects could not be deleted yet")

// Eraser erases.
type Eraser struct {
	Ledger *ledger.Ledger
	// Client reads from the cache, and Live from the API server.
	Client client.Client
	Live   client.Reader
	Clock  clock.PassiveClock
}

// Report says what was erased.
type Report struct {
	Threads, Runs, Tasks int
	// Applied names the AgentRuns that users applied. Their specs still hold text, and they are theirs to delete.
	Applied []string
}

// Thread erases a thread with its runs and tasks.
func (e *Eraser) Thread(ctx context.Context, namespace, name string) (Report, error) {
	matches := func(spec *v1alpha1.AgentRunSpec) bool { return spec.Memory != nil && spec.Memory.Thread == name }
	return e.erase(ctx, namespace, ledger.Erasure{}, matches, func() ([]string, error) {
		return []string{store.ConversationOf(store.ThreadID(namespace, name))}, nil
	})
}

// Resource erases all threads, runs and tasks of a resource.
func (e *Eraser) Resource(ctx context.Context, namespace, resource string) (Report, error) {
	matches := func(spec *v1alpha1.AgentRunSpec) bool { return spec.Owner() == resource }
	return e.erase(ctx, namespace, ledger.Erasure{Resource: resource}, matches, func() ([]string, error) {
		return e.Ledger.Store.ConversationsOfResource(namespace, resource)
	})
}

func (e *Eraser) erase(
	ctx context.Context, namespace string, erasure ledger.Erasure,
	matches func(*v1alpha1.AgentRunSpec) bool, find func() ([]string, error),
) (report Report, err error) {
	// An erasure that has begun is finished, whether or not its client stays.
	ctx = context.WithoutCancel(ctx)
	objects, err := e.runsWith(ctx, namespace, matches)
	if err != nil {
		return report, err
	}
	if err := e.cancelNew(objects); err != nil {
		return report, err
	}
	conversations, err := find()
	if err != nil {
		return report, err
	}
	var left error
	for _, conversation := range conversations {
		if err := e.conversation(ctx, conversation, erasure, &report); errors.Is(err, ErrObjectsLeft) {
			left = err
		} else if err != nil {
			return report, err
		}
	}
	if erasure.Resource != "" {
		if err := e.Ledger.Store.ForgetUsageOf(namespace, erasure.Resource); err != nil {
			return report, err
		}
	}
	// A finished run may have no record, and one that was erased before is still its owner's to delete.
	for _, object := range objects {
		if IsApplied(object) {
			report.Applied = append(report.Applied, object.Name)
		}
		if object.Status.Phase.Final() && left == nil {
			left = objectsLeft(e.clearRun(ctx, object))
		}
	}
	slices.Sort(report.Applied)
	report.Applied = slices.Compact(report.Applied)
	return report, errors.Join(left, e.Ledger.Store.Checkpoint())
}

// conversation erases one conversation and then its objects, and adds them to a report.
func (e *Eraser) conversation(ctx context.Context, id string, erasure ledger.Erasure, report *Report) error {
	erased, err := e.Ledger.Erase(id, erasure)
	if err != nil {
		return err
	}
	if erased.Thread {
		report.Threads++
	}
	report.Runs += len(erased.Runs)
	report.Tasks += len(erased.Tasks)
	ctx, cancel := context.WithTimeout(ctx, objectTimeout)
	defer cancel()
	applied, err := e.clearObjects(ctx, erased)
	report.Applied = append(report.Applied, applied...)
	return objectsLeft(err)
}

func objectsLeft(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrObjectsLeft, err)
}

func (e *Eraser) runsWith(
	ctx context.Context, namespace string, matches func(*v1alpha1.AgentRunSpec) bool,
) (found []*v1alpha1.AgentRun, err error) {
	var list v1alpha1.AgentRunList
	err = e.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for i := range list.Items {
		if run := &list.Items[i]; matches(&run.Spec) {
			found = append(found, run.DeepCopy())
		}
	}
	return found, err
}

// cancelNew admits, as cancelled, the runs that may have no record yet. They would otherwise begin afterwards.
func (e *Eraser) cancelNew(objects []*v1alpha1.AgentRun) error {
	for _, object := range objects {
		if object.Status.Reason != "" || object.Annotations[v1alpha1.AnnotationRecord] != "" {
			continue
		}
		object = object.DeepCopy()
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationCancel, "true")
		_, err := e.Ledger.AdmitRun(ledger.Admission{Object: object})
		if err != nil && !errors.Is(err, store.ErrNameTaken) {
			return err
		}
	}
	return nil
}
