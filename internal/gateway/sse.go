package gateway

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/internal/service"
)

// skipper is a sink that drops the first chunks of the log.
type skipper struct {
	service.Sink
	count int32
}

func (s *skipper) Event(id int64, data []byte) {
	if id != 0 && s.count > 0 {
		s.count--
		return
	}
	s.Sink.Event(id, data)
}

// eventStream is a sink that writes server-sent events.
type eventStream struct {
	exchange *exchange
	pending  []byte
}

// serveEvents answers with the stream that follow delivers. A stream that ends without [DONE] was cut off.
func (x *exchange) serveEvents(follow func(service.Sink) error) error {
	stream := &eventStream{exchange: x}
	if err := follow(stream); err != nil {
		return err
	}
	stream.Event(0, []byte("[DONE]"))
	return stream.Flush()
}

func (s *eventStream) Begin() {
	header := s.exchange.response.Header()
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
	s.exchange.begin(http.StatusOK, "text/event-stream")
}

// Event gives the id a frame of its own, since Mastra's client skips any frame that is more than a data line.
func (s *eventStream) Event(id int64, data []byte) {
	s.pending = append(append(append(s.pending, "data: "...), data...), "\n\n"...)
	if id != 0 {
		s.Mark(id)
	}
}

// Mark sets the id from which the client would resume.
func (s *eventStream) Mark(id int64) {
	s.pending = append(strconv.AppendInt(append(s.pending, "id: "...), id, 10), "\n\n"...)
}

func (s *eventStream) Heartbeat() { s.pending = append(s.pending, ": heartbeat\n\n"...) }

func (s *eventStream) Flush() error {
	if err := s.exchange.write(s.pending); err != nil {
		return err
	}
	control := http.NewResponseController(s.exchange.response)
	s.pending = nil
	return clientGone(cmp.Or(control.Flush(), control.SetWriteDeadline(time.Time{})))
}

// cursor returns the id after which the client wants chunks, and whether it named one.
func (x *exchange) cursor() (id int64, named bool, err error) {
	text := strings.TrimSpace(cmp.Or(x.Header.Get("Last-Event-ID"), x.URL.Query().Get("lastEventId")))
	if text == "" {
		return 0, false, nil
	}
	if id, err = strconv.ParseInt(text, 10, 64); err != nil || id < 0 {
		return 0, false, badRequest("Last-Event-ID", "must be an id from this gateway's streams, not %q", text)
	}
	return id, true, nil
}
