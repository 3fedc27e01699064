package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

const waitsForEarlierRuns = "waiting for earlier runs to have their turns on the thread"

// ThreadConflict says that a thread belongs to another resource than the one that wants to use it.
type ThreadConflict struct {
	Thread, Resource string
}

func (c *ThreadConflict) Error() string {
	return fmt.Sprintf("thread %q belongs to another resource than %q", c.Thread, c.Resource)
}

// CheckResource returns a *ThreadConflict if a resource may not use a thread.
func CheckResource(thread store.ThreadRef, resource string) error {
	if resource == "" || thread.Resource == "" || resource == thread.Resource {
		return nil
	}
	return &ThreadConflict{Thread: thread.Name, Resource: resource}
}

// CheckThread returns a *ThreadConflict if a run could not join a thread.
func (l *Ledger) CheckThread(namespace string, memory v1alpha1.RunMemory) error {
	return l.write(edit{store.ConversationOf(store.ThreadID(namespace, memory.Thread)), func(c *change) error {
		resource, _ := c.ThreadResource()
		return CheckResource(store.ThreadRef{Name: memory.Thread, Resource: resource}, memory.Resource)
	}})
}

// joinThread puts a run on the conversation's named thread, which it creates on first use.
func (c *change) joinThread(run *store.Run, memory v1alpha1.RunMemory) error {
	resource, exists := c.ThreadResource()
	ref := store.ThreadRef{ID: store.ThreadID(run.Namespace, memory.Thread), Name: memory.Thread, Resource: resource}
	if err := CheckResource(ref, memory.Resource); err != nil {
		return err
	}
	ref.Resource = cmp.Or(resource, memory.Resource)
	run.Thread = ref
	switch {
	case !exists:
		c.SaveThread(&store.Thread{
			ThreadRef: ref, Namespace: run.Namespace, Agent: run.Agent, CreatedAt: c.Now, UpdatedAt: c.Now,
		})
	case ref.Resource != resource:
		thread, err := c.Thread()
		if err != nil {
			return err
		}
		thread.ThreadRef = ref
		c.SaveThread(thread)
	}
	return nil
}

