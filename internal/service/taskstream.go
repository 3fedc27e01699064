package service

import (
	"context"
	"time"

	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/view"
	"github.com/offstage-dev/offstage/wire"
)

// WatchTasks delivers the events of the tasks in a scope until ctx ends. If read gives no cursor, it begins with an
// event for each running task.
func (s *Service) WatchTasks(
	ctx context.Context, caller Caller, scope store.TaskScope, read Deferred[*int64], to Sink,
) error {
	if err := caller.Authorize(ctx, Action{"watch", Tasks, scope.Namespace, scope.Task}); err != nil {
		return err
	}
	cursor, err := read()
	if err != nil {
		return err
	}
	reader := s.newTaskReader(to, scope, 0)
	if cursor != nil {
		reader.cursor = *cursor
	} else if err := reader.snapshot(); err != nil {
		return err
	}
	return reader.follow(ctx, func() (bool, error) { return false, nil })
}

// FollowTask delivers what the log has of one task after a cursor and, with toEnd, all that comes until it ends.
func (s *Service) FollowTask(ctx context.Context, call *store.Call, cursor int64, toEnd bool, to Sink) error {
	// What came before its record was of an earlier task with the name.
	scope := store.TaskScope{Namespace: call.Namespace, Task: call.Name}
	reader := s.newTaskReader(to, scope, max(cursor, call.Position))
	reader.afterGap = func(bounds store.Bounds) error {
		reader.to.Event(0, resync("the log no longer has the start of this task's chunks"))
		reader.cursor = bounds.Trimmed
		return nil
	}
	return reader.follow(ctx, func() (bool, error) {
		call, err := s.Store.Call(call.ID)
		return err == nil && (!toEnd || !call.Open()), err
	})
}

// taskReader is one reader's place among the events of tasks.
type taskReader struct {
	*Service
	to     Sink
	scope  store.TaskScope
	cursor int64
	// afterGap tells the client that the log does not reach to the cursor, and moves that to where it does.
	afterGap func(store.Bounds) error
}

func (s *Service) newTaskReader(to Sink, scope store.TaskScope, cursor int64) *taskReader {
	to.Begin()
	r := &taskReader{Service: s, to: to, scope: scope, cursor: cursor}
	r.afterGap = func(store.Bounds) error {
		r.to.Event(0, resync("the log does not reach to this cursor; list the tasks to learn what was missed. A snapshot follows."))
		return r.snapshot()
	}
	return r
}

// snapshot sends a chunk for each running task, and moves to the place in the log at which that was so.
func (r *taskReader) snapshot() error {
	var running []*store.Call
	// As a write it falls between two changes, and sees all of the one and none of the other.
	if err := r.Store.Write(func(tx *store.Tx) (err error) {
		r.cursor = tx.Head()
		running, err = tx.RunningTasks(r.scope)
		return err
	}); err != nil {
		return err
	}
	for _, call := range running {
		chunk, err := view.TaskChunk(r.Store.Reader, wire.ChunkTaskRunning, call)
		if err != nil {
			return err
		}
		r.to.Event(0, chunk)
	}
	r.to.Mark(r.cursor)
	return nil
}

// follow sends events until over, which is asked before each read, says so.
func (r *taskReader) follow(ctx context.Context, over func() (bool, error)) error {
	subscription := r.hub.subscribe(r.scope.Topic())
	defer subscription.cancel()
	heartbeat := time.NewTicker(r.Heartbeat)
	defer heartbeat.Stop()
	for {
		last, err := over()
		if err != nil {
			return err
		}
		quietThrough, woken := subscription.news()
		r.cursor = max(r.cursor, quietThrough)
		if woken || last {
			err = r.catchUp()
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
		case <-subscription.wake:
		case <-heartbeat.C:
			r.to.Heartbeat()
		}
	}
}

func (r *taskReader) catchUp() error {
	for more := true; more; {
		before, err := r.Store.Bounds()
		if err != nil {
			return err
		}
		var events []store.Event
		if events, more, err = r.Store.TaskEvents(r.scope, r.cursor, before.Head); err != nil {
			return err
		}
		// Asked again, since the log may be trimmed during the read.
		after, err := r.Store.Bounds()
		if err != nil {
			return err
		}
		if r.cursor < after.Trimmed || r.cursor > before.Head {
			if more, err = true, r.afterGap(after); err != nil {
				return err
			}
			continue
		}
		for _, event := range events {
			deliver(r.to, event, r.cursor)
			r.cursor = event.ID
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
