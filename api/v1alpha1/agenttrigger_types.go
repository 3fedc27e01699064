package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentTriggerSpec says when to start a run, and which.
// +kubebuilder:validation:XValidation:rule="has(self.schedule) != has(self.webhook)",message="set exactly one of schedule and webhook"
// +kubebuilder:validation:XValidation:rule="!(has(self.webhook) && has(self.webhook.thread) && has(self.run.memory))",message="set at most one of webhook.thread and run.memory"
type AgentTriggerSpec struct {
	// Schedule starts a run at set times.
	// +optional
	Schedule *TriggerSchedule `json:"schedule,omitempty"`

	// Webhook starts a run for each POST to /namespaces/NAMESPACE/api/triggers/NAME on the gateway.
	// +optional
	Webhook *TriggerWebhook `json:"webhook,omitempty"`

	// ConcurrencyPolicy says what to do while an earlier run of this trigger is open: Allow another, Forbid it, or
	// Replace the earlier one. Default: Forbid for a schedule, Allow for a webhook.
	// +optional
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`

	// Suspend stops the schedule or the webhook from starting runs. Those that have started go on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Run is the spec of each AgentRun. A webhook's body follows its prompt or messages, marked as data.
	// +kubebuilder:validation:XValidation:rule="!(has(self.runId) || has(self.resource) || has(self.storedInput) || has(self.followTask) || has(self.retryOf))",message="a trigger cannot set runId, resource, storedInput, followTask or retryOf"
	Run AgentRunSpec `json:"run"`
}

// TriggerSchedule gives times as a CronJob does.
type TriggerSchedule struct {
	// Cron is minute, hour, day of month, month and day of week, such as "0 7 * * 1-5", or a name such as @daily.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron"`

	// TimeZone is a name in the tz database, such as Europe/Oslo. Default: UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// StartingDeadline skips a time whose run could not start within this long. Omitted: no deadline.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	StartingDeadline Duration `json:"startingDeadline,omitempty"`
}

// TriggerWebhook takes any JSON from a sender that has its credential. Its expressions are CEL over body and headers.
// +kubebuilder:validation:XValidation:rule="has(self.tokenSecretRef) != has(self.signingSecretRef)",message="set exactly one of tokenSecretRef and signingSecretRef"
type TriggerWebhook struct {
	// TokenSecretRef holds the bearer token that the sender puts in the header Authorization.
	// +optional
	TokenSecretRef *SecretKeyRef `json:"tokenSecretRef,omitempty"`

	// SigningSecretRef holds the key with which the sender signs each body, as GitHub or Standard Webhooks does.
	// +optional
	SigningSecretRef *SecretKeyRef `json:"signingSecretRef,omitempty"`

	// When says whether a delivery starts a run. Omitted: each one does.
	// +optional
	When Expression `json:"when,omitempty"`

	// Key gives a string, and deliveries with the same one start one run a day. Default: the sender's delivery id.
	// +optional
	Key Expression `json:"key,omitempty"`

	// Thread gives a string, and puts the run on the thread trigger:NAME:STRING. Omitted: as run.memory says.
	// +optional
	Thread Expression `json:"thread,omitempty"`
}

// ConcurrencyPolicy is what a trigger does while an earlier run of its own is open.
// +kubebuilder:validation:Enum=Allow;Forbid;Replace
type ConcurrencyPolicy string

// The values of ConcurrencyPolicy.
const (
	ConcurrencyAllow   ConcurrencyPolicy = "Allow"
	ConcurrencyForbid  ConcurrencyPolicy = "Forbid"
	ConcurrencyReplace ConcurrencyPolicy = "Replace"
)

// Concurrency returns the policy, or its default.
func (s *AgentTriggerSpec) Concurrency() ConcurrencyPolicy {
	switch {
	case s.ConcurrencyPolicy != "":
		return s.ConcurrencyPolicy
	case s.Schedule != nil:
		return ConcurrencyForbid
	default:
		return ConcurrencyAllow
	}
}

// AnnotationRunNow makes an AgentTrigger start a run each time it gets a new value.
const AnnotationRunNow = "offstage.dev/run-now"

// LabelTrigger names the AgentTrigger that started a run.
const LabelTrigger = "offstage.dev/trigger"

// CreatedByTrigger is the value of LabelCreatedBy on a trigger's runs.
const CreatedByTrigger = "trigger"

// AgentTriggerStatus is what a trigger last did, and when it is next due.
type AgentTriggerStatus struct {
	Readiness `json:",inline"`

	// NextTime is when the schedule is next due. It is absent while the trigger is suspended.
	// +optional
	NextTime *metav1.Time `json:"nextTime,omitempty"`

	// LastTime is when the trigger last started a run.
	// +optional
	LastTime *metav1.Time `json:"lastTime,omitempty"`

	// LastRun names the run that it then started.
	// +optional
	LastRun string `json:"lastRun,omitempty"`

	// LastScheduleTime is the latest time of the schedule that has had its run, or was skipped for good.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// LastSkipped is the latest time or delivery that started no run, other than a repeat or one that
	// webhook.when filtered out.
	// +optional
	LastSkipped *SkippedRun `json:"lastSkipped,omitempty"`

	// LastHandledRunNow is the latest value of the annotation offstage.dev/run-now that has had its run.
	// +optional
	LastHandledRunNow string `json:"lastHandledRunNow,omitempty"`

	// Warnings names the keywords of run.outputSchema that seem misspelt. They have no effect.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// SkippedRun says why a trigger started no run.
type SkippedRun struct {
	// Time is when the run was due.
	Time metav1.Time `json:"time"`

	// Reason says why in one word.
	Reason string `json:"reason"`

	// Message says why in a sentence.
	Message string `json:"message"`
}

// AgentTrigger starts runs of an agent on a schedule, or for the deliveries of a webhook.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=offstage,shortName=trigger;triggers
// +kubebuilder:selectablefield:JSONPath=`.spec.run.agent`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.spec.run.agent`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule.cron`
// +kubebuilder:printcolumn:name="Suspend",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextTime`
// +kubebuilder:printcolumn:name="Last",type=date,JSONPath=`.status.lastTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Time zone",type=string,JSONPath=`.spec.schedule.timeZone`,priority=1
// +kubebuilder:printcolumn:name="Last run",type=string,JSONPath=`.status.lastRun`,priority=1
// +kubebuilder:printcolumn:name="Last skipped",type=string,JSONPath=`.status.lastSkipped.reason`,priority=1
type AgentTrigger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AgentTriggerSpec `json:"spec"`
	// +optional
	Status AgentTriggerStatus `json:"status,omitzero"`
}

// AgentTriggerList is a list of AgentTriggers.
// +kubebuilder:object:root=true
type AgentTriggerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentTrigger `json:"items"`
}
