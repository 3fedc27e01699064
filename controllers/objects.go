package controllers

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/trigger"
)

// newTaskObject returns the object for a call that a run made, or for a retry. run is nil if no object owns this one.
func newTaskObject(call *store.Call, run *store.Lifecycle) *v1alpha1.BackgroundTask {
	tool, _, _ := strings.Cut(call.Tool, "/")
	task := &v1alpha1.BackgroundTask{
		ObjectMeta: childMeta(&call.Lifecycle, "AgentRun", run, map[string]string{
			v1alpha1.LabelCreatedBy: v1alpha1.CreatedByRun,
			v1alpha1.LabelAgent:     call.Origin.Agent, v1alpha1.LabelRun: call.Origin.RunName, v1alpha1.LabelTool: tool,
		}),
		Spec: v1alpha1.BackgroundTaskSpec{
			Tool: call.Tool, RetryOf: v1alpha1.ObjectName(call.RetryOf.Name),
			Origin: &v1alpha1.TaskOrigin{Run: call.Origin.RunName, Agent: call.Origin.Agent, ToolCallID: call.ToolCallID},
		},
	}
	task.Spec.Args, task.Spec.Origin.ArgsPreview = fit(call.Args)
	if terms := call.Terms; terms != nil {
		task.Spec.Timeout = v1alpha1.Duration(terms.Timeout.Round(time.Millisecond).String())
		task.Spec.MaxRetries = new(min(terms.MaxRetries, 100))
	}
	if call.Origin.Run == "" {
		task.Spec.Origin = nil
		task.Labels = map[string]string{v1alpha1.LabelCreatedBy: v1alpha1.CreatedByGateway}
	}
	return task
}

// newSubagentObject returns the object for a subagent's run.
func newSubagentObject(run *store.Run, call *store.Lifecycle) *v1alpha1.AgentRun {
	object := &v1alpha1.AgentRun{
		ObjectMeta: childMeta(&run.Lifecycle, "BackgroundTask", call, map[string]string{
			v1alpha1.LabelCreatedBy: v1alpha1.CreatedBySubagentCall, v1alpha1.LabelAgent: run.Agent,
		}),
		Spec: v1alpha1.AgentRunSpec{Agent: v1alpha1.ObjectName(run.Agent), Prompt: run.Prompt, UntilIdle: new(false)},
	}
	object.Annotations = map[string]string{v1alpha1.AnnotationRecord: run.ID}
	return object
}

// newLateObject returns the object for a run that began without one.
func newLateObject(run *store.Run, context json.RawMessage) *v1alpha1.AgentRun {
	object := &v1alpha1.AgentRun{
		ObjectMeta: childMeta(&run.Lifecycle, "", nil, map[string]string{
			v1alpha1.LabelCreatedBy: v1alpha1.CreatedByGateway, v1alpha1.LabelAgent: run.Agent,
		}),
		Spec: v1alpha1.AgentRunSpec{
			Agent: v1alpha1.ObjectName(run.Agent), Prompt: run.Prompt, StoredInput: run.StoredInput,
			FollowTask: v1alpha1.ObjectName(run.FollowTask), UntilIdle: new(run.UntilIdle), Timeout: run.Timeout,
			RetryOf: v1alpha1.ObjectName(run.RetryOf.Name), RunOptions: run.Options,
		},
	}
	object.Annotations = map[string]string{v1alpha1.AnnotationRecord: run.ID}
	if run.Interrupts {
		object.Spec.IfBusy = v1alpha1.IfBusyInterrupt
	}
	if run.RunID != run.Name {
		object.Spec.RunID = run.RunID
	}
	if run.Thread.Name != "" {
		object.Spec.Memory = &v1alpha1.RunMemory{Thread: run.Thread.Name, Resource: run.Thread.Resource}
	} else {
		object.Spec.Resource = run.Thread.Resource
	}
	if context != nil {
		object.Spec.Context = &apiextensionsv1.JSON{Raw: context}
	}
	if run.Trigger != nil {
		trigger.Own(object, *run.Trigger)
	}
	return object
}

// ownership says what a record means for the object of another that it owns.
type ownership int

const (
	// ownerReady has its object, or will never have one and so owns nothing.
	ownerReady ownership = iota
	ownerPending
	ownerDeleted
)

// asOwner returns a record if it has an object that can own others.
func asOwner(owner *store.Lifecycle) (*store.Lifecycle, ownership) {
	switch {
	case owner.Objectless():
		return nil, ownerReady
	case !owner.GoneAt.IsZero():
		return nil, ownerDeleted
	case owner.UID == "":
		return nil, ownerPending
	default:
		return owner, ownerReady
	}
}

func childMeta(record *store.Lifecycle, ownerKind string, owner *store.Lifecycle, labels map[string]string) metav1.ObjectMeta {
	// A name may be longer than a label's value.
	maps.DeleteFunc(labels, func(_, value string) bool { return len(validation.IsValidLabelValue(value)) > 0 })
	meta := metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name, Labels: labels}
	if owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: ownerKind, Name: owner.Name, UID: owner.UID, Controller: new(true),
		}}
	}
	return meta
}
