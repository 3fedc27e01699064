package world

import (
	"context"
	"net/http"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	events "github.com/tmaxmax/go-sse"

	"github.com/offstage-dev/offstage/test/sse"
)

// Frame is one frame of a watch.
type Frame struct {
	JSON string
	// Cursor is the id from which a client would resume after it.
	Cursor string
}

// At returns the text at a gjson path.
func (f Frame) At(path string) string { return gjson.Get(f.JSON, path).String() }

// Watch is an open request for /watch, which a library for server-sent events reads.
type Watch struct {
	// Seen holds the frames that the spec has taken so far.
	Seen  []Frame
	Close func()

	frames chan Frame
}

// Watch opens /watch with a query, and reads up to the frame that says that it is ready.
func (w *World) Watch(gateway sse.Client, query string) *Watch {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithCancel(w.StreamContext())
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, gateway.URL+"/watch?"+query, nil))
	request.Header.Set("Authorization", "Bearer "+gateway.Token)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The goroutine below closes it.
	gomega.Expect(response).To(gomega.HaveHTTPStatus(http.StatusOK))
	watch := &Watch{Close: cancel, frames: make(chan Frame)}
	go func() {
		defer response.Body.Close()
		defer close(watch.frames)
		for event, err := range events.Read(response.Body, &events.ReadConfig{MaxEventSize: 64 << 20}) {
			if err != nil || event.Data == "" {
				continue
			}
			select {
			case watch.frames <- Frame{JSON: event.Data, Cursor: event.LastEventID}:
			case <-ctx.Done():
				return
			}
		}
	}()
	watch.Until("type", "ready")
	return watch
}

// Until reads up to the first frame that matches every pair of a gjson path and its value.
func (w *Watch) Until(pairs ...string) Frame {
	ginkgo.GinkgoHelper()
	timeout := time.After(Patience)
	for {
		var frame Frame
		select {
		case frame = <-w.frames:
		case <-timeout:
		}
		gomega.Expect(frame.JSON).NotTo(gomega.BeEmpty(), "no frame with %q came after %.300v", pairs, w.Seen)
		w.Seen = append(w.Seen, frame)
		matches := true
		for i := 0; i < len(pairs); i += 2 {
			matches = matches && frame.At(pairs[i]) == pairs[i+1]
		}
		if matches {
			return frame
		}
	}
}

// Values returns what the frames of a type that were seen have at a gjson path.
func (w *Watch) Values(frameType, path string) (values []string) {
	for _, frame := range w.Seen {
		if frame.At("type") == frameType {
			values = append(values, frame.At(path))
		}
	}
	return values
}
