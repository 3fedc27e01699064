package pod

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

// poolRetryDelay spaces out warm pods that are refused, or that die as they start.
const poolRetryDelay = 30 * time.Second

// poolID changes when the tool's pods would differ, and only then.
func poolID(tool *v1alpha1.Tool, template *corev1.Pod) string {
	return digest(append(jsonvalue.Encode(template), tool.UID...))
}

func (r *Runner) setupPools(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		Named("pod-pool").
		For(&v1alpha1.Tool{}).
		Owns(&corev1.Pod{}).
		Complete(reconcile.AsReconciler(r.client, pools{r}))
}

// pools keeps each Tool's warm pods at their number and up to date.
type pools struct{ *Runner }

func (p pools) Reconcile(ctx context.Context, tool *v1alpha1.Tool) (ctrl.Result, error) {
	var template *corev1.Pod
	var size int
	var id string
	if tool.DeletionTimestamp == nil && p.check(tool) == nil {
		template, size = p.template(tool), int(tool.Spec.Pod.Warm)
		id = poolID(tool, template)
	}

	current, unwanted, err := sortWarmPods(ctx, p.client, tool, id, size)
	if err == nil && len(current) < size {
		// The cache may not yet show the pods that the last pass made.
		current, unwanted, err = sortWarmPods(ctx, p.live, tool, id, size)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, pod := range unwanted {
		// The precondition spares a pod that was claimed meanwhile.
		unchanged := client.Preconditions{ResourceVersion: &pod.ResourceVersion}
		if err := p.client.Delete(ctx, pod, unchanged); ignoreGone(err) != nil {
			return ctrl.Result{}, err
		}
	}
	for range size - len(current) {
		pod := template.DeepCopy()
		pod.GenerateName, pod.OwnerReferences = cut(tool.Name, 40)+"-warm-", ownedBy("Tool", tool.Name, tool.UID)
		pod.Labels[LabelWarm] = id
		if err := p.client.Create(ctx, pod); err != nil {
			refused := refusal(err)
			if refused == nil {
				return ctrl.Result{}, err
			}
			note := jsonvalue.Head(refused.Message, maxEventBytes)
			p.recorder.Eventf(tool, nil, corev1.EventTypeWarning, refused.Reason, "FillPool", "%s", note)
			return ctrl.Result{RequeueAfter: poolRetryDelay}, nil
		}
	}
	if slices.ContainsFunc(current, hasEnded) {
		return ctrl.Result{RequeueAfter: poolRetryDelay}, nil
	}
	return ctrl.Result{}, nil
}

// sortWarmPods sorts the tool's warm pods into those that count towards size and those that should go.
func sortWarmPods(
	ctx context.Context, reader client.Reader, tool *v1alpha1.Tool, id string, size int,
) (current, unwanted []*corev1.Pod, err error) {
	var pods corev1.PodList
	err = reader.List(ctx, &pods, client.InNamespace(tool.Namespace),
		client.MatchingLabels{v1alpha1.LabelTool: labelValue(tool.Name)}, client.HasLabels{LabelWarm})
	// The oldest come first, as they are the likeliest to be ready.
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	for i := range pods.Items {
		pod := &pods.Items[i]
		isSpent := hasEnded(pod) && time.Since(pod.CreationTimestamp.Time) >= poolRetryDelay
		switch {
		case pod.DeletionTimestamp != nil, !metav1.IsControlledBy(pod, tool):
		case pod.Labels[LabelWarm] != id, len(current) == size, isSpent:
			unwanted = append(unwanted, pod)
		default:
			current = append(current, pod)
		}
	}
	return current, unwanted, err
}

// claimWarm takes a ready pod out of the pool for the attempt. It returns nil if there is none.
func (r *Runner) claimWarm(ctx context.Context, attempt *runner.Attempt, id string) (*corev1.Pod, error) {
	var pods corev1.PodList
	inPool := client.MatchingLabels{LabelWarm: id}
	if err := r.client.List(ctx, &pods, client.InNamespace(attempt.Namespace), inPool); err != nil {
		return nil, err
	}
	// The order is random, so that attempts which start together seldom race for one pod.
	for _, i := range rand.Perm(len(pods.Items)) {
		pod := &pods.Items[i]
		if pod.DeletionTimestamp != nil || conditionOf(pod, corev1.PodReady).Status != corev1.ConditionTrue {
			continue
		}
		patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
		delete(pod.Labels, LabelWarm)
		maps.Copy(pod.Labels, attemptLabels(attempt))
		pod.OwnerReferences, pod.Finalizers = ownedByTask(attempt), append(pod.Finalizers, Finalizer)

		if err := r.client.Patch(ctx, pod, patch); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return pod, err
		}
	}
	return nil, nil
}
