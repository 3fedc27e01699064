package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// +kubebuilder:rbac:groups=offstage.dev,resources=agentruns,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=offstage.dev,resources=agentruns/status,verbs=update

const (
	runRunningDelay = time.Second
	// gatewayGrace is how long a gateway has to admit a run that it created, so that its own replica gets the work.
	gatewayGrace = 2 * time.Second
)

// RunReconciler reconciles AgentRuns.
type RunReconciler struct {
	Ledger *ledger.Ledger
	Intake *intake.Intake
	Clock  clock.WithDelayedExecution

	mirror
	records records[*store.Run]
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *RunReconciler) SetupWithManager(mgr ctrl.Manager) error {
	db := r.Ledger.Store
	r.connect(mgr, r.Clock)
	r.records = records[*store.Run]{
		clock: r.Clock, read: db.Work.RunNamed, names: db.RunNames,
		lifecycle: func(run *store.Run) *store.Lifecycle { return &run.Lifecycle },
	}
	db.Observe(func(changes *store.Changes) { r.records.observe(changes.Runs, changes.Missed) })
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AgentRun{}).
		WatchesRawSource(r.records.source()).
		WithOptions(mirrorOptions()).
		Complete(r)
}

// Reconcile brings one run's object and record together.
func (r *RunReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	if wait := r.leftToGateway(ctx, key); wait > 0 {
		return soonest(wait), nil
	}
	run, err := r.records.get(key)
	if err != nil {
		return ctrl.Result{}, err
	}
	var expected types.UID
	if run != nil {
		expected = run.UID
	}
	object := &v1alpha1.AgentRun{}
	found, err := r.fetch(ctx, key, object, expected)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case found == unsure:
		return soonest(cacheGrace), nil
	case found == absent && run == nil:
		return ctrl.Result{}, nil
	case found == absent && expected != "":
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropRun(run.Ref()))
	case found == absent:
		return r.withoutObject(ctx, run)
	case isErasedRun(object, run):
		return ctrl.Result{}, r.remove(ctx, object)
	case run == nil && object.Status.Phase.Final():
		// It finished under another database, or was refused, and final is final.
		return r.expire(ctx, object, &store.Run{})
	case run != nil && expected == "" && !isObjectOf(object, run):
		return r.resolveNameConflict(ctx, object, run)
	case run != nil && expected == "":
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.AttachRun(run.Ref(), object.UID))
	case expected != object.UID:
		if _, err = r.Intake.Admit(ctx, ledger.Admission{Object: object}); errors.Is(err, store.ErrNameTaken) {
			err = r.refuse(ctx, object)
		}
		return ctrl.Result{}, err
	}
	return r.sync(ctx, object, run)
}

// leftToGateway returns how much longer a new object that a gateway created may go without a record.
func (r *RunReconciler) leftToGateway(ctx context.Context, key types.NamespacedName) time.Duration {
	object := &v1alpha1.AgentRun{}
	if r.records.holds(key) || r.client.Get(ctx, key, object, client.UnsafeDisableDeepCopy) != nil {
		return 0
	}
	if !intake.FromGateway(object) || object.Status.Reason != "" {
		return 0
	}
	// The clock that stamped the object may be ahead.
	if wait := r.until(object.CreationTimestamp.Add(gatewayGrace)); wait <= gatewayGrace {
		return wait
	}
	return 0
}

// checkTimeout fails a run that has reached a timeout, and otherwise returns the time that it has left, if any.
func (r *RunReconciler) checkTimeout(run *store.Run, timeout v1alpha1.Duration) (left time.Duration, over bool, err error) {
	if timeout.Or(0) == 0 || !run.Open() {
		return 0, false, nil
	}
	left = r.until(run.CreatedAt.Add(timeout.Or(0)))
	if left > 0 {
		return left, false, nil
	}
	message := fmt.Sprintf("the run reached its timeout of %s", timeout)
	return 0, true, ledger.IgnoreStale(r.Ledger.TimeOutRun(run.Ref(), message))
}

func (r *RunReconciler) sync(ctx context.Context, object *v1alpha1.AgentRun, run *store.Run) (ctrl.Result, error) {
	if ledger.CancelRequested(object) && (run.Open() || run.HasOpenTasks()) {
		return ctrl.Result{}, r.Ledger.StopRun(run.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, ledger.CancelledByAnnotation)
	}
	timeLeft, over, err := r.checkTimeout(run, object.Spec.Timeout)
	if over {
		return ctrl.Result{}, err
	}

	status, err := runStatus(r.Ledger.Store.Work, run, object.Generation)
	current := equality.Semantic.DeepEqual(status, object.Status) || !mayOverwrite(&run.Lifecycle, object.Status.Phase)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case current && run.Open():
		return soonest(timeLeft), nil
	case current:
		r.records.forget(run)
		return r.expire(ctx, object, run)
	}
	if delay := r.writeDelay(&run.Lifecycle, object.Status.Phase, runRunningDelay); delay > 0 {
		return soonest(delay, timeLeft), nil
	}
	object.Status = status
	return ctrl.Result{}, r.writeStatus(ctx, object)
}

// expire deletes a run that is due. Its tasks would go with it, so it waits for them.
func (r *RunReconciler) expire(ctx context.Context, object *v1alpha1.AgentRun, run *store.Run) (ctrl.Result, error) {
	ttl := object.Spec.TTLAfterFinished
	life, expires := lifeAfter(r.Ledger.Retention, object, ttl, object.Status.Phase)
	if !expires || run.HasOpenTasks() {
		return ctrl.Result{}, nil
	}
	if wait := r.until(finishedAt(run.FinishedAt, object.Status.Progress).Add(life)); wait > 0 {
		return soonest(wait), nil
	}
	if run.ID != "" {
		if wait, err := r.heldFor(run, ttl); err != nil || wait > 0 {
			return soonest(wait), err
		}
	}
	return ctrl.Result{}, r.remove(ctx, object)
}

// heldFor returns how much longer a run's tasks, or any callbacks, keep it.
func (r *RunReconciler) heldFor(run *store.Run, ttl v1alpha1.Duration) (wait time.Duration, err error) {
	calls, err := r.Ledger.Store.Work.CallsOf(run.ID)
	if err != nil {
		return 0, err
	}
	owners := []string{run.ID}
	for _, call := range calls {
		if call.GoneAt.IsZero() {
			wait = max(wait, r.until(call.FinishedAt.Add(ttl.Or(r.Ledger.Retention.Of(call.Phase)))))
			owners = append(owners, call.ID)
		}
	}
	for _, owner := range owners {
		if undelivered, err := r.Ledger.Store.Work.HasDeliveries(owner); err != nil {
			return 0, err
		} else if undelivered {
			return max(wait, callbackWait), nil
		}
	}
	return wait, nil
}
