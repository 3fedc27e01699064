package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AgentRunSpec is one request to an agent. It cannot be changed.
// +kubebuilder:validation:XValidation:rule="[has(self.prompt), has(self.messages), has(self.storedInput), has(self.followTask), has(self.retryOf)].filter(x, x).size() == 1",message="set exactly one of prompt and messages"
// +kubebuilder:validation:XValidation:rule="!(has(self.resource) && has(self.memory))",message="with memory, put the resource in memory.resource"
type AgentRunSpec struct {
	// Agent names the Agent, in this namespace, to run.
	Agent ObjectName `json:"agent"`

	// Prompt is the user's message.
	// +kubebuilder:validation:XValidation:rule="self.trim().size() > 0",message="must not be blank"
	// +optional
	Prompt string `json:"prompt,omitempty"`

	// Messages are added to the thread in place of a single prompt. The last one must be the user's.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:XValidation:rule="self.size() == 0 || self[self.size() - 1].role == 'user'",message="the last message must have the role user"
	// +listType=atomic
	// +optional
	Messages []Message `json:"messages,omitempty"`

	// StoredInput stands in for messages that the database holds, because they
	// are large or more than text. Offstage sets it.
	// +optional
	StoredInput *StoredInput `json:"storedInput,omitempty"`

	// FollowTask starts the run with no message: it takes over this open task, on
	// that task's thread, and replies to its outcome. Offstage sets it.
	// +optional
	FollowTask ObjectName `json:"followTask,omitempty"`

	// RetryOf names the failed run that this one takes up. Offstage sets it, on a request to retry.
	// A run that you apply with it fails.
	// +optional
	RetryOf ObjectName `json:"retryOf,omitempty"`

	// RunID is what streams and tools call this run. Default: the object's name.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	RunID string `json:"runId,omitempty"`

	// Memory puts the run on a named thread, which outlives it. Omitted: a private thread.
	// +optional
	Memory *RunMemory `json:"memory,omitempty"`

	// Resource is whom a run with no memory belongs to. Offstage sets it, for an end user.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Resource string `json:"resource,omitempty"`

	// IfBusy says what to do if another run has its turn on the thread: Wait for it, or Interrupt it.
	// An interrupted turn keeps its text so far, and its foreground calls go on as tasks. Default: Wait.
	// +optional
	IfBusy IfBusy `json:"ifBusy,omitempty"`

	// Context is JSON that reaches every tool and never the model, such as the signed-in customer.
	// +kubebuilder:validation:Type=object
	// +optional
	Context *apiextensionsv1.JSON `json:"context,omitempty"`

	// UntilIdle keeps the run going until its background tasks have ended and the
	// agent has replied to their outcomes. If false, the run ends with its first turn.
	// +kubebuilder:default=true
	// +optional
	UntilIdle *bool `json:"untilIdle,omitempty"`

	// Timeout fails the run, and cancels its tasks, this long after the manager first saw it.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// TTLAfterFinished deletes the run this long after it and its tasks have finished.
	// Leave it unset on a run kept in Git: a run that is created again runs again.
	// +optional
	TTLAfterFinished Duration `json:"ttlAfterFinished,omitempty"`

	RunOptions `json:",inline"`
}

// Owner returns the resource that the run names, with or without memory.
func (s *AgentRunSpec) Owner() string {
	if s.Memory != nil {
		return s.Memory.Resource
	}
	return s.Resource
}

// IfBusy is what a new run does about a turn that is under way on its thread.
// +kubebuilder:validation:Enum=Wait;Interrupt
type IfBusy string

// The values of IfBusy.
const (
	IfBusyWait      IfBusy = "Wait"
	IfBusyInterrupt IfBusy = "Interrupt"
)

// RunOptions adjust how the agent works during one run.
type RunOptions struct {
	// Instructions replace the agent's own.
	// +optional
	Instructions string `json:"instructions,omitempty"`

	// MaxSteps replaces the agent's bound on the model calls of one turn.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxSteps int32 `json:"maxSteps,omitempty"`

	// MaxTurns bounds the turns that may start background tasks. The run fails
	// if the model tries to start more. Default: 25.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxTurns int32 `json:"maxTurns,omitempty"`

	// FailOnTaskFailure fails the run as soon as one of its tasks fails. Its other tasks continue.
	// +optional
	FailOnTaskFailure bool `json:"failOnTaskFailure,omitempty"`

	// ModelSettings replace those of the agent's model, one by one.
	// +optional
	ModelSettings ModelSettings `json:"modelSettings,omitzero"`

	// ToolChoice binds the run's first step: auto, none, required, or the name of the tool to call. Default: auto.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	ToolChoice string `json:"toolChoice,omitempty"`

	// OutputSchema is a JSON Schema that the run's last reply must satisfy. status.text is then bare JSON.
	// +kubebuilder:validation:Type=object
	// +optional
	OutputSchema *apiextensionsv1.JSON `json:"outputSchema,omitempty"`

	// OutputProcessors run after the agent's own.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	OutputProcessors []string `json:"outputProcessors,omitempty"`
}

// Message is one message of a conversation.
type Message struct {
	// Role is who speaks.
	// +kubebuilder:validation:Enum=user;assistant;system
	// +kubebuilder:default=user
	// +optional
	Role string `json:"role,omitempty"`

	// Content is what they say.
	// +kubebuilder:validation:MinLength=1
	Content string `json:"content"`
}

