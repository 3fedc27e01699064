package render

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/wire"
)

// Trigger describes an AgentTrigger as its status has it.
func Trigger(object *v1alpha1.AgentTrigger) wire.Trigger {
	spec, status := &object.Spec, &object.Status
	trigger := wire.Trigger{
		ID: object.Name, Namespace: object.Namespace, AgentID: string(spec.Run.Agent), Type: "webhook",
		ConcurrencyPolicy: string(spec.Concurrency()), Suspended: spec.Suspend, LastRunID: status.LastRun,
	}
	if schedule := spec.Schedule; schedule != nil {
		trigger.Type, trigger.Cron, trigger.TimeZone = "schedule", schedule.Cron, cmp.Or(schedule.TimeZone, "UTC")
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		trigger.Reason, trigger.Message = string(v1alpha1.PhasePending), "the manager has yet to check it"
	case ready.Status == metav1.ConditionTrue:
		trigger.Ready = true
	default:
		trigger.Reason, trigger.Message = ready.Reason, ready.Message
	}
	if status.NextTime != nil {
		trigger.NextTime = status.NextTime.UTC()
	}
	if status.LastTime != nil {
		trigger.LastTime = status.LastTime.UTC()
	}
	if skipped := status.LastSkipped; skipped != nil {
		trigger.LastSkipped = &wire.SkippedRun{
			Time: skipped.Time.UTC(), Reason: skipped.Reason, Message: skipped.Message,
		}
	}
	return trigger
}
