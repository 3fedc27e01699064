package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"sync"

	"github.com/offstage-dev/offstage/internal/reply"
)

// replyClient returns the service as an exchange's caller sees it.
func (g *Gateway) replyClient(x *exchange) *reply.Client {
	return &reply.Client{
		Service: g.Service, Caller: x.caller, Namespace: x.namespace, Traceparent: x.Header.Get("traceparent"),
	}
}

// delegate has a library serve the request, within the gateway's limits. The library holds on to the body until it
// has answered, and so the body's memory stays claimed.
func (x *exchange) delegate(serve func(w http.ResponseWriter, r *http.Request, body []byte)) error {
	body, err := x.receive()
	if err != nil {
		return err
	}
	request := x.WithContext(x.Context())
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	x.abortive = true
	writer := &limitedWriter{exchange: x}
	serve(writer, request, body)
	// Libraries end a response in good order when its context ends.
	return cmp.Or(writer.err, x.Context().Err())
}

// limitedWriter is the exchange's response with the write timeout and the recheck of rights on every write. It may
// be written to from several goroutines.
type limitedWriter struct {
	exchange *exchange
	mutex    sync.Mutex
	// err is that of the first write that failed.
	err error
}

func (w *limitedWriter) Header() http.Header { return w.exchange.response.Header() }

func (w *limitedWriter) WriteHeader(status int) { _ = w.do(status, func() error { return nil }) }

func (w *limitedWriter) Write(data []byte) (int, error) {
	if err := w.do(http.StatusOK, func() error { return w.exchange.write(data) }); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (w *limitedWriter) Flush() { _ = w.do(http.StatusOK, w.exchange.flush) }

// do makes a write, after the header if that has yet to go. Once the request has ended it writes nothing, so that
// the gateway can say why.
func (w *limitedWriter) do(status int, write func() error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	x := w.exchange
	w.err = cmp.Or(w.err, x.Context().Err())
	if w.err != nil {
		return w.err
	}
	if !x.answered {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Accel-Buffering", "no")
		x.response.WriteHeader(status)
		x.answered, x.streaming = true, true
	}
	w.err = write()
	return w.err
}
