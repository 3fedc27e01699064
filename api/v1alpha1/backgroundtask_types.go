package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BackgroundTaskSpec is one call of a tool. It cannot be changed.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec of a task cannot be changed: create a task with a new name"
type BackgroundTaskSpec struct {
	// Tool names the Tool, in this namespace, to call; tool/name for one tool of
	// an MCP server. In a task that a run created it may name a subagent.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Tool string `json:"tool"`

	// Args are the tool's arguments.
	// +kubebuilder:validation:Type=object
	// +optional
	Args *apiextensionsv1.JSON `json:"args,omitempty"`

	// Context is JSON that reaches the tool beside its arguments.
	// +kubebuilder:validation:Type=object
	// +optional
	Context *apiextensionsv1.JSON `json:"context,omitempty"`

	// Timeout bounds each attempt. Default: the tool's, or else the manager's. 0s means no limit.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// MaxRetries is the number of further attempts after a failure. Default: the tool's, or else the manager's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`

	// SuspendTimeout fails the task if nobody answers a suspension in this time. Default: the tool's.
	// +optional
	SuspendTimeout Duration `json:"suspendTimeout,omitempty"`

	// TTLAfterFinished deletes the task this long after it has finished.
	// Leave it unset on a task kept in Git: a task that is created again runs again.
	// +optional
	TTLAfterFinished Duration `json:"ttlAfterFinished,omitempty"`

	// RetryOf names the failed task whose call this one makes again. Offstage sets it, on a request to retry.
	// A task that you apply with it fails.
	// +optional
	RetryOf ObjectName `json:"retryOf,omitempty"`

	// Origin is the model's call that this task carries out. Offstage sets it;
	// leave it out of a task that you write.
	// +optional
	Origin *TaskOrigin `json:"origin,omitempty"`
}

// TaskOrigin is the model's call that a task carries out.
type TaskOrigin struct {
	// Run names the AgentRun that made the call.
	Run string `json:"run"`

	// Agent names that run's Agent.
	Agent string `json:"agent"`

	// ToolCallID is the model's id for the call.
	ToolCallID string `json:"toolCallId"`

	// ArgsPreview stands in for arguments too large to keep in args.
	// +optional
	ArgsPreview *Preview `json:"argsPreview,omitempty"`
}

// BackgroundTaskStatus is how far a task has come.
type BackgroundTaskStatus struct {
	Progress `json:",inline"`

	// Attempt counts the times that the tool was started, retries and resumes included.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Result is what the tool returned, if it is 16 KiB or less.
	// +optional
	Result *apiextensionsv1.JSON `json:"result,omitempty"`

	// ResultPreview stands in for a larger result.
	// +optional
	ResultPreview *Preview `json:"resultPreview,omitempty"`

	// Error is why the latest attempt, or the task, failed.
	// +optional
	Error *TaskError `json:"error,omitempty"`

	// Suspension is the latest suspension. It is open while the phase is Suspended.
	// +optional
	Suspension *Suspension `json:"suspension,omitempty"`

	// RefusedAnswer says why the latest resume annotation was refused and removed.
	// +optional
	RefusedAnswer string `json:"refusedAnswer,omitempty"`

	// SubagentRun names the AgentRun that does a subagent's work.
	// +optional
	SubagentRun string `json:"subagentRun,omitempty"`

	// RetriedAs names the task that made this one's call again after it failed.
	// +optional
	RetriedAs string `json:"retriedAs,omitempty"`

	// History holds the latest changes of phase, oldest first.
	// +listType=atomic
	// +optional
	History []Transition `json:"history,omitempty"`
}

// TaskError is why an attempt or a task failed.
type TaskError struct {
	// Reason is the kind of failure, in one word.
	Reason string `json:"reason"`

	// Message describes the failure.
	Message string `json:"message"`
}

// Suspension is a task's pause for an answer.
type Suspension struct {
	// Number counts the task's suspensions from 1. The annotation offstage.dev/resume.N answers number N.
	Number int32 `json:"number"`

	// Approval is true if the answer must approve or deny a call.
	// +optional
	Approval bool `json:"approval,omitempty"`

	// Payload is what the tool asks, or the call to approve.
	// +optional
	Payload *apiextensionsv1.JSON `json:"payload,omitempty"`

	// PayloadPreview stands in for a payload over 16 KiB.
	// +optional
	PayloadPreview *Preview `json:"payloadPreview,omitempty"`

	// SuspendedAt is when the task suspended.
	SuspendedAt metav1.Time `json:"suspendedAt"`

	// AnsweredBy is the user who answered through the gateway.
	// +optional
	AnsweredBy string `json:"answeredBy,omitempty"`
}

// Transition is one change of a task's phase.
type Transition struct {
	// Number counts the task's transitions from 1.
	Number int32 `json:"number"`
	// Phase that the task entered.
	Phase Phase `json:"phase"`
	// Reason why it did.
	Reason string `json:"reason"`
	// At is when it did.
	At metav1.Time `json:"at"`
}

// BackgroundTask is one durable call of a tool. Runs create them; one that you write runs without an agent.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=offstage,shortName=task;tasks;bgt
// +kubebuilder:selectablefield:JSONPath=`.spec.tool`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Tool",type=string,JSONPath=`.spec.tool`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Attempt",type=integer,JSONPath=`.status.attempt`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.spec.origin.run`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.spec.origin.agent`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type BackgroundTask struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BackgroundTaskSpec `json:"spec"`
	// +kubebuilder:default={phase: Pending}
	// +optional
	Status BackgroundTaskStatus `json:"status,omitzero"`
}

// BackgroundTaskList is a list of BackgroundTasks.
// +kubebuilder:object:root=true
type BackgroundTaskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []BackgroundTask `json:"items"`
}
