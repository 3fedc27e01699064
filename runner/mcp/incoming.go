package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// callRouter hands what a server sends to the call that it is about. The SDK cannot, since it does not say which
// stream a question came on, and it may return a result before it has handled the progress that preceded it.
type callRouter struct {
	// reply sends the response to a request of the server's.
	reply func(context.Context, jsonrpc.Message) error

	mu    sync.Mutex
	calls []*call
}

// join makes a call one of those under way, until leave is called.
func (r *callRouter) join(c *call) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, c)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = slices.DeleteFunc(r.calls, func(other *call) bool { return other == c })
	}
}

func (r *callRouter) activeCalls() []*call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// take sees each message ahead of the SDK, and reports whether it has dealt with it.
// The exchange is the one whose stream carried it, or nil.
func (r *callRouter) take(life context.Context, x *exchange, data []byte) bool {
	switch message, _ := jsonrpc.DecodeMessage(data); message := message.(type) {
	case *jsonrpc.Response:
		if x != nil {
			x.result.Store(&message.Result)
		}
	case *jsonrpc.Request:
		switch {
		case message.Method == "notifications/progress":
			r.progress(message.Params)
			return true
		case message.Method == "elicitation/create" && message.IsCall():
			asker := r.callFor(x)
			go func() { _ = r.reply(life, answerTo(message, asker)) }()
			return true
		}
	}
	return false
}

func (r *callRouter) progress(params json.RawMessage) {
	var notice struct {
		Token string `json:"progressToken"`
		progress
	}
	if json.Unmarshal(params, &notice) != nil {
		return
	}
	for _, c := range r.activeCalls() {
		if c.progressToken() == notice.Token {
			c.report(notice.progress)
		}
	}
}

// callFor returns the call that a question belongs to, or nil. On the session's own stream only a lone call can be it.
func (r *callRouter) callFor(x *exchange) *call {
	if x != nil {
		return x.call
	}
	if calls := r.activeCalls(); len(calls) == 1 {
		return calls[0]
	}
	return nil
}

func answerTo(request *jsonrpc.Request, asker *call) *jsonrpc.Response {
	refuse := func(why string) *jsonrpc.Response {
		return &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: why}}
	}
	var params *sdk.ElicitParams
	if json.Unmarshal(request.Params, &params) != nil || params == nil {
		return refuse("the question has no valid parameters")
	}
	if asker == nil {
		return refuse("the question is not part of one tool call; if calls overlap, set the Tool's mcp.session to Call")
	}
	result, err := asker.ask(params)
	if err != nil {
		return refuse(err.Error())
	}
	return &jsonrpc.Response{ID: request.ID, Result: jsonvalue.Encode(result)}
}
