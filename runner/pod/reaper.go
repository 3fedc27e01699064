package pod

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// releaseLag is how long the reaper leaves a pod to a Release that is under way.
const releaseLag = 2 * time.Second

func (r *Runner) setupReaper(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		Named("pod-reaper").
		For(&corev1.Pod{}).
		Watches(&v1alpha1.BackgroundTask{}, handler.EnqueueRequestsFromMapFunc(r.podsOfTask)).
		Complete(&reaper{Runner: r, due: map[types.NamespacedName]time.Time{}})
}

func (r *Runner) podsOfTask(ctx context.Context, task client.Object) []ctrl.Request {
	var pods corev1.PodList
	ofTask := client.MatchingLabels{labelTaskUID: string(task.GetUID())}
	err := r.client.List(ctx, &pods, client.InNamespace(task.GetNamespace()), ofTask)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list the pods of a task", "task", task.GetName())
	}
	requests := make([]ctrl.Request, len(pods.Items))
	for i := range pods.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&pods.Items[i])
	}
	return requests
}

// reaper removes the pods that Release missed, and those that were kept for their logs.
type reaper struct {
	*Runner
	// due holds when each pod of an ended attempt is to go. The controller has one worker.
	due map[types.NamespacedName]time.Time
}

func (r *reaper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var pod corev1.Pod
	if err := r.client.Get(ctx, request.NamespacedName, &pod); err != nil {
		delete(r.due, request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	id, assigned := servedBy(&pod)
	held := controllerutil.ContainsFinalizer(&pod, Finalizer)
	if !assigned || (pod.DeletionTimestamp != nil && !held) {
		return ctrl.Result{}, nil
	}

	due, err := time.Parse(time.RFC3339, pod.Annotations[annotationKeepUntil])
	if kept := err == nil && !held; !kept {
		if ended, err := r.ended(ctx, &pod, id); !ended {
			return ctrl.Result{}, err
		}
		if due = r.due[request.NamespacedName]; due.IsZero() {
			due = time.Now().Add(releaseLag)
			r.due[request.NamespacedName] = due
		}
	}
	if left := time.Until(due); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	return ctrl.Result{}, r.retire(ctx, request.NamespacedName, pod.UID, 0)
}

// ended reports whether the task shows that the attempt is over. Its status only ever lags the database.
func (r *reaper) ended(ctx context.Context, pod *corev1.Pod, id attemptID) (bool, error) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return true, nil
	}
	var task v1alpha1.BackgroundTask
	key := client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}
	if err := r.client.Get(ctx, key, &task); err != nil || task.UID != id.task {
		if err := r.live.Get(ctx, key, &task); err != nil {
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		}
	}
	switch status := task.Status; {
	case task.UID != id.task, task.DeletionTimestamp != nil, status.Phase.Final():
		return true, nil
	case status.Attempt == id.number:
		return status.Phase != v1alpha1.PhaseRunning, nil
	default:
		return status.Attempt > id.number, nil
	}
}

// retirement is a strategic merge patch that takes the finalizer off a pod.
type retirement struct {
	Metadata struct {
		UID         types.UID         `json:"uid"`
		Finalizers  []string          `json:"$deleteFromPrimitiveList/finalizers"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
}

// retire lets go of the pod of an attempt whose end is stored, and deletes it now or marks it to go after keep.
func (r *Runner) retire(ctx context.Context, key types.NamespacedName, uid types.UID, keep time.Duration) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	var patch retirement
	patch.Metadata.UID, patch.Metadata.Finalizers = uid, []string{Finalizer}

	if keep > 0 {
		patch.Metadata.Annotations = map[string]string{annotationKeepUntil: time.Now().Add(keep).UTC().Format(time.RFC3339)}
	} else if err := r.client.Delete(ctx, pod, client.Preconditions{UID: &uid}); err != nil {
		return ignoreGone(err)
	}
	err := r.client.Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, jsonvalue.Encode(patch)))
	return client.IgnoreNotFound(err)
}

// ignoreGone drops the error of a deletion that found no pod, or not the one that it meant.
func ignoreGone(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
