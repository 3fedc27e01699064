package controllers

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// isObjectOf reports whether an object is the one that was created for a record which has yet to learn of it.
func isObjectOf(object *v1alpha1.AgentRun, run *store.Run) bool {
	return run.Object == "" || object.Annotations[v1alpha1.AnnotationRecord] == run.ID
}

// resolveNameConflict deals with an object that was applied under the name of a run which has none.
func (r *RunReconciler) resolveNameConflict(ctx context.Context, object *v1alpha1.AgentRun, run *store.Run) (ctrl.Result, error) {
	if err := r.refuse(ctx, object); err != nil {
		return ctrl.Result{}, err
	}
	if run.Object == store.ObjectLate {
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.RefuseRunObject(run.Ref(), "another object has its name"))
	}
	own, ownErr := r.withoutObject(ctx, run)
	other, err := r.expire(ctx, object, &store.Run{})
	return soonest(own.RequeueAfter, other.RequeueAfter), errors.Join(ownErr, err)
}

// refuse fails an object that can have no record.
func (r *RunReconciler) refuse(ctx context.Context, object *v1alpha1.AgentRun) error {
	if object.Status.Phase.Final() {
		return nil
	}
	now := r.clock.Now()
	object.Status.Progress = progressOf(&store.Lifecycle{
		Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonRunIDTaken, CreatedAt: now, PhaseAt: now, FinishedAt: now,
		Message: "a run that was started through the gateway has this name or runId: apply this one under another",
	}, object.Generation)
	return r.writeStatus(ctx, object)
}

// withoutObject looks after a run that has no object, and creates that when it is due.
func (r *RunReconciler) withoutObject(ctx context.Context, run *store.Run) (ctrl.Result, error) {
	timeLeft, over, err := r.checkTimeout(run, run.Timeout)
	switch {
	case over:
		return ctrl.Result{}, err
	case run.Erased && !run.Objectless():
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropRun(run.Ref()))
	case !run.Objectless():
		return r.create(ctx, run)
	case run.Object == store.ObjectRefused || !run.Open():
		r.records.forget(run)
		return soonest(timeLeft), nil
	case r.until(run.ObjectAt) > 0:
		return soonest(r.until(run.ObjectAt)), nil
	}
	return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.ExposeRun(run.Ref()))
}

// create makes the object of a subagent's run, or of one that began without.
func (r *RunReconciler) create(ctx context.Context, run *store.Run) (ctrl.Result, error) {
	object, owner, err := r.objectFor(run)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case owner == ownerDeleted:
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropRun(run.Ref()))
	case owner == ownerPending:
		return soonest(ownerWait), nil
	}
	refused, err := r.createObject(ctx, object)
	switch {
	case apierrors.IsAlreadyExists(err):
		return soonest(cacheGrace), nil
	case refused:
		ctrl.LoggerFrom(ctx).Error(err, "The API server refused a run's object")
		err = r.Ledger.RefuseRunObject(run.Ref(), "the API server refused the run's object: "+err.Error())
	case err == nil:
		err = r.Ledger.AttachRun(run.Ref(), object.UID)
	}
	return ctrl.Result{}, ledger.IgnoreStale(err)
}

func (r *RunReconciler) objectFor(run *store.Run) (*v1alpha1.AgentRun, ownership, error) {
	db := r.Ledger.Store
	if run.Parent == "" {
		context, err := db.Work.Load(run.Context)
		return newLateObject(run, context), ownerReady, err
	}
	call, err := db.CurrentCall(store.Ref{Conversation: run.Conversation, ID: run.Parent})
	if errors.Is(err, store.ErrNotFound) {
		return nil, ownerDeleted, nil
	} else if err != nil {
		return nil, ownerPending, err
	}
	owner, state := asOwner(&call.Lifecycle)
	return newSubagentObject(run, owner), state, nil
}
