package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// maxInherited bounds the names of inherited tasks in a run's record.
const maxInherited = 200

// answersFor reports whether a run follows a task on its own account, and not for having come later on the thread.
func answersFor(run *store.Run, call *store.Call) bool {
	return call.Origin.Run == run.ID || run.FollowTask != ""
}

// inherit makes heir the follower of a task, and notes that its turn is owed if the run that made it wanted that.
func (c *change) inherit(heir *store.Run, call *store.Call) {
	call.Owed = call.Owed || call.Follower == call.Origin.Run || heir.FollowTask != ""
	call.Follower = heir.ID
	c.SaveCall(call)
	hasRoom := len(heir.Inherited) < maxInherited
	if call.Origin.Run != heir.ID && hasRoom && !slices.Contains(heir.Inherited, call.Name) {
		heir.Inherited = append(slices.Clip(heir.Inherited), call.Name)
		c.SaveRun(heir)
	}
}

// passOn finds a follower for the tasks that a run inherited, as that run ends early.
//
// Invariant: a task that is owed a turn has an open follower, unless a run that followed it on its own account has
// failed or was cancelled. That exception keeps a stand-in which cannot answer from having stand-ins without end.
// Readers who were led to the run's stream from another go on to the new follower's; its own readers do not.
func (c *change) passOn(run *store.Run, reason string) error {
	owed := c.LiveCalls(func(call *store.Call) bool {
		return call.Follower == run.ID && call.Owed && !answersFor(run, call)
	})
	// After a restore, the outcomes may have been answered already.
	if len(owed) == 0 || run.Adopted || reason == v1alpha1.ReasonRecordLost {
		return nil
	}
	origins, err := c.originsOf(owed)
	if err != nil {
		return err
	}
	var heir *store.Run
	if i := slices.IndexFunc(origins, (*store.Run).Open); i >= 0 {
		heir = origins[i]
	} else {
		heir = c.standIn(append(origins, run)[0], owed[0])
	}
	for _, call := range owed {
		c.inherit(heir, call)
	}
	run.ContinuedBy, run.StreamEnded = heir.Name, true
	c.Mark(run.ID, store.MarkerEnd, heir.ID)
	for _, origin := range origins {
		// The stream of a deleted run is about to go, and would lead nowhere.
		if !run.GoneAt.IsZero() && origin.Reason == v1alpha1.ReasonContinued {
			origin.ContinuedBy = heir.Name
			c.SaveRun(origin)
			c.Mark(origin.ID, store.MarkerFollow, heir.ID)
		}
	}
	return nil
}

// originsOf returns the runs that made calls and still have records, that of the newest call first.
func (c *change) originsOf(calls []*store.Call) (origins []*store.Run, err error) {
	for _, call := range slices.Backward(calls) {
		origin, err := c.Run(call.Origin.Run)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if err == nil && !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins, nil
}

// standIn starts a run with no message, which waits for a task in the place of a run that has ended.
func (c *change) standIn(source *store.Run, call *store.Call) *store.Run {
	run := c.successorOf(source, "")
	run.FollowTask, run.UntilIdle, run.Stage, run.Options.ToolChoice = call.Name, true, store.StageIdle, ""
	return run
}

// successorOf makes the record of a new run with the thread, agent, options and context of another. As with a
// subagent's run, its object is made from the record.
func (c *change) successorOf(source *store.Run, timeout v1alpha1.Duration) *store.Run {
	id := digest(fmt.Sprint(source.ID, "/successor/", c.Next()))
	// The successor of an end user's run is theirs too.
	name := enduser.PrefixOf(source.RunID) + ObjectName(source.Agent, id)
	run := &store.Run{
		Lifecycle: c.begin(id, source.Namespace, name),
		RunID:     name, Agent: source.Agent, Thread: source.Thread, UntilIdle: source.UntilIdle,
		Options: source.Options, Context: c.Copy(id, source.Context), Timeout: timeout, ObjectDelay: source.ObjectDelay,
		OnTurnFinished: source.OnTurnFinished, OnRunFinished: source.OnRunFinished,
		Trace: telemetry.NewRunTrace(source.Trace.Span),
	}
	run.ReusesCalls = source.ReusesCalls
	c.delayObject(&run.Lifecycle, min(run.ObjectDelay, cmp.Or(timeout.Or(0), run.ObjectDelay)))
	c.SaveRun(run)
	c.touch(run.Thread.ID)
	return run
}

// waive lets the live tasks that match go without a turn of their own.
func (c *change) waive(matches func(*store.Call) bool) {
	for _, call := range c.LiveCalls(func(call *store.Call) bool { return call.Owed && matches(call) }) {
		call.Owed = false
		c.SaveCall(call)
	}
}
