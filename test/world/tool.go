package world

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/onsi/ginkgo/v2"
)

// Endpoint is an HTTP server on loopback whose requests wait for the spec to answer them. It plays
// a tool or a webhook.
type Endpoint struct {
	URL string

	waiting chan *Call

	mu                    sync.Mutex
	handler               func(*Call)
	calls                 []*Call
	inFlight, maxInFlight int
}

// Call is one request to an Endpoint. Answering one that is gone does nothing.
type Call struct {
	Method, Path string
	Header       http.Header
	Body         string
	// Task is the header Offstage-Task.
	Task string
	// Gone is closed once the call has been answered, or the manager has given it up.
	Gone <-chan struct{}

	writes chan write
}

// write adds to a response, and says whether that was the end of it.
type write func(http.ResponseWriter) (done bool)

// Endpoint starts a server that lasts for the spec.
func (w *World) Endpoint() *Endpoint {
	e := &Endpoint{waiting: make(chan *Call)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(e.serve))
	server.Config.BaseContext = func(net.Listener) context.Context { return w.Ctx }
	server.Start()
	e.URL = server.URL
	w.servers = append(w.servers, server)
	return e
}

// Field points a Tool at the endpoint.
func (e *Endpoint) Field() string {
	return fmt.Sprintf("http: {url: %q}", e.URL)
}

// Tool applies an HTTP Tool, and returns the endpoint behind it.
func (w *World) Tool(name string, spec ...string) *Endpoint {
	ginkgo.GinkgoHelper()
	e := w.Endpoint()
	w.Apply("Tool", name, append([]string{e.Field()}, spec...)...)
	return e
}

// Handle answers requests from now on, in place of [Endpoint.Next]. The handler may block.
func (e *Endpoint) Handle(handler func(*Call)) *Endpoint {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handler = handler
	return e
}

// Returning answers every request with the same JSON.
func (e *Endpoint) Returning(result string) *Endpoint {
	return e.Handle(func(call *Call) { call.Return(result) })
}

// Next waits for a request. It skips those that the manager has given up.
func (e *Endpoint) Next() *Call {
	ginkgo.GinkgoHelper()
	return receive(e.waiting, "the endpoint got no request")
}

// Calls returns every request so far, in order of arrival.
func (e *Endpoint) Calls() []*Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.calls)
}

// MaxInFlight returns the most requests that were open at once.
func (e *Endpoint) MaxInFlight() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.maxInFlight
}

func (e *Endpoint) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	call := &Call{
		Method: r.Method,
		Path:   r.URL.Path,
		Header: r.Header,
		Body:   string(body),
		Task:   r.Header.Get("Offstage-Task"),
		Gone:   r.Context().Done(),
		writes: make(chan write),
	}
	offer := e.waiting
	if handler := e.begin(call); handler != nil {
		offer = nil
		go func() {
			defer ginkgo.GinkgoRecover()
			handler(call)
		}()
	}
	defer e.end()
	for {
		select {
		case offer <- call:
			offer = nil
		case write := <-call.writes:
			if write(w) {
				return
			}
			_ = http.NewResponseController(w).Flush()
		case <-call.Gone:
			return
		}
	}
}

func (e *Endpoint) begin(call *Call) func(*Call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, call)
	e.inFlight++
	e.maxInFlight = max(e.maxInFlight, e.inFlight)
	return e.handler
}

func (e *Endpoint) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.inFlight--
}

// Output streams a line of JSON or text. The call can still return or suspend.
func (c *Call) Output(data string) *Call {
	return c.send(func(w http.ResponseWriter) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: output\ndata: %s\n\n", data)
		return false
	})
}

// Return answers with a JSON result.
func (c *Call) Return(result string) *Call {
	return c.finish("result", http.StatusOK, result)
}

// Reply answers with a status, a JSON body, and headers as pairs of name and value.
func (c *Call) Reply(status int, body string, headers ...string) *Call {
	return c.send(func(w http.ResponseWriter) bool {
		writeJSON(w, status, body, headers...)
		return true
	})
}

// Suspend answers with a JSON suspend payload.
func (c *Call) Suspend(payload string) *Call {
	return c.finish("suspend", http.StatusOK, payload)
}

// Fail answers with an HTTP error, or with an error event if there has been output.
func (c *Call) Fail(status int, message string) *Call {
	return c.finish("error", status, message)
}

func (c *Call) finish(event string, status int, data string) *Call {
	return c.send(func(w http.ResponseWriter) bool {
		if w.Header().Get("Content-Type") == "text/event-stream" {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
			return true
		}
		if event == "suspend" {
			w.Header().Set("Offstage-Suspend", "true")
		}
		writeJSON(w, status, data)
		return true
	})
}

func writeJSON(w http.ResponseWriter, status int, body string, headers ...string) {
	w.Header().Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		w.Header().Set(pair[0], pair[1])
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func (c *Call) send(write write) *Call {
	select {
	case c.writes <- write:
	case <-c.Gone:
	}
	return c
}
