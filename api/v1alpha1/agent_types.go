package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentSpec is a model with instructions, tools and subagents.
type AgentSpec struct {
	// Description tells a supervisor's model what this agent is good for.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Description string `json:"description,omitempty"`

	// Instructions are the system prompt.
	// +optional
	Instructions string `json:"instructions,omitempty"`

	// Model is the language model that the agent runs on.
	Model Model `json:"model"`

	// FallbackModels take over, in order, when the model keeps failing. Each is a whole model.
	// +kubebuilder:validation:MaxItems=4
	// +listType=atomic
	// +optional
	FallbackModels []Model `json:"fallbackModels,omitempty"`

	// hack/crds widens the rule of these items to take tool/name.

	// Tools names the Tools, in this namespace, that the model may call. tool/name offers one tool of an MCP server.
	// +kubebuilder:validation:MaxItems=128
	// +listType=set
	// +optional
	Tools []ObjectName `json:"tools,omitempty"`

	// Agents names the Agents, in this namespace, that the model may delegate to.
	// +kubebuilder:validation:MaxItems=64
	// +listType=set
	// +optional
	Agents []ObjectName `json:"agents,omitempty"`

	// EndUsers lets a browser call this agent with a token from your own OpenID Connect issuer.
	// +optional
	EndUsers *EndUsers `json:"endUsers,omitempty"`

	// MaxSteps bounds the model calls of one turn. Default: 20.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxSteps int32 `json:"maxSteps,omitempty"`

	// Memory says how much of a thread the model is shown, and how long threads are kept.
	// +optional
	Memory AgentMemory `json:"memory,omitzero"`

	// BackgroundTasks overrides the tools' own background settings for this agent.
	// +optional
	BackgroundTasks AgentBackgroundTasks `json:"backgroundTasks,omitzero"`

	// ObjectDelay is how long a run that the gateway or a trigger started, and each of its tasks, may go without
	// an object. One that lasts longer, suspends, fails or needs a pod gets its object then. Work that ends
	// sooner never reaches the API server, and so escapes quotas and admission rules. The manager's
	// --max-object-delay bounds it. Default: 0s, which gives every run and task its object from the start.
	// +optional
	ObjectDelay Duration `json:"objectDelay,omitempty"`

	// Budget bounds the tokens that the agent uses.
	// +optional
	Budget AgentBudget `json:"budget,omitzero"`

	// RecordRequests keeps each request to the model, with its reply, for as long as its run.
	// +optional
	RecordRequests bool `json:"recordRequests,omitempty"`

	// OutputProcessors names Go functions, registered in your own build of the
	// manager, that change or block the model's text before it is streamed or stored.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	OutputProcessors []string `json:"outputProcessors,omitempty"`

	// OnTurnFinished is told the reply of each turn, whether or not a stream is open.
	// +optional
	OnTurnFinished *Callback `json:"onTurnFinished,omitempty"`

	// OnRunFinished is told when a run reaches a final phase.
	// +optional
	OnRunFinished *Callback `json:"onRunFinished,omitempty"`
}

// AgentMemory says how much of a thread the model is shown, and how long threads are kept.
type AgentMemory struct {
	// LastMessages is the most messages of other runs that the model is shown. From 10 up, a full window
	// drops its older half at once, which suits prompt caches. A call is never split from its result.
	// Omitted: the window moves between 40 and 80 messages.
	// +kubebuilder:validation:Minimum=0
	// +optional
	LastMessages *int32 `json:"lastMessages,omitempty"`

	// Summarize has the model keep a running summary of the messages that leave the window.
	// +optional
	Summarize bool `json:"summarize,omitempty"`

	// MaxResultBytes is the most of one result that the model is shown at once. It gets the start and the end
	// of a larger one, and the tool read_result for the rest. Default: 262144.
	// +kubebuilder:validation:Minimum=1024
	// +optional
	MaxResultBytes int32 `json:"maxResultBytes,omitempty"`

	// TTL erases a thread that began with this agent, with its runs and tasks, once it has not changed for this
	// long. A thread with open work stays. Default: 0s, which keeps threads until they are deleted.
	// +optional
	TTL Duration `json:"ttl,omitempty"`
}

// AgentBackgroundTasks holds an agent's settings for background tasks.
type AgentBackgroundTasks struct {
	// Disabled runs every tool in the foreground, whatever else is set.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// AllTools runs every tool and subagent in the background, unless its entry in tools says otherwise.
	// +optional
	AllTools bool `json:"allTools,omitempty"`

	// Tools holds settings by the name of a tool or subagent, or by
	// tool/name for one tool of an MCP server. They win over the tool's own.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	Tools map[string]Execution `json:"tools,omitempty"`

	// TaskTools gives an agent that has background tools the tools task_status and cancel_task,
	// for the tasks of its own thread. Default: true.
	// +optional
	TaskTools *bool `json:"taskTools,omitempty"`

	// Concurrency limits how many of this agent's background tasks run at once.
	// It can lower the manager's limit for each agent, but not raise it.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`

	// WaitTimeout bounds this agent's work as a subagent, unless its supervisor sets a timeout.
	// +optional
	WaitTimeout Duration `json:"waitTimeout,omitempty"`

	// OnTaskComplete is told when one of this agent's tasks completes.
	// +optional
	OnTaskComplete *Callback `json:"onTaskComplete,omitempty"`

	// OnTaskFailed is told when one of this agent's tasks fails for good.
	// +optional
	OnTaskFailed *Callback `json:"onTaskFailed,omitempty"`

	// OnTaskSuspended is told each time one of this agent's tasks suspends.
	// +optional
	OnTaskSuspended *Callback `json:"onTaskSuspended,omitempty"`

	// OnTaskCancelled is told when one of this agent's tasks is cancelled.
	// +optional
	OnTaskCancelled *Callback `json:"onTaskCancelled,omitempty"`
}

// AgentStatus says whether an agent can run.
type AgentStatus struct {
	Readiness `json:",inline"`
}

// Agent is a model with instructions and tools. An AgentRun sets it to work.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=offstage
// +kubebuilder:printcolumn:name="Model",type=string,JSONPath=`.spec.model.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Agent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AgentSpec `json:"spec"`
	// +optional
	Status AgentStatus `json:"status,omitzero"`
}

// AgentList is a list of Agents.
// +kubebuilder:object:root=true
type AgentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Agent `json:"items"`
}
