package store

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"
)

// Tx is one atomic change of a conversation. It hands out copies of records, one for each, which count as changed
// once they are saved.
type Tx struct {
	// Now is the one instant at which the change happens.
	Now time.Time

	conversation *conversation
	request      *request
	// earlier holds the writes of the changes before this one in the same commit, and own those of this one.
	earlier, own *writes
	earlierIDs   int64
	runs         map[string]*Run
	calls        map[string]*Call
	// limits are those that the slots which the change takes must keep to.
	limits    map[string]int
	committed []func(cursor int64)
	err       error
}

func (c *conversation) begin(earlier *writes, r *request) *Tx {
	return &Tx{
		Now: c.store.options.Clock.Now().UTC(), conversation: c, request: r,
		earlier: earlier, own: newWrites(), earlierIDs: earlier.ids(),
		runs: map[string]*Run{}, calls: map[string]*Call{},
	}
}

// finish returns the change's writes, with the slots that its calls have taken and given back.
func (tx *Tx) finish() *writes {
	count := func(call *Call, delta int) {
		changes := map[string]slotChange{}
		for _, name := range call.Slots().all() {
			most, limited := tx.limits[name]
			if !limited || delta < 0 {
				most = math.MaxInt32
			}
			changes[name] = slotChange{delta: delta, most: most}
		}
		tx.own.slots = mergeSlots(tx.own.slots, changes)
	}
	for id, call := range tx.own.calls {
		former, _ := lookUp(id, tx.earlier.calls, tx.conversation.calls)
		held, holds := former != nil && former.HoldsSlot(), call != nil && call.HoldsSlot()
		if holds && !held {
			count(call, 1)
		} else if held && !holds {
			count(former, -1)
		}
	}
	return tx.own
}

// Conversation returns the id of the conversation.
func (tx *Tx) Conversation() string { return tx.conversation.id }

// Replica returns the name of this replica.
func (tx *Tx) Replica() string { return tx.conversation.store.id }

// Owned reports whether this replica makes the conversation's steps and attempts.
func (tx *Tx) Owned() bool { return tx.conversation.owned() }

// Next returns a position that is greater than any in the conversation.
func (tx *Tx) Next() int64 { return tx.conversation.store.nextPosition(tx.conversation.version) }

// LogHead returns an id that is below those of all events which this change or a later one adds.
func (tx *Tx) LogHead() int64 { return tx.conversation.store.tail.head() }

// OnCommit has a function called once the change is on disk. It gets the cursor that is just before the change's
// events. It must not block.
func (tx *Tx) OnCommit(committed func(cursor int64)) { tx.committed = append(tx.committed, committed) }

// KeepTo makes the change fail with ErrNoSlot if a slot that it takes is past one of the limits, which are by name.
func (tx *Tx) KeepTo(limits map[string]int) {
	if tx.limits == nil {
		tx.limits = map[string]int{}
	}
	maps.Copy(tx.limits, limits)
}

// Run returns a run of the conversation.
func (tx *Tx) Run(id string) (*Run, error) {
	return get(tx, "runs", id, tx.runs, tx.earlier.runs, tx.conversation.runs)
}

// Call returns a call of the conversation.
func (tx *Tx) Call(id string) (*Call, error) {
	return get(tx, "calls", id, tx.calls, tx.earlier.calls, tx.conversation.calls)
}

// get returns the change's copy of a record. One that is not live costs a read.
func get[T any, R record[T]](tx *Tx, table, id string, copies map[string]*T, below ...map[string]*T) (*T, error) {
	item, known := copies[id]
	if !known {
		item, known = lookUp(id, below...)
		if item != nil {
			item = R(item).clone()
		}
	}
	if c := tx.conversation; !known && c.version != 0 {
		var err error
		query := "SELECT " + recordColumns + " FROM " + table + " WHERE id = $1"
		if item, err = first(list(c.store.Work, scanRecord[T, R], query, id)); err != nil {
			return nil, err
		}
	}
	if item == nil || R(item).lifecycle().Conversation != tx.Conversation() {
		return nil, ErrNotFound
	}
	copies[id] = item
	return item, nil
}

