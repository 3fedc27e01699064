package store

import (
	"slices"
	"time"
)

// erasedStatus is in the column phase or status of an erased record, which keeps it out of lists.
const erasedStatus = "erased"

// ChangeAlone is Change for an apply that reads the database. It shares its commit with no earlier change of the
// conversation, so it finds there all that they wrote.
func (s *Store) ChangeAlone(conversation string, apply func(*Tx) error) error {
	return s.await(conversation, &request{apply: apply, alone: true})
}

// Records returns all of the conversation's runs and calls, oldest first. It is for ChangeAlone.
func (tx *Tx) Records() (runs []*Run, calls []*Call, err error) {
	db, own := tx.conversation.store.Work, `conversation = $1 ORDER BY position`
	if runs, err = db.runsWhere(own, tx.Conversation()); err != nil {
		return nil, nil, err
	}
	calls, err = db.callsWhere(own, tx.Conversation())
	return copiesOf(runs, tx.runs), copiesOf(calls, tx.calls), err
}

// Busy reports whether the conversation has open work, or callbacks to deliver. It is for ChangeAlone.
func (tx *Tx) Busy() (bool, error) {
	if tx.conversation.open {
		return true, nil
	}
	return first(list(tx.conversation.store.Work, column[bool],
		`SELECT EXISTS (SELECT 1 FROM deliveries WHERE conversation = $1)`, tx.Conversation()))
}

// Discard takes back the events, messages, values and callbacks that the change has added so far.
func (tx *Tx) Discard() {
	w := tx.own
	w.rows = slices.DeleteFunc(w.rows, func(row write) bool { return row.statement.order < deleteRun.order })
	w.log, w.outbox, w.appends, w.payloads, w.size = nil, nil, nil, nil, 0
	w.bookmarks = nil
}

// EraseRun deletes all that a run owns, and its thread if that is private, but not its record. The change's own
// events stay.
func (tx *Tx) EraseRun(run *Run) {
	for _, s := range []*statement{deleteValues, eraseStreamValues, eraseStream, eraseRunMessages, deleteRequests} {
		tx.own.add(s, run.ID)
	}
	tx.eraseCallbacks(run.ID)
	if run.Thread.Name == "" {
		// A retry or a follower is on the thread of another run, which may have been swept.
		tx.deleteMessages(run.Thread.ID)
		tx.own.erased = append(tx.own.erased, run.Thread.ID)
	}
}

// EraseCall deletes the values, output and callbacks of a call, but not its record.
func (tx *Tx) EraseCall(call *Call) {
	// The output goes whatever streams it is on, since a sweep may be taking it off the task stream at this moment.
	for _, s := range []*statement{deleteValues, eraseOutputValues, eraseOutput} {
		tx.own.add(s, call.ID)
	}
	tx.eraseCallbacks(call.ID)
}

func (tx *Tx) eraseCallbacks(key string) {
	tx.own.add(eraseDeliveryValues, key)
	tx.own.add(eraseDeliveries, key)
}

// DeleteRun removes the record of a run, and nothing that it owns.
func (tx *Tx) DeleteRun(id string) { tx.runs[id], tx.own.runs[id] = nil, nil }

// EraseResource takes the events of a resource's tasks in this conversation off the task stream.
func (tx *Tx) EraseResource(resource string) {
	tx.own.add(eraseTaskEventValues, tx.Conversation(), resource)
	tx.own.add(eraseTaskEvents, tx.Conversation(), resource)
	tx.own.final = true
}

// EraseThread deletes the conversation's named thread, if it has one, and all of its callbacks and task events.
func (tx *Tx) EraseThread() {
	tx.EraseResource("")
	tx.own.add(eraseOutboxValues, tx.Conversation())
	tx.own.add(eraseOutbox, tx.Conversation())
	if thread := tx.conversation.thread; thread != "" {
		tx.own.add(deleteThread, thread)
		tx.deleteMessages(thread)
		tx.own.erased = append(tx.own.erased, thread)
	}
	tx.own.add(deleteEmptyConversation, tx.Conversation())
}

// forgetThreads drops what this replica has in memory of threads that were erased, here or on another.
func (s *Store) forgetThreads(ids ...string) {
	if len(ids) == 0 {
		return
	}
	s.tail.mutex.Lock()
	s.tail.recent, s.tail.recentSize = nil, 0
	s.tail.mutex.Unlock()
	s.publish(&Changes{ErasedThreads: ids})
}

// Checkpoint empties SQLite's journal, which has earlier versions of the pages that an erasure overwrote.
func (s *Store) Checkpoint() error {
	if s.shared {
		return nil
	}
	return s.Work.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
}

// ConversationsOfResource returns the conversations in which a resource has a thread, a run, a task or an event.
func (r *Reader) ConversationsOfResource(namespace, resource string) ([]string, error) {
	const own = ` WHERE namespace = $1 AND resource = $2`
	ids, err := list(r, column[string], `SELECT conversation FROM runs`+own+` UNION SELECT conversation FROM calls`+own+
		` UNION SELECT conversation FROM events`+own+` AND task <> ''`, namespace, resource)
	if err != nil {
		return nil, err
	}
	threads, err := list(r, column[string], `SELECT id FROM threads`+own, namespace, resource)
	for _, thread := range threads {
		ids = append(ids, ConversationOf(thread))
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// IdleThreads returns the conversations of an agent's threads that have not changed since a time.
func (r *Reader) IdleThreads(namespace, agent string, since time.Time) ([]string, error) {
	return list(r, func(r row) (string, error) {
		thread, err := column[string](r)
		return ConversationOf(thread), err
	}, `SELECT id FROM threads WHERE namespace = $1 AND agent = $2 AND updated_at < $3`,
		namespace, agent, since.UnixMilli())
}
