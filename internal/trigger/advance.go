package trigger

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/store"
)

// busyPoll is how often a time that waits for an earlier run is looked at.
const busyPoll = 2 * time.Second

// Check returns why a trigger is not ready, or nil. What is wrong with its agent stops no run from being stored: the
// run waits, as an applied one does.
func (s *Starter) Check(ctx context.Context, object *v1alpha1.AgentTrigger) error {
	spec := &object.Spec
	var mistake error
	if spec.Schedule != nil {
		_, mistake = parseSchedule(spec.Schedule, s.Clock.Now())
	} else {
		mistake = checkExpressions(spec.Webhook)
	}
	if mistake != nil {
		return &catalog.Problem{Reason: v1alpha1.ReasonInvalidSpec, Message: mistake.Error(), Permanent: true}
	}
	if spec.Webhook != nil {
		if _, err := s.Credential(ctx, object); err != nil {
			return err
		}
	}
	if _, err := s.Intake.Catalog.Agent(ctx, object.Namespace, string(spec.Run.Agent), false); err != nil {
		return err
	}
	return s.Intake.Catalog.CheckProcessors(spec.Run.OutputProcessors)
}

// Advance starts what is due by the clock or the annotation, and brings a status up to date but for its readiness.
// It returns how soon to call it again, or 0 if only a change of the trigger calls for that.
func (s *Starter) Advance(
	ctx context.Context, object *v1alpha1.AgentTrigger, status *v1alpha1.AgentTriggerStatus,
) (wait time.Duration, err error) {
	if value := object.Annotations[v1alpha1.AnnotationRunNow]; value != "" && value != status.LastHandledRunNow {
		_, err := s.fire(ctx, object, occasion{runNow: value})
		if _, isSkip := errors.AsType[*Skipped](err); err != nil && !isSkip {
			return 0, err
		}
		status.LastHandledRunNow = value
	}
	state, err := s.store.Work.Trigger(object)
	if err != nil {
		return 0, err
	}
	report(state, status)
	status.NextTime = nil
	if object.Spec.Schedule == nil || object.Spec.Suspend {
		return 0, nil
	}
	return s.followSchedule(ctx, object, status)
}

// followSchedule deals with the latest time that has come. Earlier ones that were missed get no run.
func (s *Starter) followSchedule(
	ctx context.Context, object *v1alpha1.AgentTrigger, status *v1alpha1.AgentTriggerStatus,
) (wait time.Duration, err error) {
	now := s.Clock.Now()
	times, mistake := parseSchedule(object.Spec.Schedule, now)
	if mistake != nil {
		return 0, nil //nolint:nilerr // Check reports it.
	}
	// A status may know more than a database that was restored.
	last := object.CreationTimestamp.Time
	if status.LastScheduleTime != nil {
		last = status.LastScheduleTime.Time
	}
	due, waits := times.latest(last, now), false
	if !due.IsZero() {
		last = due
		_, err := s.fire(ctx, object, scheduledAt(due, now, object.Spec.Schedule.StartingDeadline))
		if skip, isSkip := errors.AsType[*Skipped](err); isSkip {
			waits = skip.Reason == v1alpha1.ReasonEarlierRunOpen
		} else if err != nil {
			return 0, err
		}
		state, err := s.store.Work.Trigger(object)
		if err != nil {
			return 0, err
		}
		report(state, status)
	}
	next := times.next(last)
	if next.IsZero() {
		next = times.next(now)
	}
	status.NextTime = &metav1.Time{Time: next}
	wait = max(next.Sub(s.Clock.Now()), time.Millisecond)
	if waits {
		wait = min(wait, busyPoll)
	}
	return wait, nil
}

func scheduledAt(due, now time.Time, deadline v1alpha1.Duration) occasion {
	o := occasion{scheduled: due}
	if deadline != "" && now.Sub(due) > deadline.Or(0) {
		o.refusal = skipped(v1alpha1.ReasonMissedDeadline,
			"the run could not start within startingDeadline, %s", deadline)
	}
	return o
}

// report copies into a status what the database knows, and leaves what it does not.
func report(state store.Trigger, status *v1alpha1.AgentTriggerStatus) {
	if state.LastRun != "" {
		status.LastRun, status.LastTime = state.LastRun, &metav1.Time{Time: state.LastTime.Truncate(time.Second)}
	}
	scheduled := &metav1.Time{Time: state.Scheduled}
	if !scheduled.IsZero() && !scheduled.Before(status.LastScheduleTime) {
		status.LastScheduleTime = scheduled
	}
	if skip := state.Skipped; skip.Reason != "" {
		status.LastSkipped = &v1alpha1.SkippedRun{
			Time: metav1.NewTime(skip.Time), Reason: skip.Reason, Message: skip.Message,
		}
	}
}
