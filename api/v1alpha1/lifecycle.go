package v1alpha1

// Phase sums up where a run or task is in its life. Each phase is also a condition.
// +kubebuilder:validation:Enum=Pending;Running;Suspended;Completed;Failed;Cancelled
type Phase string

// The phases of runs and tasks. The last three are final.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSuspended Phase = "Suspended"
	PhaseCompleted Phase = "Completed"
	PhaseFailed    Phase = "Failed"
	PhaseCancelled Phase = "Cancelled"
)

// Final reports whether the phase can never change again.
func (p Phase) Final() bool {
	return p == PhaseCompleted || p == PhaseFailed || p == PhaseCancelled
}

// Condition types besides the phases.
const (
	// ConditionReady is true on an Agent or Tool that can be used, and on a run or task that has completed.
	ConditionReady = "Ready"
	// ConditionReconciling is true on a run or task that has yet to end.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true on a run or task that has failed or was cancelled.
	ConditionStalled = "Stalled"
	// ConditionFinished is true on a run or task in any final phase.
	ConditionFinished = "Finished"
)

// Annotations that users set.
const (
	// AnnotationCancel cancels a run or task when it is "true".
	AnnotationCancel = "offstage.dev/cancel"
	// AnnotationResume answers a task's first suspension. With ".N" appended it answers suspension N.
	AnnotationResume = "offstage.dev/resume"
	// AnnotationTraceparent puts a new run or task into the trace that its W3C traceparent names.
	AnnotationTraceparent = "offstage.dev/traceparent"
)

// AnnotationChat is on an AgentRun that the gateway created for a chat. It holds the client's ids of its messages.
const AnnotationChat = "offstage.dev/chat"

// AnnotationRecord marks an AgentRun that Offstage created after its run had begun. It holds the id of the record.
const AnnotationRecord = "offstage.dev/record"

// Labels on the objects that Offstage creates.
const (
	// LabelCreatedBy marks an object that Offstage created, and so cleans up.
	LabelCreatedBy = "offstage.dev/created-by"
	LabelAgent     = "offstage.dev/agent"
	LabelRun       = "offstage.dev/run"
	LabelTool      = "offstage.dev/tool"
)

// Values of LabelCreatedBy.
const (
	CreatedByGateway      = "gateway"
	CreatedByRun          = "run"
	CreatedBySubagentCall = "subagent-call"
)

// Reasons why an Agent or Tool is or is not ready. A run or task that needs it gives the same reason.
const (
	ReasonReady                 = "Ready"
	ReasonAgentNotFound         = "AgentNotFound"
	ReasonToolNotFound          = "ToolNotFound"
	ReasonToolNotReady          = "ToolNotReady"
	ReasonSecretNotFound        = "SecretNotFound"
	ReasonConfigMapNotFound     = "ConfigMapNotFound"
	ReasonInvalidSchema         = "InvalidSchema"
	ReasonInvalidSpec           = "InvalidSpec"
	ReasonFunctionNotRegistered = "FunctionNotRegistered"
	ReasonSubagentCycle         = "SubagentCycle"
	ReasonSubagentsTooDeep      = "SubagentsTooDeep"
)

// Reasons shared by runs and tasks.
const (
	ReasonAccepted  = "Accepted"
	ReasonSucceeded = "Succeeded"
	ReasonTimedOut  = "TimedOut"
	ReasonCancelled = "CancelRequested"
	ReasonDeleted   = "Deleted"
	// ReasonRecordLost means that the object is further along than the database knows.
	ReasonRecordLost = "RecordLost"
)

// Reasons of tasks.
const (
	ReasonWaitingForSlot   = "WaitingForSlot"
	ReasonNoFreeSlot       = "NoFreeSlot"
	ReasonUnknownTool      = "UnknownTool"
	ReasonBackingOff       = "BackingOff"
	ReasonAttemptStarted   = "AttemptStarted"
	ReasonFollowingJob     = "FollowingJob"
	ReasonPollFailed       = "PollFailed"
	ReasonStoppingJob      = "StoppingJob"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonAwaitingResume   = "AwaitingResume"
	ReasonResumed          = "Resumed"
	ReasonToolError        = "ToolError"
	ReasonInvalidArguments = "InvalidArguments"
	ReasonInvalidResult    = "InvalidResult"
	ReasonResultTooLarge   = "ResultTooLarge"
	ReasonInterrupted      = "Interrupted"
	ReasonDenied           = "Denied"
	ReasonSuspendTimedOut  = "SuspendTimedOut"
	ReasonSubagentFailed   = "SubagentFailed"
	ReasonObjectRefused    = "ObjectRefused"
)

// Reasons why a trigger started no run, besides those that a run could fail for.
const (
	ReasonEarlierRunOpen   = "EarlierRunOpen"
	ReasonMissedDeadline   = "MissedDeadline"
	ReasonTriggerSuspended = "TriggerSuspended"
	ReasonExpressionFailed = "ExpressionFailed"
	// ReasonReplaced is that of a run which its trigger cancelled, to start a newer one.
	ReasonReplaced = "Replaced"
)

// Reasons of runs.
const (
	ReasonWaitingForThread = "WaitingForThread"
	ReasonInTurn           = "InTurn"
	ReasonWaitingForTasks  = "WaitingForTasks"
	ReasonWaitingForModel  = "WaitingForModel"
	ReasonBudgetExhausted  = "BudgetExhausted"
	ReasonTasksSuspended   = "TasksSuspended"
	ReasonContinued        = "Continued"
	ReasonMaxStepsReached  = "MaxStepsReached"
	ReasonMaxTurnsReached  = "MaxTurnsReached"
	ReasonOutputTruncated  = "OutputTruncated"
	ReasonOutputBlocked    = "OutputBlocked"
	ReasonInvalidOutput    = "InvalidOutput"
	ReasonEmptyReply       = "EmptyReply"
	ReasonModelError       = "ModelError"
	ReasonTaskFailed       = "TaskFailed"
	ReasonThreadConflict   = "ThreadConflict"
	ReasonRunIDTaken       = "RunIDTaken"
)
