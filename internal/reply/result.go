package reply

import (
	"fmt"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// questionBytes is how much of a question is put into words.
const questionBytes = 2 << 10

// Result is how a reply has ended.
type Result struct {
	// Failure is set if the run failed, or with Cancelled if it was cancelled.
	Failure   *event.Error
	Cancelled bool
	// Waits are the tasks that the run cannot go on without.
	Waits []Wait
	// Cut is the finish reason of a turn that stopped before its answer was whole.
	Cut string
	// Continued says that a later run has taken over the tasks. Only a reply that is followed alone has it.
	Continued bool
	// Object is the answer that fits the run's output schema.
	Object payload.Value
	Usage  v1alpha1.Usage
}

// cuts says why a turn stops early, by its finish reason.
var cuts = map[string]string{
	event.FinishLength:        "it reached the model's output limit",
	event.FinishContentFilter: "the provider's content filter blocked it",
	event.FinishAbort:         "a newer message interrupted it",
	"tool-calls":              "it reached the agent's limit on steps",
}

// Remarks puts into words all that keeps the text from being the whole answer. It is empty if nothing does.
func (r *Result) Remarks() string {
	switch {
	case r.Cancelled:
		return "The run was cancelled: " + r.Failure.Message
	case r.Failure != nil:
		return fmt.Sprintf("The run failed (%s): %s", r.Failure.Reason, r.Failure.Message)
	}
	var remarks []string
	if r.Cut != "" {
		remarks = append(remarks, "The answer stopped early: "+cuts[r.Cut]+".")
	}
	if r.Continued {
		remarks = append(remarks, "A later message has taken over the background tasks, and will get their outcomes.")
	}
	for _, wait := range r.Waits {
		remarks = append(remarks, wait.String())
	}
	return strings.Join(remarks, "\n")
}

// Wait is a task that waits for an approval or an answer.
type Wait struct {
	Task, Tool string
	Approval   bool
	// Question is zero if it is not for this caller.
	Question payload.Value
}

// String says in a sentence what the task waits for.
func (w Wait) String() string {
	subject := fmt.Sprintf("Task %s (%s) is waiting for", w.Task, w.Tool)
	if w.Approval {
		return subject + " approval."
	}
	if w.Question.IsZero() {
		return subject + " an answer."
	}
	question := jsonvalue.Text(w.Question.JSON)
	if w.Question.Preview != nil {
		question = w.Question.Preview.Start + "…"
	}
	return subject + " an answer: " + jsonvalue.Shorten(question, questionBytes)
}
