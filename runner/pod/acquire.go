package pod

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/retry"
	"github.com/offstage-dev/offstage/runner"
)

const (
	firstRetryDelay = 100 * time.Millisecond
	maxRetryDelay   = 5 * time.Second
)

// acquire returns the attempt's one pod: the one that it has, a warm one or a new one.
//
// Invariant: an attempt never has two pods with its work. After any write whose fate is unknown, only a pod with the
// attempt's fixed name is created.
func (r *Runner) acquire(ctx context.Context, attempt *runner.Attempt, timer *startTimer) (*corev1.Pod, error) {
	mayHavePod := attempt.Reattach
	for failures := 0; ; failures++ {
		pod, err := r.acquireOnce(ctx, attempt, mayHavePod)
		if err == nil {
			return pod, nil
		}
		if cause, ok := err.(*runner.Error); ok { //nolint:errorlint // These are never wrapped.
			return nil, cause
		}
		// A write that failed may still have been applied.
		mayHavePod = true

		wait := retry.Backoff(firstRetryDelay, maxRetryDelay, failures)
		if refused := refusal(err); refused != nil {
			wait = min(wait, timer.leftForObstacle(refused))
			if wait <= 0 {
				return nil, refused
			}
		} else if ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not get a pod for an attempt", "task", attempt.Task)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

func (r *Runner) acquireOnce(ctx context.Context, attempt *runner.Attempt, mayHavePod bool) (*corev1.Pod, error) {
	if mayHavePod {
		if pod, err := r.find(ctx, attempt); pod != nil || err != nil {
			return pod, err
		}
	}
	if err := r.check(attempt.Tool); err != nil {
		return nil, err
	}
	if isPastDeadline(attempt) {
		return nil, errTimedOut
	}

	pod := r.template(attempt.Tool)
	// An earlier write may yet land, and only the fixed name of a new pod is safe against that.
	if !mayHavePod && attempt.Tool.Spec.Pod.Warm > 0 {
		if warm, err := r.claimWarm(ctx, attempt, poolID(attempt.Tool, pod)); warm != nil || err != nil {
			return warm, err
		}
	}
	pod.Name, pod.OwnerReferences, pod.Finalizers = podName(attempt), ownedByTask(attempt), []string{Finalizer}
	maps.Copy(pod.Labels, attemptLabels(attempt))
	if err := r.client.Create(ctx, pod); !apierrors.IsAlreadyExists(err) {
		return pod, err
	}

	existing := &corev1.Pod{}
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(pod), existing); err != nil {
		return nil, err
	}
	if !belongsTo(existing, attempt) {
		return nil, failure(ReasonPodRefused, fmt.Sprintf("a pod named %s exists, and is not this task's", pod.Name))
	}
	return existing, nil
}

// find returns the attempt's pod, or nil, by a live read.
func (r *Runner) find(ctx context.Context, attempt *runner.Attempt) (*corev1.Pod, error) {
	var pods corev1.PodList
	ofAttempt := client.MatchingLabels(attemptLabels(attempt))
	if err := r.live.List(ctx, &pods, client.InNamespace(attempt.Namespace), ofAttempt); err != nil {
		return nil, err
	}
	var found *corev1.Pod
	for i := range pods.Items {
		// If a claim landed late, the pod that was made in its stead has the work.
		if pod := &pods.Items[i]; belongsTo(pod, attempt) && (found == nil || pod.Name == podName(attempt)) {
			found = pod
		}
	}
	return found, nil
}

func belongsTo(pod *corev1.Pod, attempt *runner.Attempt) bool {
	return metav1.IsControlledBy(pod, &metav1.ObjectMeta{UID: attempt.TaskUID})
}
