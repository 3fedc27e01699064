package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// maxListedTasks bounds what a model is told when it names no task.
	maxListedTasks = 50
	// glimpseBytes bounds a task's latest output, and its arguments and question as a model is told them.
	glimpseBytes = 2 << 10
)

// taskReport is what a model is told of a task.
type taskReport struct {
	TaskID       string          `json:"taskId"`
	ToolName     string          `json:"toolName"`
	Args         json.RawMessage `json:"args,omitempty"`
	Status       string          `json:"status"`
	Reason       string          `json:"reason"`
	Age          string          `json:"age"`
	LatestOutput json.RawMessage `json:"latestOutput,omitempty"`
	Question     json.RawMessage `json:"question,omitempty"`
	Error        string          `json:"error,omitempty"`
}

// TaskStatus reports on a task of the run's thread or, with no name, on all that are open or have a new outcome.
func TaskStatus(name string) Builtin {
	return func(c *change, run *store.Run) (json.RawMessage, *event.Error, error) {
		calls, failure, err := c.tasksOfThread(run, name)
		if failure != nil || err != nil {
			return nil, failure, err
		}
		var status struct {
			Tasks   []taskReport `json:"tasks"`
			Omitted int          `json:"olderTasksOmitted,omitempty"`
		}
		status.Omitted = max(len(calls)-maxListedTasks, 0)
		status.Tasks, err = c.reportOn(calls[status.Omitted:])
		return jsonvalue.Encode(status), nil, err
	}
}

// CancelTask cancels a task of the run's thread. One that has ended stays as it is.
func CancelTask(name string) Builtin {
	return func(c *change, run *store.Run) (json.RawMessage, *event.Error, error) {
		calls, failure, err := c.tasksOfThread(run, name)
		if failure != nil || err != nil {
			return nil, failure, err
		}
		call := calls[0]
		if !call.Open() {
			return jsonvalue.Encode(fmt.Sprintf("Task %s had already ended as %s.", name, call.Status())), nil, nil
		}
		err = c.cancelCall(call, v1alpha1.ReasonCancelled, fmt.Sprintf("cancelled by agent %q", run.Agent))
		return jsonvalue.Encode(fmt.Sprintf("Task %s was %s.", name, call.Message)), nil, err
	}
}

// tasksOfThread returns the background task with a name or, for none, all that are live. A task of another thread
// fails just as one that does not exist.
func (c *change) tasksOfThread(run *store.Run, name string) ([]*store.Call, *event.Error, error) {
	reaches := func(call *store.Call) bool {
		return call.Mode == store.ModeBackground && call.Thread.ID == run.Thread.ID && (name == "" || call.Name == name)
	}
	if calls := c.LiveCalls(reaches); len(calls) > 0 || name == "" {
		return calls, nil, nil
	}
	call, err := c.StoredTask(run.Namespace, name)
	switch {
	case err == nil && reaches(call):
		return []*store.Call{call}, nil, nil
	case err == nil, errors.Is(err, store.ErrNotFound):
		message := fmt.Sprintf("This conversation has no background task %q.", name)
		return nil, &event.Error{Reason: v1alpha1.ReasonInvalidArguments, Message: message}, nil
	default:
		return nil, nil, err
	}
}

func (c *change) reportOn(calls []*store.Call) ([]taskReport, error) {
	outputs, err := c.LatestOutputs(calls...)
	reports := make([]taskReport, len(calls))
	for i, call := range calls {
		reports[i] = taskReport{
			TaskID: call.Name, ToolName: call.ToolName, Args: glimpse(call.Args), Status: call.Status(), Reason: call.Reason,
			Age: c.Now.Sub(call.CreatedAt).Round(time.Second).String(), LatestOutput: outputs[call.ID],
		}
		// An end user is shown this report, and whatever the model makes of it.
		if call.Suspended() && (call.Suspension.ForEndUser || !enduser.IsResource(call.Thread.Resource)) {
			reports[i].Question = glimpse(call.Suspension.Payload)
		}
		if call.Error != nil {
			reports[i].Error = jsonvalue.Shorten(call.Error.Message, glimpseBytes)
		}
	}
	return reports, err
}

// glimpse returns a short value as it is, and the start of a longer one as a string.
func glimpse(value payload.Value) json.RawMessage {
	switch {
	case value.Preview != nil:
		return jsonvalue.Encode(value.Preview.Start + "…")
	case len(value.JSON) > glimpseBytes:
		return jsonvalue.Encode(jsonvalue.Shorten(jsonvalue.Text(value.JSON), glimpseBytes))
	default:
		return value.JSON
	}
}

// noteLatestOutput keeps the last of a task's outputs that says something by itself. Of a subagent's stream, that
// is the text of a step or the call of a tool.
func (c *change) noteLatestOutput(call *store.Call, outputs []event.Event) {
	for _, output := range slices.Backward(outputs) {
		switch inner := output.Inner; {
		case inner == nil:
			c.SetLatestOutput(call, glimpse(output.Value))
		case inner.Type == event.CallMade:
			c.SetLatestOutput(call, jsonvalue.Encode("calling "+inner.Call.Tool))
		case inner.Type == event.StepFinished && inner.Value.Size() > len(`""`):
			c.SetLatestOutput(call, glimpse(inner.Value))
		default:
			continue
		}
		return
	}
}
