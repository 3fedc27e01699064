package ledger

import (
	"errors"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// delayObject lets a new record go without an object for a time, unless that is 0.
func (c *change) delayObject(record *store.Lifecycle, delay time.Duration) {
	if delay > 0 {
		record.Object, record.ObjectAt = store.ObjectDelayed, c.Now.Add(delay)
	}
}

// needsObject reports whether a phase is one that people must be able to find with kubectl.
func needsObject(phase v1alpha1.Phase) bool {
	return phase == v1alpha1.PhaseSuspended || phase == v1alpha1.PhaseFailed
}

func expose(record *store.Lifecycle) bool {
	if record.Object != store.ObjectDelayed || !record.GoneAt.IsZero() {
		return false
	}
	record.Object = store.ObjectLate
	return true
}

// exposeRun ends the delay of a run's object.
func (c *change) exposeRun(run *store.Run) {
	if expose(&run.Lifecycle) {
		c.SaveRun(run)
		c.exposedRuns = append(c.exposedRuns, run)
	}
}

// exposeCall ends the delay of a task's object.
func (c *change) exposeCall(call *store.Call) {
	if call.Mode != store.ModeInline && expose(&call.Lifecycle) {
		c.SaveCall(call)
		c.exposedCalls = append(c.exposedCalls, call)
	}
}

// exposeOwners gives objects to all that own the records which the change has exposed, up to the first run.
func (c *change) exposeOwners() error {
	for len(c.exposedRuns)+len(c.exposedCalls) > 0 {
		runs, calls := c.exposedRuns, c.exposedCalls
		c.exposedRuns, c.exposedCalls = nil, nil
		for _, run := range runs {
			if parent, err := c.parentOf(run); err != nil {
				return err
			} else if parent != nil {
				c.exposeCall(parent)
			}
		}
		for _, call := range calls {
			if run, err := c.Run(call.Origin.Run); err == nil {
				c.exposeRun(run)
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

// ExposeRun ends the delay of a run's object, if the run is still open.
func (l *Ledger) ExposeRun(ref store.Ref) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if run.Open() {
			c.exposeRun(run)
		}
		return nil
	}))
}

// ExposeTask is ExposeRun for a task.
func (l *Ledger) ExposeTask(ref store.Ref) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		c.exposeCall(call)
		return nil
	}))
}

// RefuseRunObject deals with a run whose object the API server will not take. One that began without an object
// goes on without, and any other fails.
func (l *Ledger) RefuseRunObject(ref store.Ref, message string) error {
	return l.write(onRun(ref, func(c *change, run *store.Run) error {
		if run.Object != "" {
			run.Object = store.ObjectRefused
			c.SaveRun(run)
			return nil
		}
		c.unlinkRun(run)
		return errors.Join(c.stopRun(run, v1alpha1.PhaseFailed, v1alpha1.ReasonObjectRefused, message), c.dropRun(run))
	}))
}

// RefuseTaskObject is RefuseRunObject for a task. A pod cannot do without an object to own it.
func (l *Ledger) RefuseTaskObject(ref store.Ref, message string) error {
	return l.write(onCall(ref, func(c *change, call *store.Call) error {
		if call.Object == "" {
			c.unlinkTask(call)
			return errors.Join(c.failCall(call, v1alpha1.ReasonObjectRefused, message), c.dropTask(call))
		}
		call.Object = store.ObjectRefused
		c.closeIfObjectless(call)
		c.SaveCall(call)
		switch {
		case call.Terms.Pod:
			return c.failCall(call, v1alpha1.ReasonObjectRefused, message)
		case call.Suspended():
			c.notifyTask(store.TaskSuspended, call)
		}
		return nil
	}))
}

// closeIfObjectless notes that a task which has ended with no object will never have one.
func (c *change) closeIfObjectless(call *store.Call) {
	if !call.Open() && call.Objectless() {
		call.GoneAt = c.Now
	}
}

func keepUntil(record *store.Lifecycle, until time.Time) {
	if until.After(record.KeepUntil) {
		record.KeepUntil = until
	}
}
