package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

// runReader is one reader's place on a run's stream.
//
// Invariant: the sink has had every event of the stream up to cursor, once and in order. The reader subscribes
// before it reads, so an event is either in the database by then or in the subscription's news. One that is in both
// is skipped by its id.
type runReader struct {
	*Service
	to     Sink
	cursor int64
	// maxIdle ends the stream after that long with no event, between turns. 0 means never.
	maxIdle time.Duration
	// led says that the reader came to this stream from another.
	led bool
}

// FollowRun delivers a run's stream from a cursor to its end. Unless maxIdle is 0, it ends early after that long
// with no event between turns.
func (s *Service) FollowRun(
	ctx context.Context, caller Caller, run *store.Run, cursor int64, maxIdle time.Duration, to Sink,
) error {
	_, err := s.followRun(ctx, run, cursor, maxIdle, shownTo(caller, to))
	return err
}

// FollowAlone is FollowRun that does not go on with the stream of a run that takes over. It reports whether one has.
func (s *Service) FollowAlone(
	ctx context.Context, caller Caller, run *store.Run, cursor int64, to Sink,
) (continued bool, err error) {
	to.Begin()
	reader := &runReader{Service: s, to: shownTo(caller, to), cursor: cursor}
	next, err := reader.followOne(ctx, run.ID, logStartOf(run, cursor))
	return next != "", err
}

// FollowResumed delivers all that follows from an answer: the stream of the run that waits for the task, or if none
// does, the task's own events until it ends or suspends again.
func (s *Service) FollowResumed(
	ctx context.Context, caller Caller, resumed *Resumed, maxIdle time.Duration, to Sink,
) error {
	call, to := resumed.stored, shownTo(caller, to)
	run := call.Follower
	if call.Mode == store.ModeAwaited {
		run = call.Origin.Run
	}
	to.Begin()
	if run != "" {
		_, err := (&runReader{Service: s, to: to, cursor: resumed.cursor, maxIdle: maxIdle}).follow(ctx, run, 0)
		return err
	}
	return s.newTaskReader(to, call.Scope(), resumed.cursor).follow(ctx, func() (bool, error) {
		call, err := s.Store.Call(call.ID)
		return err == nil && (!call.Open() || call.Suspended()), err
	})
}

// followRun returns the id of the last run that it read.
func (s *Service) followRun(
	ctx context.Context, run *store.Run, cursor int64, maxIdle time.Duration, to Sink,
) (last string, err error) {
	issued, err := s.issued(cursor)
	if err != nil {
		return "", err
	}
	to.Begin()
	if !issued {
		cursor = 0
		if err := resync(to, "the log does not reach to this cursor; the run's stream follows from its start"); err != nil {
			return "", err
		}
	}
	reader := &runReader{Service: s, to: to, cursor: cursor, maxIdle: maxIdle}
	return reader.follow(ctx, run.ID, logStartOf(run, cursor))
}

// logStartOf returns where a run began in the log if a reader wants all of its stream, and otherwise 0.
func logStartOf(run *store.Run, cursor int64) int64 {
	if cursor != 0 {
		return 0
	}
	return run.LogStart
}

// NothingLeft reports whether FollowRun would end at once, with nothing to deliver.
func (s *Service) NothingLeft(_ context.Context, run *store.Run, cursor int64) (bool, error) {
	if cursor == 0 && run.Open() {
		return false, nil
	}
	over, overErr := s.nothingLeft(run.ID, cursor, false)
	issued, err := s.issued(cursor)
	return over && issued, cmp.Or(overErr, err)
}

// nothingLeft reports whether a run's stream has ended with no event after a cursor.
func (s *Service) nothingLeft(run string, cursor int64, led bool) (bool, error) {
	segments, _, err := s.Store.RunEvents(run, cursor)
	hasEvents := func(segment store.Segment) bool { return segment.Marker == "" }
	if err != nil || len(segments) == 0 || slices.ContainsFunc(segments, hasEvents) {
		return false, err
	}
	last := segments[len(segments)-1]
	if leadsOn(last, led) {
		return s.nothingLeft(last.Next, max(cursor, last.LastID), true)
	}
	return last.Marker == store.MarkerEnd, nil
}

