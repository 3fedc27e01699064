package erasure

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// +kubebuilder:rbac:groups="",resources=events,verbs=deletecollection

// objectWorkers bounds the requests that one erasure has under way.
const objectWorkers = 8

// IsApplied reports whether a user created an object, and not Offstage.
func IsApplied(object metav1.Object) bool {
	_, ours := object.GetLabels()[v1alpha1.LabelCreatedBy]
	return !ours
}

// clearObjects deletes the objects of erased records. It returns the names of those that users applied.
func (e *Eraser) clearObjects(ctx context.Context, erased ledger.Erased) ([]string, error) {
	var group errgroup.Group
	group.SetLimit(objectWorkers)
	for _, call := range erased.Tasks {
		if call.UID != "" {
			group.Go(func() error { return e.deleteTask(ctx, call) })
		}
	}
	applied := make([]string, len(erased.Runs))
	for i, run := range erased.Runs {
		if run.UID == "" || !run.GoneAt.IsZero() {
			continue
		}
		group.Go(func() error {
			object := &v1alpha1.AgentRun{}
			if err := e.Live.Get(ctx, run.Key(), object); err != nil || object.UID != run.UID {
				return client.IgnoreNotFound(err)
			}
			if IsApplied(object) {
				applied[i] = object.Name
			}
			return e.clearRun(ctx, object)
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(applied, func(name string) bool { return name == "" }), err
}

// deleteTask deletes a task with its Events, which may quote an answer. The garbage collector deletes its pods.
func (e *Eraser) deleteTask(ctx context.Context, call *store.Call) error {
	task := &v1alpha1.BackgroundTask{ObjectMeta: metav1.ObjectMeta{
		Namespace: call.Namespace, Name: call.Name, UID: call.UID,
	}}
	if call.GoneAt.IsZero() {
		if err := DeleteObject(ctx, e.Client, task); err != nil {
			return err
		}
	}
	return e.Client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(call.Namespace),
		client.MatchingFields{"involvedObject.uid": string(call.UID)})
}

// clearRun deletes a run that Offstage created. Of one that a user applied, it clears the text in the status.
func (e *Eraser) clearRun(ctx context.Context, object *v1alpha1.AgentRun) error {
	if !IsApplied(object) {
		return DeleteObject(ctx, e.Client, object)
	}
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest := &v1alpha1.AgentRun{}
		if err := e.Live.Get(ctx, client.ObjectKeyFromObject(object), latest); err != nil || latest.UID != object.UID {
			return err
		}
		status := &latest.Status
		if status.Text == "" && status.Message == "" {
			return nil
		}
		status.Text, status.TextBytes, status.Message = "", 0, ""
		for i := range status.Conditions {
			status.Conditions[i].Message = ""
		}
		return e.Client.Status().Update(ctx, latest)
	}))
}

// DeleteObject deletes this very object, and not a later one with its name. One that is gone already is no error.
func DeleteObject(ctx context.Context, cluster client.Writer, object client.Object) error {
	err := cluster.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
