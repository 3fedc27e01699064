package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/view"
	"github.com/offstage-dev/offstage/wire"
)

// follower is one reader's place on a run's stream.
type follower struct {
	*Service
	to     Sink
	cursor int64
	// maxIdle ends the stream after that long with no chunk, between turns. 0 means never.
	maxIdle time.Duration
}

// FollowRun delivers a run's stream from a cursor to its end. Unless maxIdle is 0, it ends early after that long
// with no event between turns.
func (s *Service) FollowRun(ctx context.Context, run *store.Run, cursor int64, maxIdle time.Duration, to Sink) error {
	_, err := s.followRun(ctx, run.ID, cursor, maxIdle, to)
	return err
}

// FollowResumed delivers all that follows from an answer: the stream of the run that waits for the task, or if none
// does, the task's own events until it ends or suspends again.
func (s *Service) FollowResumed(ctx context.Context, resumed *Resumed, maxIdle time.Duration, to Sink) error {
	call := resumed.Task
	run := call.Follower
	if call.Mode == store.ModeAwaited {
		run = call.Origin.Run
	}
	if run != "" {
		_, err := s.followRun(ctx, run, resumed.cursor, maxIdle, to)
		return err
	}
	return s.newTaskReader(to, call.Scope(), resumed.cursor).follow(ctx, func() (bool, error) {
		call, err := s.Store.Call(call.ID)
		return err == nil && (!call.Open() || call.Phase == v1alpha1.PhaseSuspended), err
	})
}

// followRun returns the id of the last run that it read.
func (s *Service) followRun(
	ctx context.Context, run string, cursor int64, maxIdle time.Duration, to Sink,
) (last string, err error) {
	foreign, err := s.beyondLog(cursor)
	if err != nil {
		return "", err
	}
	to.Begin()
	if foreign {
		cursor = 0
		to.Event(0, resync("the log does not reach to this cursor; the run's stream follows from its start"))
	}
	return (&follower{Service: s, to: to, cursor: cursor, maxIdle: maxIdle}).follow(ctx, run)
}

// NothingLeft reports whether FollowRun would end at once, with nothing to deliver.
func (s *Service) NothingLeft(_ context.Context, run *store.Run, cursor int64) (bool, error) {
	over, overErr := s.nothingLeft(run.ID, cursor)
	foreign, err := s.beyondLog(cursor)
	return over && !foreign, cmp.Or(overErr, err)
}

// nothingLeft reports whether a run's stream has ended with no chunk after a cursor.
func (s *Service) nothingLeft(run string, cursor int64) (bool, error) {
	events, _, err := s.Store.RunEvents(run, cursor)
	isChunk := func(event store.Event) bool { return event.Marker == "" }
	if err != nil || len(events) == 0 || slices.ContainsFunc(events, isChunk) {
		return false, err
	}
	last := events[len(events)-1]
	if last.Marker == store.MarkerFollow {
		return s.nothingLeft(string(last.Body), max(cursor, last.ID))
	}
	return last.Marker == store.MarkerEnd, nil
}

// beyondLog reports whether a cursor comes from another database, or from this one before it was restored.
func (s *Service) beyondLog(cursor int64) (bool, error) {
	if cursor == 0 {
		return false, nil
	}
	bounds, err := s.Store.Bounds()
	return cursor > bounds.Head, err
}

func resync(message string) json.RawMessage {
	return jsonvalue.Encode(wire.Chunk[wire.Notice]{Type: wire.ChunkResync, Payload: wire.Notice{Message: message}})
}

// follow reads a run's stream to its end, and then that of any run that continues it. It returns the last run's id.
func (f *follower) follow(ctx context.Context, run string) (string, error) {
	for {
		next, err := f.followOne(ctx, run)
		if next == "" {
			return run, err
		}
		run = next
	}
}

func (f *follower) followOne(ctx context.Context, id string) (next string, err error) {
	subscription := f.hub.subscribe(id)
	defer subscription.cancel()
	heartbeat := time.NewTicker(f.Heartbeat)
	defer heartbeat.Stop()
	for {
		last, err := f.catchUp(id)
		switch {
		case err != nil || last.Marker == store.MarkerEnd:
			return "", err
		case last.Marker == store.MarkerFollow:
			return string(last.Body), nil
		}
		if over, err := f.wait(ctx, id, subscription.wake, heartbeat.C); over || err != nil {
			return "", err
		}
	}
}

// catchUp delivers all that the log has, and returns the last event.
func (f *follower) catchUp(id string) (last store.Event, err error) {
	for more := true; more; {
		var events []store.Event
		if events, more, err = f.Store.RunEvents(id, f.cursor); err != nil {
			return last, err
		}
		for _, last = range events {
			if last.Marker == "" {
				deliver(f.to, last, f.cursor)
			}
			f.cursor = max(f.cursor, last.ID)
		}
		if last.Marker == store.MarkerEnd && !more {
			// The end of the stream shares this write.
			return last, nil
		}
		if err := f.to.Flush(); err != nil {
			return last, err
		}
	}
	return last, nil
}

// wait returns when the stream has grown, or reports that it is over for this reader.
func (f *follower) wait(ctx context.Context, id string, wake <-chan struct{}, heartbeat <-chan time.Time) (over bool, err error) {
	var idle <-chan time.Time
	if f.maxIdle > 0 {
		idle = time.After(f.maxIdle)
	}
	for {
		timedOut := false
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-wake:
			return false, nil
		case <-heartbeat:
			f.to.Heartbeat()
		case <-idle:
			timedOut = true
		}
		run, err := f.Store.Run(id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			f.to.Event(0, resync("the run was deleted, and the rest of its stream with it"))
			return true, nil
		case err != nil:
			return true, err
		case timedOut && run.Stage == store.StageIdle:
			// The turn may have ended just now, with chunks that this reader has yet to get.
			if unread, _, err := f.Store.RunEvents(id, f.cursor); err != nil || len(unread) > 0 && unread[len(unread)-1].ID > f.cursor {
				return false, err
			}
			f.to.Event(0, view.Chunk(run.RunID, wire.ChunkIdleTimeout, wire.Notice{
				Message: fmt.Sprintf("nothing happened for maxIdleMs (%d); the run goes on, and a request with its runId attaches to it", f.maxIdle.Milliseconds()),
			}))
			return true, nil
		}
		if err := f.to.Flush(); err != nil {
			return true, err
		}
	}
}