// StoredInput names messages that the database holds.
type StoredInput struct {
	// Digest is the SHA-256 of the messages.
	Digest string `json:"digest"`

	Preview `json:",inline"`
}

// RunMemory names a thread.
type RunMemory struct {
	// Thread is the conversation's id within this namespace. It is created on first use.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Thread string `json:"thread"`

	// Resource is whom the thread belongs to, such as a user's id. A run that
	// names another resource than the thread's is refused.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Resource string `json:"resource,omitempty"`
}

// Progress is the part of a status that runs and tasks share.
type Progress struct {
	// Phase is Pending, Running or Suspended, and then for good Completed, Failed or Cancelled.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Reason says in one word why the object is in its phase.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what the object waits for, or why it ended.
	// +optional
	Message string `json:"message,omitempty"`

	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds the current phase as a true condition, Finished, Ready, and Reconciling or Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// StartedAt is when the work first began.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when the final phase was reached.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
}

// AgentRunStatus is how far a run has come.
type AgentRunStatus struct {
	Progress `json:",inline"`

	// Text is the reply of the latest turn, or its beginning if textBytes is set.
	// +optional
	Text string `json:"text,omitempty"`

	// TextBytes is the size of a reply too large to keep here. The run's stream has all of it.
	// +optional
	TextBytes int64 `json:"textBytes,omitempty"`

	// Turns counts the first turn and each one that an outcome started.
	// +optional
	Turns int32 `json:"turns,omitempty"`

	// Usage sums the tokens of every turn, with those of failed tries, summaries and subagents.
	// +optional
	Usage Usage `json:"usage,omitzero"`

	// Tasks counts the run's tasks by phase.
	// +optional
	Tasks TaskCounts `json:"tasks,omitzero"`

	// ContinuedBy names the run on the thread that took over the tasks which this run followed.
	// +optional
	ContinuedBy string `json:"continuedBy,omitempty"`

	// RetriedAs names the run that took this one up after it failed.
	// +optional
	RetriedAs string `json:"retriedAs,omitempty"`

	// ShortenedResults lists the latest 20 results of which the model was shown only a part.
	// +listType=atomic
	// +optional
	ShortenedResults []ShortenedResult `json:"shortenedResults,omitempty"`

	// Warnings names the keywords of outputSchema that seem misspelt. They have no effect.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// ShortenedResult is a tool's result of which a model was shown only a part.
type ShortenedResult struct {
	// ID is what the tool read_result knows the result by. For a background task's outcome it is the task's name.
	ID string `json:"id"`
	// ToolCallID is the model's id for the call.
	// +optional
	ToolCallID string `json:"toolCallId,omitempty"`
	// ToolName is what the model calls the tool.
	// +optional
	ToolName string `json:"toolName,omitempty"`
	// Bytes is the size of the result and its images.
	Bytes int64 `json:"bytes"`
	// ShownBytes is how much of that the model was shown.
	ShownBytes int64 `json:"shownBytes"`
}

// Usage counts a model's tokens.
type Usage struct {
	// InputTokens were sent to the model, cached ones included.
	InputTokens int64 `json:"inputTokens"`
	// OutputTokens came from the model, reasoning included.
	OutputTokens int64 `json:"outputTokens"`
	// TotalTokens is the sum of the two.
	TotalTokens int64 `json:"totalTokens"`
	// ReasoningTokens is the part of the output spent on reasoning.
	// +optional
	ReasoningTokens int64 `json:"reasoningTokens,omitempty"`
	// CachedInputTokens is the part of the input that the provider had cached.
	// +optional
	CachedInputTokens int64 `json:"cachedInputTokens,omitempty"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.TotalTokens += other.TotalTokens
	u.ReasoningTokens += other.ReasoningTokens
	u.CachedInputTokens += other.CachedInputTokens
}

// TaskCounts counts the tasks that a run created.
type TaskCounts struct {
	// Total is the number of tasks created.
	Total int32 `json:"total"`
	// Active tasks are pending or running.
	// +optional
	Active int32 `json:"active,omitempty"`
	// Suspended tasks wait for an answer.
	// +optional
	Suspended int32 `json:"suspended,omitempty"`
	// Completed tasks have a result.
	// +optional
	Completed int32 `json:"completed,omitempty"`
	// Failed tasks have an error.
	// +optional
	Failed int32 `json:"failed,omitempty"`
	// Cancelled tasks were stopped.
	// +optional
	Cancelled int32 `json:"cancelled,omitempty"`
}

// AgentRun is one request to an agent: a first turn, and further turns for the outcomes of its background tasks.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=offstage,shortName=run;runs
// +kubebuilder:selectablefield:JSONPath=`.spec.agent`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.spec.agent`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Turns",type=integer,JSONPath=`.status.turns`
// +kubebuilder:printcolumn:name="Tasks",type=integer,JSONPath=`.status.tasks.total`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Thread",type=string,JSONPath=`.spec.memory.thread`,priority=1
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=`.status.usage.totalTokens`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type AgentRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec of a run cannot be changed: create a run with a new name"
	Spec AgentRunSpec `json:"spec"`
	// +kubebuilder:default={phase: Pending}
	// +optional
	Status AgentRunStatus `json:"status,omitzero"`
}

// AgentRunList is a list of AgentRuns.
// +kubebuilder:object:root=true
type AgentRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentRun `json:"items"`
}