// leadsOn reports whether the last segment of a stream sends a reader on to another. A run that ends early does so
// only for those who were led to it: they wait for tasks that it has passed on.
func leadsOn(last store.Segment, led bool) bool {
	return last.Marker == store.MarkerFollow || led && last.Next != ""
}

// follow reads a run's stream to its end, and then that of any run that continues it. It returns the last run's id.
func (r *runReader) follow(ctx context.Context, run string, logStart int64) (string, error) {
	for {
		next, err := r.followOne(ctx, run, logStart)
		if next == "" {
			return run, err
		}
		run, logStart, r.led = next, 0, true
	}
}

func (r *runReader) followOne(ctx context.Context, id string, logStart int64) (next string, err error) {
	subscription := r.Store.Subscribe(id, logStart)
	defer subscription.Close()
	heartbeat := time.NewTicker(r.Heartbeat)
	defer heartbeat.Stop()
	for {
		last, err := r.catchUp(ctx, id, subscription.News())
		switch {
		case err == nil && leadsOn(last, r.led):
			return last.Next, nil
		case err != nil || last.Marker == store.MarkerEnd:
			// The end of the stream shares the adapter's last write.
			return "", err
		}
		if err := r.to.Flush(); err != nil {
			return "", err
		}
		memory.ClaimOf(ctx).Release()
		if over, err := r.wait(ctx, id, subscription.Wake, heartbeat.C); over || err != nil {
			return "", err
		}
	}
}

// catchUp delivers all that has come, and returns the last segment of the stream if that is among it.
func (r *runReader) catchUp(ctx context.Context, id string, news store.News) (last store.Segment, err error) {
	// A read of the database may have been ahead of the news. An end marker that it saw overruled must not count.
	segments := slices.DeleteFunc(news.Segments, func(s store.Segment) bool { return s.LastID <= r.cursor })
	read := func() ([]store.Segment, bool, error) { return r.Store.RunEvents(id, r.cursor) }
	// News for which there is no memory now is read again when there is.
	more := news.Unread || !memory.ClaimOf(ctx).TryResize(costOf(segments))
	for {
		if more {
			if segments, more, err = readPage(ctx, read); err != nil {
				return last, err
			}
		}
		for _, last = range segments {
			if err := deliver(r.to, last, r.cursor); err != nil {
				return last, err
			}
			r.cursor = max(r.cursor, last.LastID)
		}
		if !more {
			return store.Segment{Marker: last.Marker, Next: last.Next}, nil
		}
	}
}

// wait returns when the stream has grown, or reports that it is over for this reader.
func (r *runReader) wait(
	ctx context.Context, id string, wake <-chan struct{}, heartbeat <-chan time.Time,
) (over bool, err error) {
	var idle <-chan time.Time
	if r.maxIdle > 0 {
		idle = time.After(r.maxIdle)
	}
	for {
		timedOut := false
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-wake:
			return false, nil
		case <-heartbeat:
			r.to.Heartbeat()
		case <-idle:
			timedOut = true
		}
		run, err := r.Store.Run(id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return true, resync(r.to, "the run was deleted, and the rest of its stream with it")
		case err != nil:
			return true, err
		case timedOut && (run.Stage == store.StageIdle || run.Stage == store.StageAwaitingModel):
			// The turn may have ended just now, with events that this reader has yet to get.
			unread, _, err := r.Store.RunEvents(id, r.cursor)
			if err != nil || len(unread) > 0 && unread[len(unread)-1].LastID > r.cursor {
				return false, err
			}
			return true, r.to.Event(0, &event.Event{Type: event.IdleTimeout, Run: run.RunID, Text: fmt.Sprintf(
				"nothing happened for maxIdleMs (%d); the run goes on, and a request with its runId attaches to it",
				r.maxIdle.Milliseconds())})
		}
		if err := r.to.Flush(); err != nil {
			return true, err
		}
	}
}
