package gateway

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/internal/payload"
)

// flushBytes is how much of a stream is gathered for one write, and so all that a reader who has stalled holds up.
const flushBytes = 32 << 10

// eventStream is a sink that writes Mastra's chunks as server-sent events.
type eventStream struct {
	exchange *exchange
	// skip is how many of the log's chunks are yet to be left out.
	skip    int32
	pending []byte
	turn    mastra.Turn
}

// serveEvents answers with the stream that follow delivers. A stream that ends without [DONE] was cut off.
func (x *exchange) serveEvents(skip int32, follow func(*eventStream) error) error {
	stream := &eventStream{exchange: x, skip: skip}
	if err := follow(stream); err != nil {
		return err
	}
	stream.pending = append(stream.pending, "data: [DONE]\n\n"...)
	return stream.Flush()
}

func (s *eventStream) Begin() {
	s.exchange.streaming = true
	header := s.exchange.response.Header()
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
	s.exchange.begin(http.StatusOK, "text/event-stream")
}

// Event gives the id a frame of its own, since Mastra's client skips any frame that is more than a data line. It
// follows the event's last chunk, so that a client who resumes from it has them all.
func (s *eventStream) Event(id int64, e *event.Event) error {
	if err := s.noteTurn(id, e); err != nil {
		return err
	}
	sent := false
	for _, chunk := range s.turn.Chunks(e) {
		if id != 0 && s.skip > 0 {
			s.skip--
			continue
		}
		s.pending = append(s.pending, "data: "...)
		if err := payload.Expand(chunk, s.exchange.values, s.append); err != nil {
			return err
		}
		s.pending, sent = append(s.pending, "\n\n"...), true
	}
	if sent && id != 0 {
		s.Mark(id)
	}
	return nil
}

// Data adds a frame.
func (s *eventStream) Data(data []byte) error {
	s.pending = append(s.pending, "data: "...)
	err := s.append(data)
	s.pending = append(s.pending, "\n\n"...)
	return err
}

func (s *eventStream) append(data []byte) error {
	if len(s.pending)+len(data) <= flushBytes {
		s.pending = append(s.pending, data...)
		return nil
	}
	err := s.exchange.write(s.pending)
	s.pending = s.pending[:0]
	if err != nil {
		return err
	} else if len(data) > flushBytes {
		return s.exchange.write(data)
	}
	s.pending = append(s.pending, data...)
	return nil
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
	s.pending = nil
	return s.exchange.flush()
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
