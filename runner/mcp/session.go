package mcp

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const (
	// setupTimeout bounds the handshake, and a listing of tools.
	setupTimeout = 30 * time.Second
	// closeTimeout bounds telling the server of a cancellation, and of a session's end.
	closeTimeout = 5 * time.Second
)

// session is one conversation with a server.
type session struct {
	*sdk.ClientSession
	*transport
	// taskSupport holds what each tool that was listed says of tasks.
	taskSupport sync.Map
}

var implementation = &sdk.Implementation{Name: "offstage", Version: v1alpha1.GroupVersion.Version}

// capabilities says that the client can be asked questions and follow tasks. Servers offer some tools only to those.
func capabilities() *sdk.ClientCapabilities {
	offered := &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{
		Form: &sdk.FormElicitationCapabilities{},
		URL:  &sdk.URLElicitationCapabilities{},
	}}
	offered.AddExtension(tasksExtension, nil)
	return offered
}

func newClient(options sdk.ClientOptions) *sdk.Client {
	options.Capabilities = capabilities()
	options.MultiRoundTrip = &sdk.MultiRoundTripOptions{Disabled: true}
	return sdk.NewClient(implementation, &options)
}

// connect opens a session, which outlasts ctx so that it can be closed in good order.
func connect(
	ctx context.Context, httpClient *http.Client, target *endpoint.Endpoint, options sdk.ClientOptions,
) (*session, error) {
	t := &transport{client: httpClient, target: target, unsubscribed: make(chan struct{}, 1)}
	t.handshake.target = target
	t.life, t.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	connection, err := (&sdk.StreamableClientTransport{
		Endpoint:   target.String(),
		HTTPClient: &http.Client{Transport: t, CheckRedirect: followNone},
		// The transport has the real limit.
		MaxEventSize: 2 * maxMessageBytes,
		// The SDK would fail a call because a proxy keeps cutting an idle stream. The transport knows when to give up.
		MaxRetries: math.MaxInt32,
	}).Connect(ctx)
	if err != nil {
		t.abort(err)
		return nil, err
	}
	t.reply = connection.Write
	context.AfterFunc(t.life, func() { _ = connection.Close() })

	handshake, cancel := context.WithTimeoutCause(ctx, setupTimeout,
		target.Errorf("%s did not finish the MCP handshake in %s", target, setupTimeout))
	defer cancel()
	defer context.AfterFunc(handshake, func() { t.abort(context.Cause(handshake)) })()

	s := &session{transport: t}
	if s.ClientSession, err = newClient(options).Connect(handshake, connected{connection}, nil); err != nil {
		err = s.explain(handshake, err)
		t.abort(err)
		return nil, err
	}
	return s, nil
}

// followNone leaves redirects to the client below the transport.
func followNone(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// connected hands the SDK a connection that is already open.
type connected struct{ connection sdk.Connection }

func (c connected) Connect(context.Context) (sdk.Connection, error) { return c.connection, nil }

// awaitCancelSent waits for the notice that the SDK sends in the background, and would drop on close.
func (s *session) awaitCancelSent(x *exchange) {
	select {
	case <-x.cancelSent:
	case <-s.life.Done():
	case <-time.After(closeTimeout):
	}
}

// close handles the notifications that have arrived, and ends the session on the server.
func (s *session) close() {
	end := func() { s.abort(s.target.Errorf("the session with %s has ended", s.target)) }
	defer time.AfterFunc(closeTimeout, end).Stop()
	defer end()
	// A server that misses this request expires the session by itself.
	_ = s.Close()
}

// explain turns an error of the SDK into one that holds no secret and says whether to retry.
func (s *session) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return failure
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refusalOf(s.target, refusal)
	}
	return s.target.Errorf("no valid MCP answer from %s: %v", s.target, err)
}

func refusalOf(target *endpoint.Endpoint, refusal *jsonrpc.Error) *runner.Error {
	failure := target.Errorf("%s answered with MCP error %d: %s", target, refusal.Code, refusal.Message)
	failure.Permanent = refusal.Code == jsonrpc.CodeInvalidParams || refusal.Code == jsonrpc.CodeMethodNotFound
	return failure
}
