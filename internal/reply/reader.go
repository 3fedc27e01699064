package reply

import (
	"cmp"
	"fmt"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/service"
)

// pendingBytes is how much text is gathered from events that have already come, before it is passed on.
const pendingBytes = 256 << 10

// Listener takes a reply as it comes. An error ends the reply.
type Listener interface {
	// Text adds to the open paragraph, or opens one. It is never empty.
	Text(text string) error
	// End adds the rest, which may be empty, and closes the paragraph. Stored is all of its text as a JSON string,
	// or zero.
	End(rest string, stored payload.Value) error
	// Retract voids the open paragraph.
	Retract() error
	// Progress says in a sentence what a task has done.
	Progress(sentence string) error
	// Wait tells, between paragraphs, of a task that waits while the run goes on.
	Wait(Wait) error
	// Flush is called when all that has happened has been told, and before each wait. Silent says that there has
	// been nothing to tell for so long that the connection needs a heartbeat.
	Flush(silent bool) error
}

// reader turns a run's events into the calls of a Listener.
//
// Invariant: the listener's closed paragraphs are the texts of the steps that were kept, and its open paragraph
// followed by pending is the text of the step under way. Text leaves pending before each wait, so none is held
// back, while a step that was retracted before the reader came to it is never heard of.
type reader struct {
	to Listener
	// waiting returns the tasks that are suspended now.
	waiting func() ([]service.Waiting, error)

	cursor  int64
	pending []byte
	// open says that the listener has an open paragraph.
	open           bool
	inTurn, silent bool
	// asked holds the latest question of each task that may still be suspended.
	asked  map[string]*question
	result Result
}

type question struct {
	Wait
	told bool
}

var progressWords = map[event.Type]string{
	event.TaskRunning: "is running", event.TaskResumed: "is running again", event.TaskCompleted: "has completed",
	event.TaskFailed: "has failed", event.TaskCancelled: "was cancelled",
}

func (*reader) Begin()          {}
func (r *reader) Mark(id int64) { r.cursor = max(r.cursor, id) }
func (r *reader) Heartbeat()    { r.silent = true }

func (r *reader) Event(id int64, e *event.Event) error {
	r.Mark(id)
	switch e.Type {
	case event.TextDelta:
		if r.pending = append(r.pending, e.Text...); len(r.pending) >= pendingBytes {
			return r.passText()
		}
	case event.StepFinished:
		r.result.Usage.Add(e.Finish.Usage)
		return r.endParagraph(e.Value)
	case event.StepRetracted:
		return r.retract()
	case event.TurnStarted:
		// A turn after a failure is that of a stand-in, which answers in the failed run's place.
		r.inTurn, r.result.Failure, r.result.Cancelled = true, nil, false
	case event.TurnFinished:
		r.inTurn = false
		if r.result.Failure == nil && cuts[e.Finish.Reason] != "" {
			r.result.Cut = e.Finish.Reason
		}
		return r.endParagraph(payload.Value{})
	case event.ObjectProduced:
		r.result.Object = e.Value
	case event.RunFailed:
		r.result.Failure = cmp.Or(e.Error, &event.Error{})
	case event.RunCancelled:
		r.result.Failure, r.result.Cancelled = &event.Error{Message: e.Text}, true
	case event.CallSuspended, event.TaskSuspended:
		r.ask(e)
	case event.TaskRunning, event.TaskResumed, event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		return r.to.Progress(fmt.Sprintf("Task %s (%s) %s.", e.Call.Task, e.Call.Tool, progressWords[e.Type]))
	case event.Resync:
		return service.Errorf(service.Gone, "the run was deleted before its reply was whole")
	}
	return nil
}

func (r *reader) take() string {
	text := string(r.pending)
	r.pending = nil
	return text
}

func (r *reader) passText() error {
	if len(r.pending) == 0 {
		return nil
	}
	r.open = true
	return r.to.Text(r.take())
}

func (r *reader) endParagraph(stored payload.Value) error {
	if !r.open && len(r.pending) == 0 {
		return nil
	}
	r.open = false
	return r.to.End(r.take(), stored)
}

func (r *reader) retract() error {
	r.pending = nil
	if !r.open {
		return nil
	}
	r.open = false
	return r.to.Retract()
}

func (r *reader) ask(e *event.Event) {
	if r.asked == nil {
		r.asked = map[string]*question{}
	}
	r.asked[e.Call.Task] = &question{Wait: Wait{Task: e.Call.Task, Tool: e.Call.Tool, Question: e.Value}}
}

func (r *reader) Flush() error {
	if err := r.passText(); err != nil {
		return err
	}
	if !r.inTurn {
		if err := r.tellWaits(); err != nil {
			return err
		}
	}
	silent := r.silent
	r.silent = false
	return r.to.Flush(silent)
}

// tellWaits tells of each question once, unless it has been answered already.
func (r *reader) tellWaits() error {
	news := false
	for _, asked := range r.asked {
		news = news || !asked.told
	}
	if !news {
		return nil
	}
	waits, err := r.waits()
	for _, wait := range waits {
		if err == nil && !r.asked[wait.Task].told {
			err = r.to.Wait(wait)
		}
	}
	for _, asked := range r.asked {
		asked.told = true
	}
	return err
}

// waits returns the stream's questions that are open now. The stream alone cannot tell, since the news of an answer
// goes to whichever run follows the task by then.
func (r *reader) waits() ([]Wait, error) {
	waiting, err := r.waiting()
	var waits []Wait
	for _, task := range waiting {
		if asked := r.asked[task.Task]; asked != nil {
			asked.Approval = task.Approval
			waits = append(waits, asked.Wait)
		}
	}
	return waits, err
}
