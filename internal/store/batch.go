package store

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"
)

// writes is all that some changes of one conversation write. Nothing of it is in the database yet.
type writes struct {
	// fence is nil for writes that belong to no conversation.
	fence *fence
	// runs and calls hold the latest state of each record that was saved, and nil for one that was deleted.
	runs    map[string]*Run
	calls   map[string]*Call
	thread  *Thread
	rows    []write
	slots   map[string]slotChange
	log     []*logRow
	outbox  []string
	appends []appended
	// erased holds the ids of the threads that these writes erase.
	erased    []string
	bookmarks []savedBookmark
	usage     []usageEntry
	holder    sessionHolder
	// rewinds says that messages are taken off a thread.
	rewinds bool
	// payloads holds the large values that these writes add, by id.
	payloads map[int64]pendingPayload
	// outputs holds the latest output of tasks, by id.
	outputs map[string]json.RawMessage
	// final says that no further change may share the commit, since the state in memory is void after it.
	final bool
	size  int
}

type write struct {
	statement *statement
	args      []any
}

// fence makes a commit depend on a conversation's version, and writes the conversation's row.
type fence struct {
	id       string
	previous int64
	// assigned says that the commit gives the conversation to another replica.
	assigned bool
	header
}

// slotChange is a change to the count under one name, which must not take it past most.
type slotChange struct{ delta, most int }

func newWrites() *writes {
	return &writes{runs: map[string]*Run{}, calls: map[string]*Call{}}
}

func (w *writes) add(statement *statement, args ...any) {
	w.rows = append(w.rows, write{statement, escape(args)})
	for _, arg := range args {
		if data, ok := arg.([]byte); ok {
			w.size += len(data)
		}
	}
}

// changesState reports whether the writes are more than events. Events alone leave the version as it is, so that a
// stream of tokens or output never gets in the way of another replica's change.
func (w *writes) changesState() bool {
	return len(w.runs)+len(w.calls)+len(w.appends) > 0 || w.thread != nil || w.final
}

func (w *writes) empty() bool { return !w.changesState() && len(w.rows)+len(w.log)+len(w.usage) == 0 }

// ids returns how many ids the events take.
func (w *writes) ids() (count int64) {
	for _, row := range w.log {
		count += row.ids()
	}
	return count
}

// absorb appends the writes of a later change.
func (w *writes) absorb(later *writes) {
	maps.Copy(w.runs, later.runs)
	maps.Copy(w.calls, later.calls)
	w.holder = cmp.Or(later.holder, w.holder)
	w.thread = cmp.Or(later.thread, w.thread)
	w.rows = append(w.rows, later.rows...)
	w.erased = append(w.erased, later.erased...)
	w.outbox = append(w.outbox, later.outbox...)
	w.appends = append(w.appends, later.appends...)
	w.bookmarks = append(w.bookmarks, later.bookmarks...)
	w.usage = append(w.usage, later.usage...)
	for _, row := range later.log {
		w.addToLog(row)
	}
	for id, pending := range later.payloads {
		w.addPayload(id, pending)
	}
	for id, output := range later.outputs {
		w.setOutput(id, output)
	}
	w.slots = mergeSlots(w.slots, later.slots)
	w.final = w.final || later.final
	w.rewinds = w.rewinds || later.rewinds
	w.size += later.size
}

// dropReplacedRows keeps only the last of the rows that a statement upserts under one id. PostgreSQL refuses a
// statement that writes a row twice, as two calls that end together would with their thread's session.
func (w *writes) dropReplacedRows() {
	for i := len(w.rows) - 1; i > 0; i-- {
		last := w.rows[i]
		if last.statement == nil || !last.statement.upserts {
			continue
		}
		for j, row := range w.rows[:i] {
			if row.statement == last.statement && row.args[0] == last.args[0] {
				w.rows[j].statement = nil
			}
		}
	}
	w.rows = slices.DeleteFunc(w.rows, func(row write) bool { return row.statement == nil })
}

func mergeSlots(into, from map[string]slotChange) map[string]slotChange {
	for name, change := range from {
		if into == nil {
			into = map[string]slotChange{}
		}
		sum, known := into[name]
		if !known {
			sum.most = math.MaxInt32
		}
		into[name] = slotChange{delta: sum.delta + change.delta, most: min(sum.most, change.most)}
	}
	return into
}

// batch is one commit: the writes of several conversations, by statement.
//
// Every commit locks its conversations first, then usage and the counts of slots, all in sorted order, and the
// head of the log last. So commits cannot deadlock, and the head is locked only while the commit goes to disk.
type batch struct {
	fences []*fence
	// rows holds the arguments for each statement, by its order.
	rows [][][]any
	// ids is how many ids the commit takes: one for each event, and one of its own, so that every commit has a
	// place in the log. The ids in the rows of addEvents count from 1 until the database has said where they start.
	ids     int64
	notices []string
	size    int
}

func newBatch(group []*writes, now time.Time) *batch {
	b := &batch{rows: make([][][]any, len(statements))}
	var usage []usageEntry
	var slots map[string]slotChange
	for _, w := range group {
		if w.fence != nil {
			b.fences = append(b.fences, w.fence)
		}
		for _, row := range w.rows {
			b.add(row.statement, row.args)
		}
		for _, row := range w.log {
			b.ids += row.ids()
			b.add(addEvents, row.columns(b.ids, w.fence.id, now))
		}
		slots = mergeSlots(slots, w.slots)
		usage = append(usage, w.usage...)
		b.size += w.size
	}
	b.addUsage(usage)
	b.ids++
	slices.SortFunc(b.fences, func(x, y *fence) int { return cmp.Compare(x.id, y.id) })
	for _, name := range slices.Sorted(maps.Keys(slots)) {
		b.add(countSlots, []any{name, int64(slots[name].delta), int64(slots[name].most)})
	}
	return b
}

func (b *batch) add(s *statement, args []any) { b.rows[s.order] = append(b.rows[s.order], args) }

// plain visits the statements that have rows and need nothing of the engine but to run them.
func (b *batch) plain(yield func(*statement, [][]any) bool) {
	for _, s := range statements[:countSlots.order] {
		if rows := b.rows[s.order]; len(rows) > 0 && !yield(s, rows) {
			return
		}
	}
}
