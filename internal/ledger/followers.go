package ledger

import (
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// takeOverThread makes a run follow the thread's pending and running tasks and its waiting outcomes.
func (c *change) takeOverThread(heir *store.Run) error {
	return c.takeOver(heir, c.LiveCalls(func(call *store.Call) bool {
		return call.Thread.ID == heir.Thread.ID && call.Mode == store.ModeBackground && !call.Suspended()
	})...)
}

// takeOver makes heir the follower of tasks.
//
// Invariant: a task has at most one follower, and only that run's steps are given its outcome, so an outcome is
// answered once however many runs share the thread. A run that is left between turns with nothing to wait for ends
// as continued by heir, and its stream leads on to heir's, so that its readers still get the answer.
func (c *change) takeOver(heir *store.Run, calls ...*store.Call) error {
	var former []string
	for _, call := range calls {
		if call.Follower == heir.ID {
			continue
		}
		if call.Follower != "" && !slices.Contains(former, call.Follower) {
			former = append(former, call.Follower)
		}
		c.inherit(heir, call)
	}
	c.touch(heir.Thread.ID)

	for _, id := range former {
		run, err := c.Run(id)
		if err == nil {
			err = c.dropMootTurn(run)
		}
		if err != nil {
			return err
		}
		if run.Stage != store.StageIdle || c.Awaited(run) != (store.Awaited{}) {
			continue
		}
		run.ContinuedBy, run.StreamEnded = heir.Name, true
		c.Mark(run.ID, store.MarkerFollow, heir.ID)
		message := fmt.Sprintf("run %q took over its tasks", heir.Name)
		if err := c.concludeRun(run, v1alpha1.PhaseCompleted, v1alpha1.ReasonContinued, message); err != nil {
			return err
		}
	}
	return nil
}

// refollow hands a resumed task to the newest untilIdle run that has begun on its thread.
func (c *change) refollow(call *store.Call) error {
	if call.Mode != store.ModeBackground || call.Thread.ID == "" {
		return nil
	}
	runs := c.OpenRuns(func(run *store.Run) bool {
		begun := run.Stage != store.StageBlocked && run.Stage != store.StageQueued
		return run.Thread.ID == call.Thread.ID && run.UntilIdle && begun
	})
	if len(runs) == 0 {
		return nil
	}
	return c.takeOver(runs[len(runs)-1], call)
}

// unfollow leaves a run's tasks and outcomes to the thread's next turn.
func (c *change) unfollow(run *store.Run) {
	for _, call := range c.LiveCalls(func(call *store.Call) bool { return call.Follower == run.ID }) {
		call.Follower = ""
		call.Owed = call.Owed || call.Origin.Run == run.ID && call.Phase != v1alpha1.PhaseCancelled
		c.SaveCall(call)
	}
}
