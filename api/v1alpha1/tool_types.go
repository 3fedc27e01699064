package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ToolSpec says what a tool takes, where it runs, and whether it runs in the background.
// +kubebuilder:validation:XValidation:rule="[has(self.http), has(self.pod), has(self.mcp), has(self.__function__)].filter(x, x).size() == 1",message="set exactly one of http, pod, mcp and function"
// +kubebuilder:validation:XValidation:rule="!has(self.mcp) || !(has(self.inputSchema) || has(self.outputSchema))",message="an MCP server supplies its own schemas: remove inputSchema and outputSchema"
// +kubebuilder:validation:XValidation:rule="!has(self.mcp) || !has(self.toolName)",message="an MCP server names its own tools: remove toolName"
type ToolSpec struct {
	// ToolName is what the model calls the tool. Agents and tasks still use the object's name. Default: that name.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[a-zA-Z_][-a-zA-Z0-9_]*$')`,message="must be letters, digits, '_' and '-', and start with a letter or '_', such as get_order"
	// +optional
	ToolName string `json:"toolName,omitempty"`

	// Description tells the model what the tool does and when to use it.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Description string `json:"description,omitempty"`

	// InputSchema is the JSON Schema of the arguments, which are an object.
	// Arguments that break it never reach the tool. The property _background is reserved. Omitted: any object.
	// +kubebuilder:validation:Type=object
	// +optional
	InputSchema *apiextensionsv1.JSON `json:"inputSchema,omitempty"`

	// OutputSchema is the JSON Schema of the result. A result that breaks it fails the call, with no retry.
	// +kubebuilder:validation:Type=object
	// +optional
	OutputSchema *apiextensionsv1.JSON `json:"outputSchema,omitempty"`

	// Idempotent says that the tool is safe to run again when an attempt was
	// interrupted and its effect is unknown.
	// +optional
	Idempotent bool `json:"idempotent,omitempty"`

	// RequireApproval suspends each call before the tool runs, until someone approves or denies it.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`

	// RequireApprovalWhen asks for approval only of the calls that match. It is CEL over args, context and tool.
	// An error means that approval is needed.
	// +optional
	RequireApprovalWhen Expression `json:"requireApprovalWhen,omitempty"`

	// AnsweredBy says who sees and answers the tool's questions and approvals: Staff, or with EndUser the
	// conversation's end user too. Default: Staff.
	// +optional
	AnsweredBy Answerer `json:"answeredBy,omitempty"`

	// HTTP runs the tool as a POST to a URL.
	// +optional
	HTTP *HTTPTool `json:"http,omitempty"`

	// Pod runs each attempt as a pod.
	// +optional
	Pod *PodTool `json:"pod,omitempty"`

	// MCP offers the tools of a Model Context Protocol server.
	// +optional
	MCP *MCPTool `json:"mcp,omitempty"`

	// Function runs a Go function registered in your own build of the manager.
	// +optional
	Function *FunctionRef `json:"function,omitempty"`

	// Background opts the tool in to running as a background task, and sets its limits.
	// +optional
	Background *ToolBackground `json:"background,omitempty"`
}

// HTTPTool is an endpoint that takes the arguments as a JSON body.
type HTTPTool struct {
	// URL to POST to.
	URL URL `json:"url"`

	// Headers to add to each request.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// CABundleRef holds PEM certificates of authorities to trust for this tool, besides the system's.
	// +optional
	CABundleRef *ConfigMapKeyRef `json:"caBundleRef,omitempty"`

	// Job describes a service whose jobs do not start with 202 and Location, or turns jobs off.
	// +optional
	Job *HTTPJob `json:"job,omitempty"`
}

// MCPTool is a Model Context Protocol server that speaks Streamable HTTP.
type MCPTool struct {
	// URL of the server's endpoint.
	URL URL `json:"url"`

	// Headers to add to each request.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// Include names the server's tools to offer. Omitted: all of them.
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	Include []string `json:"include,omitempty"`

	// Session says which calls share a session, and so the state that the server
	// keeps in it: those of one Thread, or none, with Call. Omitted: Thread.
	// +optional
	Session MCPSession `json:"session,omitempty"`

	// CABundleRef holds PEM certificates of authorities to trust for this server, besides the system's.
	// +optional
	CABundleRef *ConfigMapKeyRef `json:"caBundleRef,omitempty"`
}

// MCPSession is what a session with an MCP server lasts for.
// +kubebuilder:validation:Enum=Thread;Call
type MCPSession string

// What a session may last for.
const (
	MCPSessionThread MCPSession = "Thread"
	MCPSessionCall   MCPSession = "Call"
)

