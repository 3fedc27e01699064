package gateway

import (
	"cmp"
	"time"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

func (g *Gateway) streamRun(x *exchange) error { return g.stream(x, &runRequest{}) }

func (g *Gateway) streamRunUntilIdle(x *exchange) error {
	return g.stream(x, &runRequest{untilIdle: true})
}

func (g *Gateway) stream(x *exchange, request *runRequest) error {
	cursor, resumes, cursorErr := x.cursor()
	err := cmp.Or(x.decode(request.readers()), cursorErr)
	if err != nil {
		return err
	}
	var run *store.Run
	if resumes {
		// A client that reconnects to a run that has since been deleted must not start it again.
		run, err = g.run(x, request.runID)
	} else {
		run, err = g.Service.Start(x.Context(), x.caller, request.forService(x))
	}
	if err != nil {
		return err
	}
	return g.streamFrom(x, run, cursor, 0, request.maxIdle)
}

// streamFrom serves a run's stream from a cursor to its end, less its first skip chunks.
func (g *Gateway) streamFrom(x *exchange, run *store.Run, cursor int64, skip int32, maxIdle time.Duration) error {
	return x.serveEvents(skip, func(to *eventStream) error {
		return g.Service.FollowRun(x.Context(), x.caller, run, cursor, maxIdle, to)
	})
}

// forService joins a body with what the request's path and headers say.
func (r *runRequest) forService(x *exchange) *service.RunRequest {
	request := &service.RunRequest{
		RunRef: x.runRef(r.runID), Thread: r.thread, UntilIdle: r.untilIdle, IfBusy: r.ifBusy,
		Context: r.context, Timeout: r.timeout, ExtraInstructions: r.system, Options: r.options,
		Traceparent: x.Header.Get("traceparent"),
	}
	if r.messages.given() {
		request.Messages = func() ([]chat.Message, error) { return parseMessages(r.messages) }
	}
	return request
}
