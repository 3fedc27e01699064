package mcp

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// exchange is one request to the server, as the transport sees it. It travels in the request's context, which the
// SDK passes on to the POST, to each GET that takes up its stream, and to the notice of its cancellation.
type exchange struct {
	// target has the headers of the attempt, and call is nil for a listing.
	target *endpoint.Endpoint
	call   *call

	// delivered says that the server may have acted on the request.
	delivered atomic.Bool
	// result is as the server wrote it. The SDK's copy has its numbers rounded.
	result atomic.Pointer[json.RawMessage]
	// cancelSent is signalled once the server has been told of a cancellation.
	cancelSent chan struct{}
}

type exchangeKey struct{}

func newExchange(ctx context.Context, target *endpoint.Endpoint, c *call) (context.Context, *exchange) {
	x := &exchange{target: target, call: c, cancelSent: make(chan struct{}, 1)}
	return context.WithValue(ctx, exchangeKey{}, x), x
}

// exchangeOf returns nil for a request that the SDK makes by itself.
func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// rawResult returns nil if the result did not come on the request's own stream.
func (x *exchange) rawResult() json.RawMessage {
	if result := x.result.Load(); result != nil {
		return *result
	}
	return nil
}
