package model

import (
	"context"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

// The same request tends to get the same reply, so the second one says what was wrong.
const (
	afterEmpty = "(Your reply was empty. Please reply to what came before this note.)"
	afterMiss  = "(Your answer does not fit the JSON Schema. Answer again, with the JSON alone.) The fault: "
)

// Step asks the model for one reply. It asks once more after an empty one, and once more after an answer that fails
// Request.CheckAnswer. The last reply is returned whatever it is, and alone: the others are void, like failed tries.
// Step fails with an *Error, or with the context's error once that ends.
func (c *Client) Step(ctx context.Context, endpoint Endpoint, request Request, listener Listener) (*Reply, error) {
	var spent v1alpha1.Usage
	var wasEmpty, missed bool
	for {
		reply, err := c.ask(ctx, endpoint, &request, listener)
		if err != nil {
			return nil, err
		}
		spent.Add(reply.Usage)
		reply.RequestTokens, reply.Usage = reply.Usage.InputTokens, spent

		var objection []chat.Message
		switch {
		case reply.Empty():
			if !wasEmpty {
				wasEmpty, objection = true, []chat.Message{chat.Say(chat.RoleUser, afterEmpty)}
			}
		case reply.Finish == FinishStop && request.CheckAnswer != nil && !missed:
			if fault := request.CheckAnswer(reply.Message.Text()); fault != nil {
				missed = true
				objection = []chat.Message{reply.Message, chat.Say(chat.RoleUser, afterMiss+fault.Error())}
			}
		}
		if objection == nil {
			return reply, nil
		}
		request.Messages = slices.Concat(request.Messages, objection)
	}
}
