package pod

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

const (
	defaultStartTimeout = 3 * time.Minute
	// deadlineMargin is how long before its deadline a held-up attempt fails,
	// so that it names the obstacle and not the timeout.
	deadlineMargin = 500 * time.Millisecond
	forever        = time.Duration(math.MaxInt64)
	maxEventBytes  = 1024
)

// startTimer decides how long an attempt waits for what holds up its pod to pass.
type startTimer struct {
	attempt  *runner.Attempt
	recorder events.EventRecorder
	limit    time.Duration
	// since holds when each kind of obstacle was first seen.
	since map[string]time.Time
	shown string
}

func (r *Runner) newStartTimer(attempt *runner.Attempt) *startTimer {
	t := &startTimer{attempt: attempt, recorder: r.recorder, limit: defaultStartTimeout, since: map[string]time.Time{}}
	if spec := attempt.Tool.Spec.Pod; spec != nil {
		t.limit = spec.StartTimeout.Or(defaultStartTimeout)
	}
	if t.limit == 0 {
		t.limit = forever
	}
	return t
}

// leftForStage returns how much longer a stage that every pod goes through may take. It may always take least.
func (t *startTimer) leftForStage(stage string, least time.Duration) time.Duration {
	if _, seen := t.since[stage]; !seen {
		t.since[stage] = time.Now()
	}
	spent := time.Since(t.since[stage])
	left := t.limit - spent
	if !t.attempt.Deadline.IsZero() {
		left = min(left, time.Until(t.attempt.Deadline)-deadlineMargin)
	}
	return max(left, least-spent)
}

// leftForObstacle returns how much longer to wait for an obstacle to pass.
// The first time, it says on the task why it waits.
func (t *startTimer) leftForObstacle(obstacle *runner.Error) time.Duration {
	if obstacle.Permanent {
		return 0
	}
	if _, seen := t.since[obstacle.Reason]; !seen {
		task := &v1alpha1.BackgroundTask{ObjectMeta: metav1.ObjectMeta{
			Namespace: t.attempt.Namespace, Name: t.attempt.Task, UID: t.attempt.TaskUID,
		}}
		note := jsonvalue.Head(obstacle.Message, maxEventBytes)
		t.recorder.Eventf(task, nil, corev1.EventTypeWarning, obstacle.Reason, "StartPod", "%s", note)
		t.show(obstacle.Reason, obstacle.Message)
	}
	return t.leftForStage(obstacle.Reason, 0)
}

// show puts an obstacle in the task's status, or with no reason takes it out.
func (t *startTimer) show(reason, message string) {
	if t.attempt.Waiting != nil && reason != t.shown {
		t.shown = reason
		t.attempt.Waiting(reason, message)
	}
}
