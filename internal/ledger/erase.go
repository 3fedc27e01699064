package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const erasedMessage = "the thread was deleted"

// Erasure says what to erase of a conversation. Its zero value is all of it.
type Erasure struct {
	// Resource leaves a thread that belongs to another, and erases only this one's runs and tasks on it.
	Resource string
	// IdleSince leaves a thread that has changed since then, or has open work.
	IdleSince time.Time
}

// Erased is what an erasure found.
type Erased struct {
	Thread bool
	// Runs and Tasks are as they were, less their text. Their objects have yet to be deleted.
	Runs  []*store.Run
	Tasks []*store.Call
}

// Erase cancels a conversation's work and removes its text, all in one commit.
//
// A record that has an object stays without its text, and marked as Erased. That keeps the object from being
// admitted again, and has it deleted even if this replica dies. A run's record also keeps its id in use.
func (l *Ledger) Erase(conversation string, erasure Erasure) (Erased, error) {
	erased := new(Erased)
	if err := l.Store.ChangeAlone(conversation, func(tx *store.Tx) (err error) {
		*erased, err = (&change{Tx: tx, ledger: l}).erase(erasure)
		return err
	}); err != nil {
		return Erased{}, err
	}
	return *erased, nil
}

func (c *change) erase(erasure Erasure) (erased Erased, err error) {
	if !erasure.IdleSince.IsZero() {
		if idle, err := c.isIdle(erasure.IdleSince); !idle {
			return erased, err
		}
	}
	resource, named := c.ThreadResource()
	whole := erasure.Resource == "" || !named || resource == erasure.Resource
	spared := func(record *store.Lifecycle, thread store.ThreadRef) bool {
		return record.Erased || !whole && thread.Resource != erasure.Resource
	}
	runs, calls, err := c.Records()
	if err != nil {
		return erased, err
	}
	if erasure.Resource != "" {
		c.forgetResource(runs, erasure.Resource)
	}
	runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return spared(&run.Lifecycle, run.Thread) })
	calls = slices.DeleteFunc(calls, func(call *store.Call) bool { return spared(&call.Lifecycle, call.Thread) })
	if !named && len(runs)+len(calls) == 0 && erasure.Resource == "" {
		return erased, nil
	}
	if err := c.stopQuietly(runs, calls, erasedMessage); err != nil {
		return erased, err
	}
	for _, run := range runs {
		c.eraseRun(run, erasure)
	}
	for _, call := range calls {
		c.eraseCall(call)
	}
	if whole {
		c.EraseThread()
	} else {
		c.EraseResource(erasure.Resource)
	}
	tasks := slices.DeleteFunc(calls, func(call *store.Call) bool { return call.Mode == store.ModeInline })
	return Erased{Thread: whole && named, Runs: runs, Tasks: tasks}, nil
}

func (c *change) isIdle(since time.Time) (bool, error) {
	if _, named := c.ThreadResource(); !named {
		return false, nil
	}
	thread, err := c.Thread()
	if err != nil || !thread.UpdatedAt.Before(since) {
		return false, err
	}
	busy, err := c.Busy()
	return !busy && err == nil, err
}

// stopQuietly cancels what is open. Of all that would follow from that, it keeps only the events that tell of the
// cancellation itself, which hold no text, and the requests to stop jobs.
func (c *change) stopQuietly(runs []*store.Run, calls []*store.Call, message string) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *store.Run) bool { return !run.Open() })
	calls = slices.DeleteFunc(slices.Clone(calls), func(call *store.Call) bool { return !call.Open() })
	c.waive(func(call *store.Call) bool {
		return slices.ContainsFunc(runs, func(run *store.Run) bool { return run.ID == call.Follower })
	})
	followers := make([]string, len(calls))
	for i, call := range calls {
		followers[i] = call.Follower
	}
	for _, run := range runs {
		if err := c.stopRun(run, v1alpha1.PhaseCancelled, v1alpha1.ReasonDeleted, message); err != nil {
			return err
		}
	}
	for _, call := range calls {
		if err := c.cancelCall(call, v1alpha1.ReasonDeleted, message); err != nil {
			return err
		}
	}
	c.Discard()
	for i, call := range calls {
		if call.Job != nil {
			c.queueStop(call, *call.Job)
		}
		if call.Mode != store.ModeInline {
			scope := call.Scope()
			scope.Thread, scope.Resource = "", ""
			c.EmitTask(followers[i], scope, TaskEvent(event.TaskCancelled, call))
		}
	}
	for _, run := range runs {
		c.Emit(run.ID, event.Event{Type: event.RunCancelled, Run: run.RunID, Text: message})
	}
	return nil
}

