package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const (
	// A reply may hold its result twice: structured, and escaped as text.
	maxMessageBytes = 3 * runner.MaxResultBytes
	maxRefusalBytes = 64 << 10
	// A server is gone once this many tries in a row to reopen a stream get no answer.
	maxUnansweredStreams = 3
)

// transport carries the requests of one session. It adds the Tool's credentials,
// which the SDK never sees, and words failures as the HTTP runner does.
type transport struct {
	callRouter
	client *http.Client
	target *endpoint.Endpoint
	// life bounds every request, also those that the SDK detaches from their context.
	life  context.Context
	abort context.CancelCauseFunc

	// unsubscribed is signalled when the subscription to changes ends, which the SDK neither reports nor repairs.
	unsubscribed      chan struct{}
	unansweredStreams atomic.Int32
	// handshake is the exchange of initialize, whose result says more than the SDK keeps.
	handshake exchange
	// keepOpen says that a task lives in the session, so the server is not told when this process leaves it.
	keepOpen atomic.Bool
}

// RoundTrip sends one of the SDK's requests.
//
// Invariant: the callRouter sees each message of an exchange before the SDK does,
// and the request ends with the session.
func (t *transport) RoundTrip(original *http.Request) (*http.Response, error) {
	var message []byte
	if original.Body != nil {
		defer original.Body.Close()
		var err error
		if message, err = io.ReadAll(original.Body); err != nil {
			return nil, err
		}
	}
	x := exchangeOf(original.Context())
	if x != nil && isCancellation(message) {
		defer signal(x.cancelSent)
	}
	if t.life.Err() != nil {
		return nil, context.Cause(t.life)
	}
	switch method := gjson.GetBytes(message, "method").Str; {
	case original.Method == http.MethodDelete && t.keepOpen.Load():
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
	case method == "initialize":
		x = &t.handshake
	case method == "tools/call" && x != nil && x.call.asTask:
		var err error
		if message, err = x.call.askForTask(message); err != nil {
			return nil, err
		}
	}

	ctx, cancel := context.WithCancel(original.Context())
	detach := context.AfterFunc(t.life, cancel)
	response, err := t.send(ctx, x, original, message)
	if err != nil {
		detach()
		cancel()
		return nil, err
	}
	body := response.Body
	finish := func() error {
		defer cancel()
		detach()
		if original.Header.Get("Mcp-Method") == "subscriptions/listen" {
			signal(t.unsubscribed)
		}
		return body.Close()
	}
	isStream := isEventStream(response)
	var metered io.Reader = body
	if x != nil && x.call != nil {
		metered = memory.ClaimOf(ctx).Meter(ctx, body, isStream)
	}
	if isStream {
		response.Body = t.filter(x, metered, finish)
		return response, nil
	}
	defer func() { _ = finish() }()
	whole, failure := t.readWhole(x, metered)
	if failure != nil {
		return nil, failure
	}
	response.Body = io.NopCloser(bytes.NewReader(whole))
	return response, nil
}

func (t *transport) filter(x *exchange, body io.Reader, finish func() error) io.ReadCloser {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessageBytes)
	return &eventFilter{
		lines: lines, close: finish,
		take: func(data []byte) bool { return t.take(t.life, x, data) },
		tooLarge: func() {
			if x != nil && x.call != nil {
				x.call.interrupt(runner.TooLarge())
			} else {
				t.abort(runner.TooLarge())
			}
		},
	}
}

// readWhole reads a reply that is no stream. Had the SDK found it cut off or broken,
// it would end the session, and with that every other call.
func (t *transport) readWhole(x *exchange, body io.Reader) ([]byte, *runner.Error) {
	whole, err := io.ReadAll(io.LimitReader(body, maxMessageBytes+1))
	switch {
	case err != nil:
		return nil, t.target.Errorf("the reply of %s broke off: %v", t.target, err).Unconfirm()
	case len(whole) > maxMessageBytes:
		return nil, runner.TooLarge()
	case x == nil:
	case json.Valid(whole):
		t.take(t.life, x, whole)
	case len(whole) > 0:
		return nil, t.target.Errorf("no valid MCP answer from %s: the reply is not JSON", t.target)
	}
	return whole, nil
}

func (t *transport) send(
	ctx context.Context, x *exchange, original *http.Request, message []byte,
) (*http.Response, error) {
	target := t.target
	if x != nil {
		target = x.target
		x.delivered.Store(true)
	}
	request, err := target.NewRequest(ctx, original.Method, message)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, original.Header)
	endpoint.ForbidReplay(request.Header)

	response, err := endpoint.Send(t.client, request)
	if err != nil {
		failure := target.Unanswered(err)
		if x != nil && request.Method == http.MethodPost && endpoint.NeverConnected(err) && !isCancellation(message) {
			x.delivered.Store(false)
		}
		reopensStream := request.Method == http.MethodGet && ctx.Err() == nil
		if reopensStream && t.unansweredStreams.Add(1) >= maxUnansweredStreams {
			t.abort(failure)
		}
		return nil, failure
	}
	t.unansweredStreams.Store(0)
	// The SDK reads this refusal to agree on a version of the protocol.
	negotiating := response.StatusCode == http.StatusBadRequest && request.Header.Get("Mcp-Method") == "server/discover"
	if request.Method != http.MethodPost || response.StatusCode/100 == 2 || negotiating {
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	response.Body = io.NopCloser(bytes.NewReader(body))
	failure := target.Refused(response)
	if request.Header.Get("Mcp-Session-Id") != "" && isSessionLost(response.StatusCode, body) {
		failure.Permanent = false
		if x != nil && !isCancellation(message) {
			x.delivered.Store(false)
		}
	}
	return nil, failure
}

var aboutSession = regexp.MustCompile(`(?i)session|not initialized|^\s*$`)

// isSessionLost reads the answer to a request that named a session. The protocol says 404, and many servers 400.
func isSessionLost(status int, body []byte) bool {
	return status == http.StatusNotFound || (status == http.StatusBadRequest && aboutSession.Match(body))
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

func isCancellation(message []byte) bool {
	decoded, _ := jsonrpc.DecodeMessage(message)
	request, ok := decoded.(*jsonrpc.Request)
	return ok && request.Method == "notifications/cancelled"
}

// signal leaves a token in a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