// advanceThread gives a free thread to the next run, and brings its waiting runs up to date.
//
// Invariant: afterwards at most one run holds the thread, and if none does, no run that could start a turn waits.
// New messages go first, in the order in which they were admitted: a person waits for them, and their turn takes
// the outcomes too. Turns that waited for their model follow, and then continuations, each oldest first.
// It decides from stored state alone, so it does no harm to run it again,
// and it saves only the runs that change, so that a long queue costs little.
func (c *change) advanceThread(thread string) error {
	holder, next := c.headOfQueue(thread)
	if holder == "" && next != "" {
		run, err := c.Run(next)
		if err != nil {
			return err
		}
		holder = run.Name
		if err := c.beginTurn(run); err != nil {
			return err
		}
		if joined, err := c.joinBudgetWait(run); joined || err != nil {
			// That has touched the thread, which is therefore advanced again.
			return err
		}
	}
	if holder == "" {
		holder = c.resumeWoken(thread)
	} else if err := c.interruptTurn(thread); err != nil {
		return err
	}
	c.tellQueue(thread, holder)

	for _, run := range c.OpenRuns(func(run *store.Run) bool { return run.Thread.ID == thread && run.Stage == store.StageIdle }) {
		if !run.Open() {
			continue
		}
		wantsTurn, err := c.updateIdle(run)
		switch {
		case err != nil || !wantsTurn:
		case holder == "":
			holder, err = run.Name, c.beginTurn(run)
		default:
			c.waitForThread(run, v1alpha1.PhaseRunning, holder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// headOfQueue returns the name of the run that holds a thread, and the id of the queued run that is next.
//
// A run does not pass an older one whose agent has yet to be looked at, or that waits for the same agent: either
// may be queued at any moment. It does pass one that waits for another agent, which may never come.
func (c *change) headOfQueue(thread string) (holder, next string) {
	const anyAgent = ""
	blocked := map[string]int64{}
	for run := range c.PeekOpenRuns(thread) {
		if run.InTurn() {
			return run.Name, ""
		}
		agent := run.Agent
		if run.Reason == v1alpha1.ReasonAccepted {
			agent = anyAgent
		}
		if oldest, found := blocked[agent]; run.Stage == store.StageBlocked && (!found || run.Position < oldest) {
			blocked[agent] = run.Position
		}
	}
	isBehind := func(run *store.Run, agent string) bool {
		oldest, found := blocked[agent]
		return found && oldest < run.Position
	}
	first := int64(math.MaxInt64)
	for run := range c.PeekOpenRuns(thread) {
		mayStart := run.Stage == store.StageQueued && !isBehind(run, anyAgent) && !isBehind(run, run.Agent)
		if mayStart && run.Position < first {
			first, next = run.Position, run.ID
		}
	}
	return "", next
}

// tellQueue makes the queued runs of a thread say what they wait for. Only the first few name the holder, since
// that is a write for each of them at every turn.
func (c *change) tellQueue(thread, holder string) {
	const named = 3
	var front []int64
	for run := range c.PeekOpenRuns(thread) {
		if run.Stage == store.StageQueued && (len(front) < named || run.Position < front[named-1]) {
			at, _ := slices.BinarySearch(front, run.Position)
			front = slices.Insert(front[:min(len(front), named-1)], at, run.Position)
		}
	}
	if len(front) == 0 {
		return
	}
	isInFront := func(run *store.Run) bool { return run.Position <= front[len(front)-1] }
	for _, run := range c.OpenRuns(func(run *store.Run) bool {
		isQueued := run.Stage == store.StageQueued && run.Thread.ID == thread
		return isQueued && (isInFront(run) || run.Reason != v1alpha1.ReasonWaitingForThread)
	}) {
		if isInFront(run) && holder != "" {
			c.waitForThread(run, v1alpha1.PhasePending, holder)
		} else {
			c.setRunPhase(run, v1alpha1.PhasePending, v1alpha1.ReasonWaitingForThread, waitsForEarlierRuns)
		}
	}
}

func (c *change) waitForThread(run *store.Run, phase v1alpha1.Phase, holder string) {
	message := fmt.Sprintf("waiting for run %q to end its turn on the thread", holder)
	c.setRunPhase(run, phase, v1alpha1.ReasonWaitingForThread, message)
}

// updateIdle decides what a run does between turns, and reports whether it has outcomes to answer.
func (c *change) updateIdle(run *store.Run) (wantsTurn bool, err error) {
	switch awaited := c.Awaited(run); {
	case awaited.Outcomes:
		return true, nil
	case awaited.Budget != "":
		c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonBudgetExhausted, awaited.Budget)
	case awaited.Active:
		c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonWaitingForTasks, "waiting for background tasks")
	case awaited.Suspended:
		c.setRunPhase(run, v1alpha1.PhaseSuspended, v1alpha1.ReasonTasksSuspended, suspendedMessage(c.OpenTaskNames(run)))
	default:
		return false, c.completeRun(run)
	}
	return false, nil
}

func suspendedMessage(tasks []string) string {
	if len(tasks) == 1 {
		return fmt.Sprintf("task %q waits for an answer", tasks[0])
	}
	return fmt.Sprintf("%d tasks wait for an answer: %q", len(tasks), tasks[:min(len(tasks), 10)])
}

func (c *change) beginTurn(run *store.Run) error {
	if run.Stage == store.StageQueued && run.UntilIdle && run.Thread.Name != "" {
		if err := c.takeOverThread(run); err != nil {
			return err
		}
	}
	if run.Stage == store.StageQueued && run.Replaces != "" {
		if err := c.replaceAnswer(run); err != nil {
			return err
		}
	}
	run.Stage, run.Turn = store.StageStepping, store.Turn{StartedAt: c.Now}
	run.Turns++
	if !c.setRunPhase(run, v1alpha1.PhaseRunning, v1alpha1.ReasonInTurn, "") {
		c.SaveRun(run)
	}
	return c.emit(run, c.turnStarted(run))
}
