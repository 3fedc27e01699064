package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/trigger"
)

// +kubebuilder:rbac:groups=offstage.dev,resources=agenttriggers/status,verbs=update

// clockCheck bounds a wait for a schedule's next time, since timers do not follow a clock that is set.
const clockCheck = time.Minute

// TriggerReconciler follows the schedules of AgentTriggers, and keeps their statuses current.
type TriggerReconciler struct {
	Starter *trigger.Starter
	Store   *store.Store
	// Namespaces holds those that the manager serves, unless that is all of them.
	Namespaces []string

	mirror
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *TriggerReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.connect(mgr, r.Starter.Clock)
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AgentTrigger{}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			go r.Starter.Intake.Catalog.OnChange(ctx, func() { r.enqueueAll(ctx, queue) })
			go r.followStates(ctx, queue)
			return nil
		})).
		WithOptions(mirrorOptions()).
		Complete(r)
}

func (r *TriggerReconciler) list(ctx context.Context) []v1alpha1.AgentTrigger {
	var objects v1alpha1.AgentTriggerList
	if err := r.client.List(ctx, &objects, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list triggers")
	}
	return objects.Items
}

// enqueueAll has every trigger looked at: one may depend on any Agent, Tool or Secret near it.
func (r *TriggerReconciler) enqueueAll(ctx context.Context, queue requestQueue) {
	for _, object := range r.list(ctx) {
		queue.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&object)}, cacheGrace)
	}
}

// followStates has a trigger reconciled when any replica has changed its state, and removes the state of one that is
// gone. Reading at intervals holds a busy webhook to about one write of its status a second.
func (r *TriggerReconciler) followStates(ctx context.Context, queue requestQueue) {
	// serials is nil until the first read. While it is empty and there are no triggers, there is nothing to read.
	var serials map[types.UID]int64
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if serials != nil && len(serials) == 0 && len(r.list(ctx)) == 0 {
			return
		}
		states, err := r.Store.Work.Triggers()
		if err != nil {
			if ctx.Err() == nil {
				ctrl.LoggerFrom(ctx).Error(err, "Could not read the states of triggers")
			}
			return
		}
		latest := make(map[types.UID]int64, len(states))
		for _, state := range states {
			served := len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, state.Key.Namespace)
			if !served || r.forgetIfGone(ctx, state) {
				continue
			}
			latest[state.UID] = state.Serial
			if serials[state.UID] != state.Serial {
				queue.Add(ctrl.Request{NamespacedName: state.Key})
			}
		}
		serials = latest
	}, progressInterval)
}

// forgetIfGone removes the state of a trigger that the API server itself says is gone, and reports whether it did.
func (r *TriggerReconciler) forgetIfGone(ctx context.Context, state store.Trigger) bool {
	object := &v1alpha1.AgentTrigger{}
	if r.client.Get(ctx, state.Key, object, client.UnsafeDisableDeepCopy) == nil && object.UID == state.UID {
		return false
	}
	object = &v1alpha1.AgentTrigger{}
	err := r.live.Get(ctx, state.Key, object)
	gone := isGone(err, state.Key) || err == nil && object.UID != state.UID
	return gone && r.Store.DeleteTrigger(state.UID) == nil
}

// Reconcile starts what one trigger has due, and writes its status.
func (r *TriggerReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	object := &v1alpha1.AgentTrigger{}
	found, err := r.fetch(ctx, request.NamespacedName, object, "")
	switch {
	case err != nil || found == absent:
		return ctrl.Result{}, err
	case found == unsure:
		return soonest(cacheGrace), nil
	}
	status := object.Status.DeepCopy()
	// A Secret that cannot be read now must not hold up a run, nor a run that cannot start the readiness.
	next, err := r.Starter.Advance(ctx, object, status)
	err = errors.Join(err, setReady(&status.Readiness, object.Generation, r.Starter.Check(ctx, object)))
	status.Warnings = schema.Misspellings("run.outputSchema", object.Spec.Run.OutputSchema)
	showWarnings(&status.Readiness, status.Warnings)
	if !equality.Semantic.DeepEqual(*status, object.Status) {
		object.Status = *status
		err = errors.Join(err, r.writeStatus(ctx, object))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return soonest(min(next, clockCheck)), nil
}