func lookUp[T any](id string, layers ...map[string]*T) (item *T, known bool) {
	for _, layer := range layers {
		if item, known = layer[id]; known {
			break
		}
	}
	return item, known
}

// OpenRuns returns the open runs that match, oldest first. matches must not change them.
func (tx *Tx) OpenRuns(matches func(*Run) bool) []*Run {
	wanted := func(run *Run) bool { return run.Open() && matches(run) }
	return copiesOf(collect(wanted, tx.runs, tx.earlier.runs, tx.conversation.runs), tx.runs)
}

// PeekOpenRuns visits the open runs of a thread in any order, without making copies. They must not be changed.
func (tx *Tx) PeekOpenRuns(thread string) iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		for run := range visible(tx.runs, tx.earlier.runs, tx.conversation.runs) {
			if run.Open() && run.Thread.ID == thread && !yield(run) {
				return
			}
		}
	}
}

// LiveCalls returns the calls that match among those that are open or wait in an inbox, oldest first. matches must
// not change them.
func (tx *Tx) LiveCalls(matches func(*Call) bool) []*Call {
	wanted := func(call *Call) bool { return call.live() && matches(call) }
	return copiesOf(collect(wanted, tx.calls, tx.earlier.calls, tx.conversation.calls), tx.calls)
}

func copiesOf[T any, R record[T]](records []R, copies map[string]*T) []R {
	for i, item := range records {
		id := item.lifecycle().ID
		if copies[id] == nil {
			copies[id] = item.clone()
		}
		records[i] = copies[id]
	}
	return records
}

// Awaited says what a run has to wait for, or to answer.
type Awaited struct {
	Active, Suspended, Outcomes bool
	// Budget is the message of an active task that waits for a budget, if there is one.
	Budget string
}

// Awaited looks at the background tasks that a run follows. If they have outcomes, it says no more than that.
func (tx *Tx) Awaited(run *Run) (awaited Awaited) {
	for call := range visible(tx.calls, tx.earlier.calls, tx.conversation.calls) {
		switch {
		case call.Follower != run.ID:
		case call.Inbox != 0:
			return Awaited{Outcomes: true}
		case call.Mode != ModeBackground || !call.Open():
		case call.Suspended():
			awaited.Suspended = true
		case call.AwaitsBudget():
			awaited.Active, awaited.Budget = true, max(awaited.Budget, call.Message)
		default:
			awaited.Active = true
		}
	}
	return awaited
}

// OpenTaskNames returns the names of the open background tasks that a run made or follows, oldest first.
func (tx *Tx) OpenTaskNames(run *Run) (names []string) {
	for _, call := range collect(func(call *Call) bool {
		return call.Open() && call.Mode == ModeBackground && (call.Follower == run.ID || call.Origin.Run == run.ID)
	}, tx.calls, tx.earlier.calls, tx.conversation.calls) {
		names = append(names, call.Name)
	}
	return slices.Clip(names)
}

// SaveRun marks a new or changed run to be written, as it is when the change ends.
func (tx *Tx) SaveRun(run *Run) { tx.runs[run.ID], tx.own.runs[run.ID] = run, run }

// SaveCall is SaveRun for a call.
func (tx *Tx) SaveCall(call *Call) { tx.calls[call.ID], tx.own.calls[call.ID] = call, call }

// DeleteCall removes a call and its large values.
func (tx *Tx) DeleteCall(id string) {
	if call := tx.calls[id]; call == nil || call.Mode != ModeInline {
		tx.dropOutput(id)
	}
	tx.calls[id], tx.own.calls[id] = nil, nil
	tx.own.add(deleteValues, id)
}
