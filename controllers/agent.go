package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
)

// A manager of the last release patches, and has this role during a rolling upgrade.
// +kubebuilder:rbac:groups=offstage.dev,resources=agents/status,verbs=update;patch

// AgentReconciler keeps the Ready condition of Agents current.
type AgentReconciler struct {
	Catalog *catalog.Catalog
	Clock   clock.PassiveClock

	mirror
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *AgentReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.connect(mgr, r.Clock)
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Agent{}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			go r.Catalog.OnChange(ctx, func() { r.enqueueAll(ctx, queue) })
			return nil
		})).
		Complete(r)
}

// enqueueAll has every Agent looked at: one may depend on any Tool, Secret or Agent near it.
func (r *AgentReconciler) enqueueAll(ctx context.Context, queue requestQueue) {
	var agents v1alpha1.AgentList
	if err := r.client.List(ctx, &agents, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list agents")
	}
	for i := range agents.Items {
		// The delay folds a burst of changes into one look.
		queue.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&agents.Items[i])}, cacheGrace)
	}
}

// Reconcile checks one Agent.
func (r *AgentReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	agent := &v1alpha1.Agent{}
	if err := r.client.Get(ctx, request.NamespacedName, agent); err != nil {
		r.memos.Delete(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := agent.DeepCopy()
	err := setReady(&agent.Status.Readiness, agent.Generation, r.Catalog.CheckAgent(ctx, agent))
	if err != nil || equality.Semantic.DeepEqual(before.Status, agent.Status) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.writeStatus(ctx, agent)
}
