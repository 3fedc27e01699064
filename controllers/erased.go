package controllers

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// An erasure deletes its objects itself. The reconcilers catch those that it could not reach, and those that were
// being created meanwhile.

// isErasedRun reports whether Offstage created an object for a run that has since been erased.
func isErasedRun(object *v1alpha1.AgentRun, run *store.Run) bool {
	if run == nil || !run.Erased || erasure.IsApplied(object) {
		return false
	}
	return run.UID == object.UID || run.UID == "" && isObjectOf(object, run)
}

// finishErasure deletes the object of an erased task, and then lets go of its record.
func (r *TaskReconciler) finishErasure(
	ctx context.Context, task *v1alpha1.BackgroundTask, found presence, call *store.Call,
) (ctrl.Result, error) {
	if found == present && ledger.Belongs(task, call) {
		return ctrl.Result{}, r.remove(ctx, task)
	}
	return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropTask(call.Ref()))
}
