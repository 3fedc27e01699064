package service

import (
	"slices"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// chatMessage is what a reader knows of the message that one run says.
type chatMessage struct {
	run *store.Run
	// cursor is the place on the run's stream up to which the message has been shown.
	cursor int64
	// stepStart is the id at which the latest step began, and retracted holds the ids of the steps that were void.
	stepStart int64
	retracted []idRange
	inTurn    bool
	failed    bool
	// behind says that a task has progress which waits for another message's turn to end.
	behind bool
	// tasks are those that the message's calls stand for, by name.
	tasks map[string]*chatTask
}

type idRange struct{ first, last int64 }

// chatTask is what a message shows of a task.
type chatTask struct {
	// latest is the event that tells its state, if there has been one.
	latest *event.Event
	// question is what has been shown of its open suspension, if anything.
	question *Question
}

func (t *chatTask) ended() bool {
	if t.latest == nil {
		return false
	}
	kind := t.latest.Type
	return kind == event.TaskCompleted || kind == event.TaskFailed || kind == event.TaskCancelled
}

// newsIn returns the event for the state in a task's record, or nil if the message shows that state already.
func (t *chatTask) newsIn(call *store.Call) *event.Event {
	kind := ledger.StateEvent(call)
	if kind == "" {
		return nil
	}
	e := ledger.TaskEvent(kind, call)
	if !t.differs(&e) {
		return nil
	}
	return &e
}

// differs reports whether an event that was made from the task's record tells anything new.
func (t *chatTask) differs(e *event.Event) bool {
	switch {
	case t.latest == nil:
		return true
	case e.Type == event.TaskRunning:
		return t.latest.Type == event.TaskSuspended
	default:
		return e.Type != t.latest.Type || e.Suspension != t.latest.Suspension
	}
}

// note takes in one of the run's own events.
func (m *chatMessage) note(id int64, e *event.Event) {
	switch e.Type {
	case event.TurnStarted, event.TurnFinished:
		m.inTurn = e.Type == event.TurnStarted
	case event.StepStarted:
		m.stepStart = id
	case event.StepRetracted:
		m.retracted = append(m.retracted, idRange{m.stepStart, id})
	case event.RunFailed:
		m.failed = true
	case event.TaskCreated:
		if m.tasks == nil {
			m.tasks = map[string]*chatTask{}
		}
		m.tasks[e.Call.Task] = &chatTask{}
	}
}

func (m *chatMessage) isRetracted(id int64) bool {
	return slices.ContainsFunc(m.retracted, func(step idRange) bool { return step.first <= id && id <= step.last })
}

func (m *chatMessage) hasOpenTasks() bool {
	for _, task := range m.tasks {
		if !task.ended() {
			return true
		}
	}
	return false
}

// changesTask reports whether an event tells the state of a task, which may be that of any message.
func changesTask(e *event.Event) bool {
	switch e.Type {
	case event.TaskRunning, event.TaskResumed, event.TaskOutput, event.TaskSuspended,
		event.TaskCompleted, event.TaskFailed, event.TaskCancelled:
		return true
	default:
		return false
	}
}
