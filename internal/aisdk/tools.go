package aisdk

import (
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/internal/jsonwriter"
	"github.com/offstage-dev/offstage/internal/payload"
)

// The statuses in a tool part's toolMetadata.
const (
	statusPending   = "pending"
	statusRunning   = "running"
	statusSuspended = "suspended"
	statusCompleted = "completed"
	statusFailed    = "failed"
	statusCancelled = "cancelled"
)

const cancelledText = "The task was cancelled."

// Question is what a suspended task waits for.
type Question struct {
	Number   int32
	Approval bool
	// Answerable says that the client's user may answer. Payload is set only then.
	Answerable bool
	Payload    payload.Value
}

func (q *Question) asksApproval() bool { return q != nil && q.Approval && q.Answerable }

// writeMetadata names the task behind a tool part, if it has one.
func writeMetadata(w *jsonwriter.Writer, task, status string, question *Question) {
	if task == "" {
		return
	}
	w.Key("toolMetadata").Open().Text("taskId", task).Text("status", status)
	if question != nil && question.Answerable {
		w.Number("suspension", int64(question.Number)).Value("question", question.Payload.Embed())
	}
	w.Close()
}

func approvalID(task string, suspension int32) string {
	return task + "/" + strconv.Itoa(int(suspension))
}

// ParseApprovalID returns the task and the suspension that the id of an approval stands for.
func ParseApprovalID(id string) (task string, suspension int32, ok bool) {
	task, digits, _ := strings.Cut(id, "/")
	number, err := strconv.ParseInt(digits, 10, 32)
	return task, int32(number), err == nil && number > 0 && id == approvalID(task, int32(number)) && task != ""
}

// callIDs holds the ids of a message's tool parts. Some providers use the same ids in every step.
type callIDs map[string]bool

func (used *callIDs) unique(id string) string {
	if *used == nil {
		*used = callIDs{}
	}
	for (*used)[id] {
		id += "-" + strconv.Itoa(len(*used))
	}
	(*used)[id] = true
	return id
}
