package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/watch"
	"github.com/offstage-dev/offstage/wire"
)

const (
	// textPause is the least time between two reads of a focus. A text that is slow to parse gets a longer one.
	textPause = 50 * time.Millisecond
	// objectBytes is what a snapshot holds for each object that it has yet to send.
	objectBytes = 32

	missedChanges = "changes were missed, so read again what you show"
	missedOutput  = "the log does not reach to this cursor, so read again what you show"
)

// watchSession is one response of /watch.
type watchSession struct {
	*frameStream
	request   *watchRequest
	heartbeat time.Duration
	watcher   *watch.Watcher
	// activity is nil if the request has no focus. marked is its cursor as the client knows it.
	activity *service.Activity
	marked   int64
}

func (g *Gateway) watch(x *exchange) error {
	request, err := x.watchRequest(&g.Options)
	if err != nil {
		return err
	}
	for _, resource := range request.resources() {
		action := service.Action{Verb: "watch", Resource: resource, Namespace: x.namespace}
		if err := x.caller.Authorize(x.Context(), action); err != nil {
			return err
		}
	}
	s := &watchSession{frameStream: g.newFrameStream(x), request: request, heartbeat: g.Options.Heartbeat}
	if request.focus != nil {
		if s.activity, err = g.Service.FollowActivity(x.Context(), x.caller, *request.focus, request.cursor); err != nil {
			return err
		}
		defer s.activity.Close()
	}
	if s.watcher, err = g.Hub.Subscribe(x.Context(), request.filter(x, s.activity)); err != nil {
		return err
	}
	defer s.watcher.Close()
	s.Begin()
	err = s.serve()
	if refusal := x.grant.revoked.Load(); refusal != nil && !errors.Is(err, errClientGone) {
		s.sayRefusal(refusal)
	}
	return err
}

func (s *watchSession) serve() error {
	if err := s.begin(); err != nil {
		return err
	}
	heartbeat := time.NewTicker(s.heartbeat)
	defer heartbeat.Stop()
	// Only one of news and pause is set at a time, and neither without a focus.
	var news <-chan struct{}
	var pause <-chan time.Time
	due := s.activity != nil
	for {
		if due {
			took, err := s.readActivity()
			if err != nil {
				return err
			}
			due, news, pause = false, nil, time.After(max(textPause, 10*took))
		}
		if err := s.Flush(); err != nil {
			return err
		}
		select {
		case <-s.exchange.Context().Done():
			return s.exchange.Context().Err()
		case <-s.watcher.Wake():
			if err := s.sendChanges(); err != nil {
				return err
			}
		case <-news:
			due = true
		case <-pause:
			news, pause = s.activity.Wake(), nil
		case <-heartbeat.C:
			s.Heartbeat()
			// A quiet focus must not leave the client with a cursor that is too old.
			due = news != nil
		}
	}
}

// begin sends the snapshot, if there is to be one, and says that nothing is missed from here on.
func (s *watchSession) begin() error {
	if s.request.wantsSnapshot() {
		objects, claim := s.watcher.Snapshot(), memory.ClaimOf(s.exchange.Context())
		defer claim.Release()
		if err := claim.Resize(s.exchange.Context(), objectBytes*len(objects)); err != nil {
			return err
		}
		for _, object := range objects {
			if err := s.send(0, watch.ObjectFrame(wire.ObjectAdded, object)); err != nil {
				return err
			}
		}
	}
	return s.notify(wire.NoticeFrame{Type: wire.FrameReady, HeartbeatMs: s.heartbeat.Milliseconds()})
}

func (s *watchSession) sendChanges() error {
	changes, missed := s.watcher.Take()
	if missed {
		err := s.notify(wire.NoticeFrame{Type: wire.FrameResync, Message: missedChanges})
		if err != nil || !s.request.wantsSnapshot() {
			return err
		}
		return s.begin()
	}
	for _, change := range changes {
		if err := s.send(0, change.Frame()); err != nil {
			return err
		}
	}
	return nil
}

// readActivity sends what is new in the focus, and returns how long its text took to parse.
func (s *watchSession) readActivity() (parsing time.Duration, err error) {
	if s.activity.Skipped {
		s.activity.Skipped = false
		err = s.notify(wire.NoticeFrame{Type: wire.FrameResync, Message: missedOutput})
	}
	s.parsing = 0
	if err := cmp.Or(err, s.activity.Read(s.exchange.Context(), s)); err != nil {
		return 0, err
	}
	if s.marked != s.activity.Cursor {
		s.marked = s.activity.Cursor
		s.Mark(s.marked)
	}
	return s.parsing, nil
}

// sayRefusal tells the client why its stream ends, which the exchange would no longer send.
func (s *watchSession) sayRefusal(refusal *problem) {
	x := s.exchange
	frame := jsonvalue.Encode(wire.NoticeFrame{Type: wire.FrameError, Status: refusal.status, Message: refusal.Message})
	_ = x.send(func() error {
		_, err := x.response.Write([]byte("data: " + string(frame) + "\n\n"))
		return cmp.Or(err, http.NewResponseController(x.response).Flush())
	})
}
