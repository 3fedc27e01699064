package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// +kubebuilder:rbac:groups=offstage.dev,resources=backgroundtasks,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=offstage.dev,resources=backgroundtasks/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	taskRunningDelay = 200 * time.Millisecond
	// ownerWait is how soon to look again for the object that is to own a new one.
	ownerWait    = 10 * time.Millisecond
	maxEventNote = 950
)

// TaskReconciler reconciles BackgroundTasks.
type TaskReconciler struct {
	Ledger     *ledger.Ledger
	Namespaces *tenancy.Guard
	Clock      clock.WithDelayedExecution

	mirror
	records  records[*store.Call]
	recorder events.EventRecorder
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *TaskReconciler) SetupWithManager(mgr ctrl.Manager) error {
	db := r.Ledger.Store
	r.connect(mgr, r.Clock)
	r.recorder = mgr.GetEventRecorder("offstage")
	r.records = records[*store.Call]{
		clock: r.Clock, read: db.Work.Task, names: db.TaskNames,
		lifecycle: func(call *store.Call) *store.Lifecycle { return &call.Lifecycle },
	}
	db.Observe(func(changes *store.Changes) {
		isInline := func(call *store.Call) bool { return call.Mode == store.ModeInline }
		r.records.observe(slices.DeleteFunc(slices.Clone(changes.Calls), isInline), changes.Missed)
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.BackgroundTask{}).
		WatchesRawSource(r.records.source()).
		WithOptions(mirrorOptions()).
		Complete(r)
}

// Reconcile brings one task's object and record together.
func (r *TaskReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var expected types.UID
	call, err := r.records.get(request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	} else if call != nil {
		expected = expectedUID(&call.Lifecycle)
	}
	task := &v1alpha1.BackgroundTask{}
	found, err := r.fetch(ctx, request.NamespacedName, task, expected)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case found == unsure:
		return soonest(cacheGrace), nil
	case awaitsErasure(call):
		return r.finishErasure(ctx, task, found, call)
	case found == absent && (call == nil || !call.GoneAt.IsZero()):
		return ctrl.Result{}, nil
	case found == absent && expected != "":
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropTask(call.Ref()))
	case found == absent && call.Object == store.ObjectRefused:
		return ctrl.Result{}, nil
	case found == absent && call.Object == store.ObjectDelayed && r.until(call.ObjectAt) > 0:
		return soonest(r.until(call.ObjectAt)), nil
	case found == absent && call.Object == store.ObjectDelayed:
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.ExposeTask(call.Ref()))
	case found == absent:
		return r.create(ctx, call)
	case call != nil && call.Erased && call.UID == task.UID:
		return ctrl.Result{}, r.remove(ctx, task)
	case call == nil && task.Status.Phase.Final():
		// It finished under another database, and final is final.
		return r.expire(ctx, task, &store.Call{})
	}

	return r.sync(ctx, task, call)
}

// sync takes in what is new on an object, and brings its status up to date. call is nil if it has no record yet.
func (r *TaskReconciler) sync(ctx context.Context, task *v1alpha1.BackgroundTask, call *store.Call) (_ ctrl.Result, err error) {
	if call == nil || ledger.Behind(call, task) {
		if _, err := r.Namespaces.Check(ctx, task.Namespace); err != nil {
			return ctrl.Result{}, err
		}
		if call, err = r.observe(task, call); err != nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.removeRefused(ctx, task, call); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	status := taskStatus(call, task.Generation)
	if !sameTaskStatus(status, task.Status) && mayOverwrite(&call.Lifecycle, task.Status.Phase) {
		if delay := r.writeDelay(&call.Lifecycle, task.Status.Phase, taskRunningDelay); delay > 0 {
			return soonest(delay), nil
		}
		task.Status = status
		return ctrl.Result{}, r.writeStatus(ctx, task)
	}
	r.records.forget(call)
	return r.expire(ctx, task, call)
}

func (r *TaskReconciler) create(ctx context.Context, call *store.Call) (ctrl.Result, error) {
	owner, state, err := r.ownerOf(call)
	if err != nil {
		return ctrl.Result{}, err
	}
	switch state {
	case ownerDeleted:
		return ctrl.Result{}, ledger.IgnoreStale(r.Ledger.DropTask(call.Ref()))
	case ownerPending:
		return soonest(ownerWait), nil
	}
	task := newTaskObject(call, owner)
	refused, err := r.createObject(ctx, task)
	switch {
	case apierrors.IsAlreadyExists(err):
		return soonest(cacheGrace), nil
	case refused:
		ctrl.LoggerFrom(ctx).Error(err, "The API server refused a task's object")
		err = ledger.IgnoreStale(r.Ledger.RefuseTaskObject(call.Ref(), "the API server refused the task's object: "+err.Error()))
	case err == nil:
		_, err = r.observe(task, call)
	}
	return ctrl.Result{}, err
}

// ownerOf returns the run whose object owns a task's. The retry of a task written by hand has none.
func (r *TaskReconciler) ownerOf(call *store.Call) (*store.Lifecycle, ownership, error) {
	if call.Origin.Run == "" {
		return nil, ownerReady, nil
	}
	run, err := r.Ledger.Store.CurrentRun(store.Ref{Conversation: call.Conversation, ID: call.Origin.Run})
	if errors.Is(err, store.ErrNotFound) {
		return nil, ownerDeleted, nil
	} else if err != nil {
		return nil, ownerPending, err
	}
	owner, state := asOwner(&run.Lifecycle)
	return owner, state, nil
}

func (r *TaskReconciler) observe(task *v1alpha1.BackgroundTask, known *store.Call) (*store.Call, error) {
	seen, err := r.Ledger.ObserveTask(task, known)
	for _, warning := range seen.Warnings {
		r.warn(task, "AnswerIgnored", warning)
	}
	return seen.Call, err
}

// removeRefused takes refused answers off the object, so that a plain kubectl annotate can give the next.
func (r *TaskReconciler) removeRefused(ctx context.Context, task *v1alpha1.BackgroundTask, call *store.Call) error {
	before := task.DeepCopy()
	var warnings []string
	for key, annotation := range call.Annotations {
		if annotation.Refused != "" {
			delete(task.Annotations, key)
			warnings = append(warnings, key+": "+annotation.Refused)
		}
	}
	if len(warnings) == 0 {
		return nil
	}
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if err := r.write(task, func() error { return r.client.Patch(ctx, task, patch) }); err != nil {
		return err
	}
	for _, warning := range warnings {
		r.warn(task, "AnswerRefused", warning)
	}
	_, err := r.observe(task, call)
	return err
}

func (r *TaskReconciler) warn(task *v1alpha1.BackgroundTask, reason, note string) {
	r.recorder.Eventf(task, nil, corev1.EventTypeWarning, reason, "Resume", "%s", jsonvalue.Shorten(note, maxEventNote))
}

func (r *TaskReconciler) expire(ctx context.Context, task *v1alpha1.BackgroundTask, call *store.Call) (ctrl.Result, error) {
	life, expires := lifeAfter(r.Ledger.Retention, task, task.Spec.TTLAfterFinished, task.Status.Phase)
	if !expires {
		return ctrl.Result{}, nil
	}
	if wait := r.until(finishedAt(call.FinishedAt, task.Status.Progress).Add(life)); wait > 0 {
		return soonest(wait), nil
	}
	if undelivered, err := r.Ledger.Store.Work.HasDeliveries(call.ID); err != nil {
		return ctrl.Result{}, err
	} else if undelivered {
		return soonest(callbackWait), nil
	}
	return ctrl.Result{}, r.remove(ctx, task)
}
