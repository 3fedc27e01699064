package wire

import "encoding/json"

// FrameType says what a frame of a watch tells, and so which shape it has.
type FrameType string

// The types.
const (
	FrameReady  FrameType = "ready"
	FrameResync FrameType = "resync"
	FrameError  FrameType = "error"
	FrameObject FrameType = "object"
	FrameRun    FrameType = "run"
	FrameTask   FrameType = "task"
	FrameText   FrameType = "text"
	FrameOutput FrameType = "output"
)

// NoticeFrame tells of the watch itself: that it is ready, has missed changes, or ends.
type NoticeFrame struct {
	Type        FrameType `json:"type"`
	HeartbeatMs int64     `json:"heartbeatMs,omitempty"`
	Status      int       `json:"status,omitempty"`
	Message     string    `json:"message,omitempty"`
}

// ObjectChange says what became of an object.
type ObjectChange string

// The changes.
const (
	ObjectAdded    ObjectChange = "added"
	ObjectModified ObjectChange = "modified"
	ObjectDeleted  ObjectChange = "deleted"
)

// ObjectFrame holds a Kubernetes object as it is after a change.
type ObjectFrame struct {
	Type   FrameType       `json:"type"`
	Change ObjectChange    `json:"change"`
	Kind   string          `json:"kind"`
	Object json.RawMessage `json:"object"`
}

// RecordFrame holds a run or a task as it is after a change.
type RecordFrame struct {
	Type FrameType `json:"type"`
	Run  *Run      `json:"run,omitempty"`
	Task *Task     `json:"task,omitempty"`
	// Deleted says that lists no longer have the record, or soon will not.
	Deleted bool `json:"deleted,omitempty"`
}

// TextFrame holds the text that a model is writing. Blocks replace those of the step from the index From on.
type TextFrame struct {
	Type      FrameType      `json:"type"`
	RunID     string         `json:"runId"`
	StepID    int64          `json:"stepId"`
	StartedAt Time           `json:"startedAt"`
	From      int            `json:"from"`
	Blocks    []MarkdownNode `json:"blocks"`
}

// OutputFrame holds a piece of a call's output.
type OutputFrame struct {
	Type       FrameType `json:"type"`
	RunID      string    `json:"runId"`
	ToolCallID string    `json:"toolCallId"`
	// TaskID is empty for the output that a waiting step is shown.
	TaskID string `json:"taskId,omitempty"`
	Output
}
