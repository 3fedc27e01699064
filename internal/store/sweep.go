package store

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	sweepInterval = 5 * time.Second
	// uploadLife covers a manager that dies between creating a run's object and admitting it.
	uploadLife = 24 * time.Hour
	sweepBatch = 200
)

// SweepEvery removes what is no longer needed, until ctx ends.
func (s *Store) SweepEvery(ctx context.Context, taskEventLife time.Duration) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.Sweep(ctx, taskEventLife); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not remove old records")
		}
	}, sweepInterval)
	return nil
}

// Sweep removes the records whose objects are gone or that have expired, and the events that are older than
// taskEventLife from the task stream.
func (s *Store) Sweep(ctx context.Context, taskEventLife time.Duration) error {
	now := s.options.Clock.Now()
	return errors.Join(
		s.sweepRecords(ctx, "runs", now, (*Tx).sweepRun),
		s.sweepRecords(ctx, "calls", now, (*Tx).sweepCall),
		s.trimTaskEvents(ctx, now.Add(-taskEventLife)),
		s.sweepFirings(now),
		s.sweepUploads(now.Add(-uploadLife).UnixMilli()),
		s.sweepUsage(now),
		s.Work.exec(`DELETE FROM slots WHERE name IN (SELECT name FROM slots WHERE used = 0 `+s.engine.skipLocked()+`)`),
	)
}

// sweepRecords passes each record of a table that is due to sweep, within a change of its conversation.
func (s *Store) sweepRecords(ctx context.Context, table string, now time.Time, sweep func(*Tx, string) error) error {
	var lastDue int64
	var last Ref
	for ctx.Err() == nil {
		due, err := list(s.Work, func(r row) (Ref, error) {
			err := r.Scan(&last.Conversation, &last.ID, &lastDue)
			return last, err
		}, `SELECT conversation, id, due_at FROM `+table+` WHERE due_at <= $1 AND due_at >= $2
			AND (due_at > $2 OR id > $3) ORDER BY due_at, id LIMIT $4`, now.UnixMilli(), lastDue, last.ID, sweepBatch)
		results := make([]<-chan error, len(due))
		for i, ref := range due {
			results[i] = s.Enqueue(ref.Conversation, func(tx *Tx) error { return sweep(tx, ref.ID) })
		}
		for _, result := range results {
			if failure := <-result; !errors.Is(failure, ErrNotFound) {
				err = errors.Join(err, failure)
			}
		}
		if err != nil || len(due) < sweepBatch {
			return err
		}
	}
	return nil
}

func (tx *Tx) isDue(l *Lifecycle, live bool) bool {
	due := l.dueAt()
	return !live && !due.IsZero() && due.UnixMilli() <= tx.Now.UnixMilli()
}

// sweepRun removes a run with its stream, and its thread if that is private and no other run is at work on it.
func (tx *Tx) sweepRun(id string) error {
	run, err := tx.Run(id)
	if err != nil || !tx.isDue(&run.Lifecycle, run.live()) {
		return err
	}
	for range tx.PeekOpenRuns(id) {
		return nil
	}
	tx.DeleteRun(id)
	for _, s := range []*statement{deleteValues, deleteStreamValues, deleteStream, leaveStream, deleteRequests} {
		tx.own.add(s, id)
	}
	if run.Thread.Name == "" {
		tx.dropPrivateThread(run.Thread.ID, run.ID)
	}
	tx.deleteIfEmpty()
	return nil
}

// dropPrivateThread removes a thread's messages and empties its inbox, once the run that it belongs to is gone.
// A run that followed a task on the thread may be swept after that one, and removes what it added.
func (tx *Tx) dropPrivateThread(thread, swept string) {
	if _, err := tx.Run(thread); thread != swept && !errors.Is(err, ErrNotFound) {
		return
	}
	tx.deleteMessages(thread)
	for _, call := range tx.LiveCalls(func(call *Call) bool { return call.Thread.ID == thread && !call.Open() }) {
		call.Inbox = 0
		tx.SaveCall(call)
	}
}

func (tx *Tx) sweepCall(id string) error {
	call, err := tx.Call(id)
	if err == nil && tx.isDue(&call.Lifecycle, call.live()) {
		tx.DeleteCall(id)
		tx.deleteIfEmpty()
	}
	return err
}

// deleteIfEmpty removes the conversation's own row if the change leaves nothing else of it.
func (tx *Tx) deleteIfEmpty() {
	if _, named := tx.ThreadResource(); !named {
		tx.own.add(deleteEmptyConversation, tx.Conversation())
		tx.own.final = true
	}
}

// trimTaskEvents takes old events off the task stream. Those that are on a run's stream too stay there.
// The bound moves first, so that a reader who finds it unmoved after a read has missed nothing.
func (s *Store) trimTaskEvents(ctx context.Context, before time.Time) error {
	for ctx.Err() == nil {
		ids, err := list(s.Work, column[int64], `SELECT id FROM (
			SELECT id, created_at FROM events WHERE task <> '' ORDER BY id LIMIT $2
		) AS oldest WHERE created_at < $1 ORDER BY id`, before.UnixMilli(), sweepBatch)
		if err != nil || len(ids) == 0 {
			return err
		}
		last := ids[len(ids)-1]
		if err := s.Work.exec(`UPDATE head SET trimmed = $1 WHERE trimmed < $1`, last); err != nil {
			return err
		}
		w := newWrites()
		for _, statement := range []*statement{deleteTaskEventValues, deleteTaskEvents, leaveTaskStream} {
			w.add(statement, last)
		}
		if err := s.committer.commit(w).err; err != nil || len(ids) < sweepBatch {
			return err
		}
	}
	return nil
}
