package service

import (
	"context"
	"time"

	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

// WatchTasks delivers the events of the tasks in a scope until ctx ends. If read gives no cursor, it begins with an
// event for each running task.
func (s *Service) WatchTasks(
	ctx context.Context, caller Caller, scope store.TaskScope, read Deferred[*int64], to Sink,
) error {
	if err := authorizeOwn(ctx, caller, Action{"watch", Tasks, scope.Namespace, scope.Task}); err != nil {
		return err
	}
	scope, to = StoredScope(caller, scope), shownTo(caller, to)
	cursor, err := read()
	if err != nil {
		return err
	}
	issued, err := s.issued(ptr.Deref(cursor, 0))
	if err != nil {
		return err
	}
	to.Begin()
	reader := s.newTaskReader(to, scope, ptr.Deref(cursor, 0))
	if cursor == nil {
		err = reader.snapshot(ctx)
	} else if !issued {
		err = reader.afterGap(ctx, store.Bounds{})
	}
	if err != nil {
		return err
	}
	return reader.follow(ctx, neverOver)
}

func neverOver() (bool, error) { return false, nil }

// StoredScope returns the scope that finds the tasks which a caller means, and for an end user no others.
func StoredScope(caller Caller, scope store.TaskScope) store.TaskScope {
	user := caller.EndUser()
	scope.RunID, scope.Thread, scope.Owner = user.StoredID(scope.RunID), user.StoredID(scope.Thread), user.Owner()
	return scope
}

// FollowTask delivers what the log has of one task after a cursor and, with toEnd, all that comes until it ends.
func (s *Service) FollowTask(
	ctx context.Context, caller Caller, call *store.Call, cursor int64, toEnd bool, to Sink,
) error {
	issued, err := s.issued(cursor)
	if err != nil {
		return err
	}
	to.Begin()
	if !issued {
		cursor = 0
		if err := resync(to, "the log does not reach to this cursor; the task's stream follows from its start"); err != nil {
			return err
		}
	}
	// What came before its record was of an earlier task with the name.
	scope := store.TaskScope{Namespace: call.Namespace, Task: call.Name}
	reader := s.newTaskReader(shownTo(caller, to), scope, max(cursor, call.LogStart))
	reader.afterGap = func(_ context.Context, bounds store.Bounds) error {
		reader.cursor = bounds.Trimmed
		return resync(to, "the log no longer has the start of this task's chunks")
	}
	return reader.follow(ctx, func() (bool, error) {
		call, err := s.Store.Call(call.ID)
		return err == nil && (!toEnd || !call.Open()), err
	})
}

// taskReader is one reader's place among the events of tasks.
//
// Invariant: the sink has had every event of the scope up to cursor, or a Resync for those that the log has lost.
type taskReader struct {
	*Service
	to     Sink
	scope  store.TaskScope
	cursor int64
	// afterGap tells the client that the log does not reach to the cursor, and moves that to where it does.
	afterGap func(context.Context, store.Bounds) error
}

func (s *Service) newTaskReader(to Sink, scope store.TaskScope, cursor int64) *taskReader {
	r := &taskReader{Service: s, to: to, scope: scope, cursor: cursor}
	r.afterGap = func(ctx context.Context, _ store.Bounds) error {
		const why = "the log does not reach to this cursor; list the tasks to learn what was missed. A snapshot follows."
		if err := resync(to, why); err != nil {
			return err
		}
		return r.snapshot(ctx)
	}
	return r
}

// snapshot sends an event for each running task, and moves to the place in the log at which that was so.
func (r *taskReader) snapshot(ctx context.Context) error {
	defer memory.ClaimOf(ctx).Release()
	running, head, err := r.Store.RunningTasks(ctx, r.scope)
	if err != nil {
		return err
	}
	for _, call := range running {
		if err := r.to.Event(0, new(ledger.TaskEvent(event.TaskRunning, call))); err != nil {
			return err
		}
	}
	r.cursor = head
	r.to.Mark(r.cursor)
	return nil
}

// follow sends events until over, which is asked before each read, says so.
func (r *taskReader) follow(ctx context.Context, over func() (bool, error)) error {
	subscription := r.Store.Subscribe(r.scope.Topic(), 0)
	defer subscription.Close()
	heartbeat := time.NewTicker(r.Heartbeat)
	defer heartbeat.Stop()
	for {
		last, err := over()
		if err != nil {
			return err
		}
		news := subscription.News()
		r.cursor = max(r.cursor, news.QuietThrough)
		if news.Unread || last {
			err = r.catchUp(ctx)
		} else {
			// A client whose filter matches nothing for long must not be left with a cursor that is too old.
			r.to.Mark(r.cursor)
			err = r.to.Flush()
		}
		if err != nil {
			return err
		} else if last {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-subscription.Wake:
		case <-heartbeat.C:
			r.to.Heartbeat()
		}
	}
}

func (r *taskReader) catchUp(ctx context.Context) error {
	defer memory.ClaimOf(ctx).Release()
	for more := true; more; {
		before, err := r.Store.Bounds()
		if err != nil {
			return err
		}
		var segments []store.Segment
		if segments, more, err = readPage(ctx, func() ([]store.Segment, bool, error) {
			return r.Store.TaskEvents(r.scope, r.cursor, before.Head)
		}); err != nil {
			return err
		}
		// Asked again, since the log may be trimmed during the read.
		after, err := r.Store.Bounds()
		if err != nil {
			return err
		}
		if r.cursor < after.Trimmed {
			if err := r.afterGap(ctx, after); err != nil {
				return err
			}
			more = true
			continue
		}
		for _, segment := range segments {
			if err := deliver(r.to, segment, r.cursor); err != nil {
				return err
			}
			r.cursor = segment.LastID
		}
		if !more {
			r.cursor = before.Head
		}
		if err := r.to.Flush(); err != nil {
			return err
		}
	}
	return nil
}
