// Package event defines what the log says of runs and tasks. It knows no client's format: each protocol has an
// encoder that turns an event into frames.
package event

import (
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/payload"
)

// Type says what happened, and so which fields of an Event are set.
type Type string

// Events of a run. Each has Run, and the fields that are named here.
const (
	TurnStarted      Type = "TurnStarted"      // Agent, Message, At, Value (its new messages, if they are small)
	StepStarted      Type = "StepStarted"      // Message, Model, At
	TextStarted      Type = "TextStarted"      // Block
	TextDelta        Type = "TextDelta"        // Block, Text
	TextEnded        Type = "TextEnded"        // Block
	ReasoningStarted Type = "ReasoningStarted" // Block
	ReasoningDelta   Type = "ReasoningDelta"   // Block, Text
	ReasoningEnded   Type = "ReasoningEnded"   // Block
	ArgsStarted      Type = "ArgsStarted"      // Call
	ArgsDelta        Type = "ArgsDelta"        // Call, Text
	ArgsEnded        Type = "ArgsEnded"        // Call
	CallMade         Type = "CallMade"         // Call with Args
	CallOutput       Type = "CallOutput"       // Call, and Value or Inner
	CallSucceeded    Type = "CallSucceeded"    // Call with Args, Value (the result)
	CallFailed       Type = "CallFailed"       // Call with Args, Error
	CallSuspended    Type = "CallSuspended"    // Call with Args, Value (the question)
	ResultShortened  Type = "ResultShortened"  // Shortened
	TaskCreated      Type = "TaskCreated"      // Namespace, Agent, Call
	StepFinished     Type = "StepFinished"     // Message, Finish, Value (the text), At
	TasksOpen        Type = "TasksOpen"        // Tasks, ElapsedMs
	TurnFinished     Type = "TurnFinished"     // Message, Finish, Value (the text), At
	ObjectProduced   Type = "ObjectProduced"   // Value
	RunFailed        Type = "RunFailed"        // Error
	RunCancelled     Type = "RunCancelled"     // Text
	StepRetracted    Type = "StepRetracted"    // Text, At
	ModelAwaited     Type = "ModelAwaited"     // Error
	AnswerDiscarded  Type = "AnswerDiscarded"  // Nothing more: another run regenerates the answer
)

// Events of a task. Each has Namespace, Agent, Run and Call, and the fields that are named here.
const (
	TaskRunning   Type = "TaskRunning"   // Call with Args, At
	TaskResumed   Type = "TaskResumed"   // Call with Args, At
	TaskOutput    Type = "TaskOutput"    // Attempt, and Value or Inner
	TaskSuspended Type = "TaskSuspended" // Call with Args, Suspension, Value (the question), At
	TaskCompleted Type = "TaskCompleted" // Value (the result), At
	TaskFailed    Type = "TaskFailed"    // Error, At
	TaskCancelled Type = "TaskCancelled" // At
)

// Events that are meant for one reader. Each has Text.
const (
	// IdleTimeout ends a reader's stream although the run goes on.
	IdleTimeout Type = "IdleTimeout"
	// Resync says that the reader cannot be given all that followed its cursor.
	Resync Type = "Resync"
)

// Event is one entry of the log. Its JSON is the stored format.
type Event struct {
	Type      Type   `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	Agent     string `json:"agent,omitempty"`
	// Run is the id by which clients know the run.
	Run string `json:"run,omitempty"`
	// Message is the id of the turn's answer.
	Message string `json:"message,omitempty"`
	// Model is provider/name.
	Model string `json:"model,omitempty"`
	// Block tells the blocks of text or reasoning in a step apart.
	Block string `json:"block,omitempty"`
	Text  string `json:"text,omitempty"`
	// At is in Unix milliseconds.
	At int64 `json:"at,omitempty"`

	Call  *Call         `json:"call,omitempty"`
	Value payload.Value `json:"value,omitzero"`
	// Inner is an event of a subagent's run, which is the output of the call that it works for.
	Inner      *Event  `json:"inner,omitempty"`
	Error      *Error  `json:"error,omitempty"`
	Suspension int32   `json:"suspension,omitempty"`
	Attempt    int32   `json:"attempt,omitempty"`
	Finish     *Finish `json:"finish,omitempty"`

	// ForEndUser says that the end user may see and answer the question of a suspension.
	ForEndUser bool `json:"forEndUser,omitempty"`

	Shortened *v1alpha1.ShortenedResult `json:"shortened,omitempty"`

	// Tasks names the run's open tasks, and ElapsedMs is the run's age.
	Tasks     []string `json:"tasks,omitempty"`
	ElapsedMs int64    `json:"elapsedMs,omitempty"`
}

// Call is a model's call of a tool.
type Call struct {
	// ID is the model's own, and Tool the name that the model knows.
	ID   string        `json:"id,omitempty"`
	Tool string        `json:"tool,omitempty"`
	Args payload.Value `json:"args,omitzero"`
	// Task names the task that carries the call out, if there is one.
	Task string `json:"task,omitempty"`
	// Status is that task's, such as pending or timed_out. CallSucceeded, CallFailed and CallSuspended have it.
	Status string `json:"status,omitempty"`
}

// Error is why a call, a task or a run failed.
type Error struct {
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// StatusCode is the model provider's, if it refused.
	StatusCode int `json:"statusCode,omitempty"`
}

// Some of the reasons for which a step or a turn finishes. The others are the model's.
const (
	FinishLength        = "length"
	FinishContentFilter = "content-filter"
	FinishError         = "error"
	FinishAbort         = "abort"
)

// Finish is how a step or a turn ended.
type Finish struct {
	Reason string         `json:"reason"`
	Usage  v1alpha1.Usage `json:"usage,omitzero"`
	// Calls are those that the step made, with their Args.
	Calls []Call `json:"calls,omitempty"`
	// Continues says that the turn has a further step, and TasksOpen that the run has open background tasks.
	Continues bool `json:"continues,omitempty"`
	TasksOpen bool `json:"tasksOpen,omitempty"`
}

// WithValues returns a copy of the event in which each value has been passed through replace.
func (e Event) WithValues(replace func(payload.Value) payload.Value) Event {
	e.Value = replace(e.Value)
	if e.Call != nil {
		e.Call = new(*e.Call)
		e.Call.Args = replace(e.Call.Args)
	}
	if e.Inner != nil {
		e.Inner = new(e.Inner.WithValues(replace))
	}
	if e.Finish != nil && len(e.Finish.Calls) > 0 {
		finish := *e.Finish
		finish.Calls = make([]Call, len(e.Finish.Calls))
		for i, call := range e.Finish.Calls {
			call.Args = replace(call.Args)
			finish.Calls[i] = call
		}
		e.Finish = &finish
	}
	return e
}

// HasLargeValue reports whether any of the event's values is too large to be held in place.
func (e *Event) HasLargeValue() bool {
	large := func(value payload.Value) bool { return value.Size() > payload.InlineBytes }
	if large(e.Value) || e.Call != nil && large(e.Call.Args) {
		return true
	}
	if e.Finish != nil && slices.ContainsFunc(e.Finish.Calls, func(call Call) bool { return large(call.Args) }) {
		return true
	}
	return e.Inner != nil && e.Inner.HasLargeValue()
}