// Execution decides where a call runs and how long and how often it may try.
type Execution struct {
	// Enabled runs calls as background tasks. Omitted: the next layer decides,
	// in the order of the agent's entry, allTools, the tool, and foreground.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Timeout bounds each attempt, in the foreground too. Time spent queued or
	// suspended does not count. 0s means no limit.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// MaxRetries is the number of further attempts after a failure, in the foreground too.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`

	// SuspendTimeout fails a task whose suspension nobody answers in this time. Omitted: it waits for ever.
	// +optional
	SuspendTimeout Duration `json:"suspendTimeout,omitempty"`
}

// ToolBackground holds a tool's own settings for background tasks.
type ToolBackground struct {
	Execution `json:",inline"`

	// Concurrency limits how many of this tool's background tasks run at once, across all agents.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`

	// OnComplete is told when a task of this tool completes.
	// +optional
	OnComplete *Callback `json:"onComplete,omitempty"`

	// OnFailed is told when a task of this tool fails for good.
	// +optional
	OnFailed *Callback `json:"onFailed,omitempty"`

	// OnSuspended is told each time a task of this tool suspends.
	// +optional
	OnSuspended *Callback `json:"onSuspended,omitempty"`

	// OnCancelled is told when a task of this tool is cancelled.
	// +optional
	OnCancelled *Callback `json:"onCancelled,omitempty"`
}

// Callbacks returns every callback, with nil for those that are not set.
func (b *ToolBackground) Callbacks() []*Callback {
	return []*Callback{b.OnComplete, b.OnFailed, b.OnSuspended, b.OnCancelled}
}

// ToolDefinition describes a tool that an MCP server or a Go function offers.
type ToolDefinition struct {
	// Name of the tool on its MCP server, or of the Go function.
	Name string `json:"name"`

	// Description that the model is given.
	// +optional
	Description string `json:"description,omitempty"`

	// InputSchema is the JSON Schema of the arguments.
	// +optional
	InputSchema *apiextensionsv1.JSON `json:"inputSchema,omitempty"`

	// OutputSchema is the JSON Schema of the result.
	// +optional
	OutputSchema *apiextensionsv1.JSON `json:"outputSchema,omitempty"`
}

// Readiness says whether an Agent or Tool can be used.
type Readiness struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready. When it is false, its message says what is missing or wrong.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ToolStatus is what the manager found out about a tool.
type ToolStatus struct {
	Readiness `json:",inline"`

	// Runner is http, pod, mcp or function.
	// +optional
	Runner RunnerKind `json:"runner,omitempty"`

	// Tools lists what the MCP server or Go function offers.
	// +listType=atomic
	// +optional
	Tools []ToolDefinition `json:"tools,omitempty"`

	// SkippedTools lists the MCP server's tools that cannot be offered.
	// +listType=atomic
	// +optional
	SkippedTools []SkippedTool `json:"skippedTools,omitempty"`

	// Warnings names the keywords of the Tool's schemas that seem misspelt. They have no effect.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// SkippedTool is a tool of an MCP server that is left out.
type SkippedTool struct {
	// Name of the tool on its server.
	Name string `json:"name"`

	// Message says what is wrong with it.
	Message string `json:"message"`
}

// RunnerKind is a way to run a tool.
type RunnerKind string

// The ways to run a tool.
const (
	RunnerHTTP     RunnerKind = "http"
	RunnerPod      RunnerKind = "pod"
	RunnerMCP      RunnerKind = "mcp"
	RunnerFunction RunnerKind = "function"
)

// Runner returns the way that the tool runs.
func (s *ToolSpec) Runner() RunnerKind {
	switch {
	case s.Pod != nil:
		return RunnerPod
	case s.MCP != nil:
		return RunnerMCP
	case s.Function != nil:
		return RunnerFunction
	default:
		return RunnerHTTP
	}
}

// Headers returns the headers of an HTTP or MCP tool.
func (s *ToolSpec) Headers() []Header {
	switch {
	case s.HTTP != nil:
		return s.HTTP.Headers
	case s.MCP != nil:
		return s.MCP.Headers
	default:
		return nil
	}
}

// CABundleRef returns the bundle of an HTTP or MCP tool, if it has one.
func (s *ToolSpec) CABundleRef() *ConfigMapKeyRef {
	switch {
	case s.HTTP != nil:
		return s.HTTP.CABundleRef
	case s.MCP != nil:
		return s.MCP.CABundleRef
	default:
		return nil
	}
}

// Tool is something that agents can call, in the foreground or as a background task.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=offstage
// +kubebuilder:printcolumn:name="Runner",type=string,JSONPath=`.status.runner`
// +kubebuilder:printcolumn:name="Background",type=boolean,JSONPath=`.spec.background.enabled`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[-a-z0-9.]*$')",message="name the Tool in lowercase with hyphens, such as get-order, and set spec.toolName if the model should see another name, such as get_order"
type Tool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ToolSpec `json:"spec"`
	// +optional
	Status ToolStatus `json:"status,omitzero"`
}

// ToolList is a list of Tools.
// +kubebuilder:object:root=true
type ToolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tool `json:"items"`
}
