package ledger

import (
	"context"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// piecesPerChange keeps a commit of pieces to about a megabyte, whatever the size of their request.
const piecesPerChange = 64

// Recording is a request to a model that is to be kept with its run.
type Recording struct {
	// Request has a Reply if there was one, though with nothing of Message in it yet.
	Request store.Request
	Message chat.Message
	// Pieces are those of the body that the run does not have.
	Pieces []store.Piece
}

// RecordRequest keeps a request, unless its run was erased. It waits for the database until ctx ends.
func (l *Ledger) RecordRequest(ctx context.Context, ref store.Ref, recording Recording) error {
	add := func(apply func(*change)) error {
		return l.persist(ctx, onRun(ref, func(c *change, run *store.Run) error {
			if run.Erased {
				return ErrStale
			}
			apply(c)
			return nil
		}))
	}
	pieces := recording.Pieces
	for ; len(pieces) > piecesPerChange; pieces = pieces[piecesPerChange:] {
		some := pieces[:piecesPerChange]
		if err := add(func(c *change) { c.AddPieces(ref.ID, some) }); err != nil {
			return err
		}
	}
	return add(func(c *change) {
		request := recording.Request
		if request.Reply != nil {
			request.Reply = c.keepReply(ref.ID, *request.Reply, recording.Message)
		}
		c.AddPieces(ref.ID, pieces)
		c.AddRequest(ref.ID, &request)
	})
}

// keepReply returns a reply with the content of its message.
func (c *change) keepReply(run string, reply store.RequestReply, message chat.Message) *store.RequestReply {
	var reasoning strings.Builder
	for _, part := range message.Parts {
		switch part.Type {
		case chat.PartReasoning:
			reasoning.WriteString(part.Text)
		case chat.PartToolCall:
			call := event.Call{ID: part.CallID, Tool: part.Tool, Args: c.Keep(run, part.Args)}
			reply.Calls = append(reply.Calls, call)
		}
	}
	if !reply.Withheld {
		reply.Text = c.Keep(run, jsonvalue.Encode(message.Text()))
		reply.Reasoning = c.Keep(run, jsonvalue.Encode(reasoning.String()))
	}
	return &reply
}
