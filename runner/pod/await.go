package pod

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
)

const (
	// kubeletLag is how long past its grace period a deleted pod's node has to confirm the end.
	kubeletLag = 2 * time.Second
	// cancelLag is how long the manager has to cancel the attempt of a deleted task.
	cancelLag = 10 * time.Second
	// leastConnectTime keeps a pod that started just before its deadline from being called unreachable.
	leastConnectTime = 10 * time.Second
)

// await waits for the shim's report, or for the pod to show that none will come.
func (r *Runner) await(ctx context.Context, s *session, timer *startTimer) (runner.Outcome, error) {
	changed, stop := r.changes.watch(s.pod)
	defer stop()
	for {
		cause, recheck := r.examine(ctx, s, timer)
		if cause != nil && !s.hasReport() {
			if cause.Reason == ReasonPodDeleted {
				r.awaitCancel(ctx, s.attempt)
			}
			if ctx.Err() == nil {
				return runner.Outcome{}, cause
			}
		}
		select {
		case <-s.reported:
			return s.outcome, s.failure
		case <-ctx.Done():
			return runner.Outcome{}, context.Cause(ctx)
		case <-changed:
		case <-time.After(recheck):
		}
	}
}

// examine returns why the attempt has failed, or else when to look again if the pod does not change.
func (r *Runner) examine(ctx context.Context, s *session, timer *startTimer) (*runner.Error, time.Duration) {
	pod := &corev1.Pod{}
	err := r.client.Get(ctx, s.pod, pod)
	if apierrors.IsNotFound(err) {
		err = r.live.Get(ctx, s.pod, pod)
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && pod.UID != s.podUID:
		return deleted(s.pod.Name), forever
	case err != nil:
		return nil, maxRetryDelay
	case hasEnded(pod):
		s.exited.Store(true)
		return explainEnd(pod), forever
	case pod.DeletionTimestamp != nil:
		// The command may have finished already, and a retry should not run beside it.
		if left := time.Until(pod.DeletionTimestamp.Add(kubeletLag)); left > 0 {
			return nil, left
		}
		return explainEnd(pod), forever
	}
	if started, _ := s.state(); started {
		timer.show("", "")
		return nil, forever
	}

	cause, left := r.checkStart(ctx, s, pod, timer)
	if left > 0 {
		return nil, left
	}
	if !s.withdrawUnstarted() {
		return nil, forever
	}
	return cause, forever
}

// checkStart returns how much longer the shim has to ask for its work, and the failure if that time is up.
func (r *Runner) checkStart(
	ctx context.Context, s *session, pod *corev1.Pod, timer *startTimer,
) (*runner.Error, time.Duration) {
	if obstacle := obstacle(pod); obstacle != nil {
		return obstacle, timer.leftForObstacle(obstacle)
	}
	switch {
	case statusOf(pod, toolContainer).State.Running != nil:
		if s.attempt.Reattach {
			return nil, forever // An earlier manager may have handed out the work.
		}
		return failure(ReasonManagerUnreachable, fmt.Sprintf(
			"the pod started but did not reach the manager at %s: check --shim-advertise-address and network policies",
			r.options.AdvertiseAddress)), timer.leftForStage("connect", leastConnectTime)
	case conditionOf(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionFalse:
		if left := timer.leftForStage("sandbox", 0); left > 0 {
			return nil, left
		}
		// The condition also stays false while the first image waits behind a slow pull, which is no fault.
		if latest := r.latestEvent(ctx, pod); latest.Type == corev1.EventTypeWarning {
			return notStarted(latest.Message), 0
		}
		return nil, maxRetryDelay
	default:
		return nil, forever
	}
}

// latestEvent returns the latest Event about the pod, if there is one.
// A volume that will not mount shows only in Events.
func (r *Runner) latestEvent(ctx context.Context, pod *corev1.Pod) corev1.Event {
	var events corev1.EventList
	aboutPod := client.MatchingFields{"involvedObject.uid": string(pod.UID)}
	err := r.live.List(ctx, &events, client.InNamespace(pod.Namespace), aboutPod)
	if err != nil || len(events.Items) == 0 {
		return corev1.Event{}
	}
	// Timestamps count seconds. Names end in the nanosecond of creation.
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// awaitCancel lets the deletion of a task, which takes its pod along, end the attempt as cancelled.
func (r *Runner) awaitCancel(ctx context.Context, attempt *runner.Attempt) {
	var task v1alpha1.BackgroundTask
	err := r.live.Get(ctx, client.ObjectKey{Namespace: attempt.Namespace, Name: attempt.Task}, &task)
	isGoing := err == nil && (task.UID != attempt.TaskUID || task.DeletionTimestamp != nil)
	if apierrors.IsNotFound(err) || isGoing {
		select {
		case <-ctx.Done():
		case <-time.After(cancelLag):
		}
	}
}
