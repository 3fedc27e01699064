package scripted

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Reply is what a script answers. It streams as a series of deltas: one for each entry of Text,
// then two for each call, which carry a half of its arguments each.
type Reply struct {
	Text  []string
	Calls []Call
	// FinishReason replaces "stop" or "tool_calls".
	FinishReason string
	// InputTokens replaces the constant of that name in the usage.
	InputTokens int
	// Error, if set, is sent instead of a stream.
	Error *Error
	// Header adds to the response's, such as Retry-After.
	Header http.Header

	hooks []hook
}

// Error is a provider's refusal.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"message"`
	Type    string `json:"type"`
	// Code is such as "context_length_exceeded".
	Code string `json:"code,omitempty"`
}

// hook runs before the first delta and after each, and says whether the stream goes on.
type hook func(ctx context.Context, sent int) bool

// Say replies with text, in one delta for each argument.
func Say(deltas ...string) Reply {
	return Reply{Text: deltas}
}

// CallTool replies with one call. Chain [Reply.AndCall] for parallel ones.
func CallTool(name, arguments string) Reply {
	return Reply{}.AndCall(name, arguments)
}

// Fail replies with an HTTP error in OpenAI's form.
func Fail(status int, message string) Reply {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return Reply{Error: &Error{Status: status, Message: message, Type: kind}}
}

// AndCall adds a call.
func (r Reply) AndCall(name, arguments string) Reply {
	r.Calls = append(slices.Clip(r.Calls), Call{Name: name, Arguments: arguments})
	return r
}

// WithCode sets the code of a reply made by [Fail].
func (r Reply) WithCode(code string) Reply {
	r.Error = new(*r.Error)
	r.Error.Code = code
	return r
}

// PauseAfter holds the stream after n deltas, until resume is closed or the client leaves.
func (r Reply) PauseAfter(n int, resume <-chan struct{}) Reply {
	return r.with(func(ctx context.Context, sent int) bool { return sent != n || await(ctx, resume) })
}

// Paced waits between deltas, as a real model does.
func (r Reply) Paced(gap time.Duration) Reply {
	return r.with(func(ctx context.Context, _ int) bool { return await(ctx, time.After(gap)) })
}

// CutAfter breaks the connection after n deltas.
func (r Reply) CutAfter(n int) Reply {
	return r.with(func(_ context.Context, sent int) bool {
		if sent == n {
			panic(http.ErrAbortHandler)
		}
		return true
	})
}

// EndAfter closes the response in good order after n deltas, but with no finish reason and no
// [DONE], as a proxy may when the provider behind it fails.
func (r Reply) EndAfter(n int) Reply {
	return r.with(func(_ context.Context, sent int) bool { return sent != n })
}

func (r Reply) with(h hook) Reply {
	r.hooks = append(slices.Clip(r.hooks), h)
	return r
}

func await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-ctx.Done():
		return false
	}
}
