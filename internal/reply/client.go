// Package reply follows a run as plain text until it is idle, for the protocols that have no place for its events.
//
// A reply is a series of paragraphs, one for each step that has text. The last may be open: it is still being
// written, and is retracted if its step has to be made again.
package reply

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

// Client is the service as one request sees it.
type Client struct {
	*service.Service
	Caller                 service.Caller
	Namespace, Traceparent string
}

// Ref names a run of an agent, or of any if that is empty.
func (c *Client) Ref(agent, id string) service.RunRef {
	return service.RunRef{Namespace: c.Namespace, Agent: agent, ID: id}
}

// Ask starts a run that lasts until it is idle, unless its id has one. The thread may be empty.
func (c *Client) Ask(ctx context.Context, ref service.RunRef, thread string, message chat.Message) (*store.Run, error) {
	return c.Start(ctx, c.Caller, &service.RunRequest{
		RunRef: ref, Thread: service.ThreadRequest{Name: thread}, UntilIdle: true, Traceparent: c.Traceparent,
		Messages: func() ([]chat.Message, error) { return []chat.Message{message}, nil },
	})
}

// Log logs an error if it is the manager's fault.
func Log(ctx context.Context, err error) {
	ours := service.AsError(err).Kind == service.Internal || errors.Is(err, store.ErrFailed)
	if ours && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not serve a request")
	}
}

// Explain calls Log, and returns what to tell the caller of it.
func Explain(ctx context.Context, err error) *service.Error {
	Log(ctx, err)
	return service.AsError(err)
}

// CheckID refuses an id that could be taken for another. It is for ids that a library has decoded, which leaves
// U+FFFD of every lone surrogate.
func CheckID(id string) error {
	if strings.ContainsRune(id, utf8.RuneError) {
		return errors.New("must not contain a lone surrogate or U+FFFD")
	}
	return ledger.CheckID(id)
}