// tombstone returns what stays of an erased record's Lifecycle.
func tombstone(record store.Lifecycle) store.Lifecycle {
	record.Erased, record.Adopted, record.Message = true, false, ""
	if record.Reason == v1alpha1.ReasonDeleted {
		record.Message = erasedMessage
	}
	return record
}

// forgetResource takes a resource off the runs that kept it when their thread was erased.
func (c *change) forgetResource(runs []*store.Run, resource string) {
	for _, run := range runs {
		if run.Erased && run.Thread.Resource == resource {
			run.Thread.Resource = ""
			c.SaveRun(run)
		}
	}
}

// eraseRun lists the fields that stay, so that one which is added later is erased.
//
// A run that did not complete may have a step whose tokens have yet to be counted. It keeps its resource for them,
// until that is erased too. Otherwise an end user could stay within their budget by deleting threads.
func (c *change) eraseRun(run *store.Run, erasure Erasure) {
	thread := store.ThreadRef{ID: run.ID}
	if erasure.Resource == "" && run.Phase != v1alpha1.PhaseCompleted {
		thread.Resource = run.Thread.Resource
	}
	c.EraseRun(run)
	*run = store.Run{
		Lifecycle: tombstone(run.Lifecycle), RunID: run.RunID, SharesID: run.SharesID, FromGateway: run.FromGateway,
		Agent: run.Agent, Thread: thread, Parent: run.Parent, Trace: run.Trace,
		Supervisors: run.Supervisors, LastCharge: run.LastCharge,
		Steps: run.Steps, Turns: run.Turns, Usage: run.Usage, Tasks: run.Tasks, StreamEnded: true,
	}
	keepUntil(&run.Lifecycle, run.FinishedAt.Add(c.ledger.Retention.Of(run.Phase)))
	c.SaveRun(run)
	c.Mark(run.ID, store.MarkerEnd, "")
}

func (c *change) eraseCall(call *store.Call) {
	c.EraseCall(call)
	*call = store.Call{
		Lifecycle: tombstone(call.Lifecycle), Mode: call.Mode, Tool: call.Tool, ToolName: call.ToolName,
		Subagent: call.Subagent, Args: payload.Of(null), Origin: call.Origin, Terms: call.Terms, Attempt: call.Attempt,
		Traceparent: call.Traceparent,
	}
	if call.Mode == store.ModeInline || !call.GoneAt.IsZero() {
		c.DeleteCall(call.ID)
	} else {
		c.SaveCall(call)
	}
}

// keepID lets the record of an erased run outlast its object, so that a client which repeats its request does not
// bring the text back. It reports whether it did.
func (c *change) keepID(run *store.Run) bool {
	if !run.Erased || !run.FromGateway || !run.GoneAt.IsZero() {
		return false
	}
	run.UID, run.Object = "", store.ObjectRefused
	c.SaveRun(run)
	return true
}

// SetAside removes a conversation of a namespace that is gone, and keeps its named thread under that one's UID.
// Its runs and the rest go for good, as they do whenever their objects are deleted.
func (l *Ledger) SetAside(conversation string, uid types.UID) error {
	step := func(apply func(*change, []*store.Run, []*store.Call) error) error {
		return l.Store.ChangeAlone(conversation, func(tx *store.Tx) error {
			runs, calls, err := tx.Records()
			if err != nil {
				return err
			}
			return apply(&change{Tx: tx, ledger: l}, runs, calls)
		})
	}
	// The tasks are copied as the database has them, so they end in a commit of their own.
	if err := step((*change).abandon); err != nil {
		return err
	}
	return step(func(c *change, runs []*store.Run, calls []*store.Call) error {
		c.SetThreadAside(uid)
		for _, run := range runs {
			c.EraseRun(run)
			c.DeleteRun(run.ID)
		}
		for _, call := range calls {
			if call.Open() {
				return ErrStale
			}
			c.DeleteCall(call.ID)
		}
		c.EraseThread()
		return nil
	})
}

func (c *change) abandon(runs []*store.Run, calls []*store.Call) error {
	if err := c.stopQuietly(runs, calls, "the namespace was deleted"); err != nil {
		return err
	}
	for _, run := range runs {
		if run.GoneAt.IsZero() {
			run.GoneAt = c.Now
			c.SaveRun(run)
		}
	}
	for _, call := range calls {
		if call.Mode != store.ModeInline && call.GoneAt.IsZero() {
			call.GoneAt = c.Now
			c.SaveCall(call)
		}
	}
	return nil
}
