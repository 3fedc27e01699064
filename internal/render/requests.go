package render

import (
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// Request returns a recorded request, with placeholders for its body and its large values.
func Request(request *store.Request) wire.ModelRequest {
	rendered := wire.ModelRequest{
		Turn: request.Turn, Step: request.Step, Purpose: wire.PurposeStep, Model: request.Model,
		URL: request.URL, Headers: request.Header, Body: store.RequestBody.Embed(),
		StartedAt: wire.Time{Time: request.StartedAt}, DurationMs: request.Duration.Milliseconds(),
		Usage: request.Usage, Estimated: request.Estimated,
	}
	if request.Summary {
		rendered.Purpose = wire.PurposeSummary
	}
	if failure := request.Error; failure != nil {
		rendered.Error = &wire.ModelError{Message: failure.Message, StatusCode: failure.StatusCode}
	}
	if reply := request.Reply; reply != nil {
		rendered.Reply = &wire.ModelReply{FinishReason: reply.Finish, Withheld: reply.Withheld}
		if !reply.Withheld {
			rendered.Reply.Text, rendered.Reply.ReasoningText = reply.Text.EmbedText(), reply.Reasoning.EmbedText()
		}
		for _, call := range reply.Calls {
			rendered.Reply.ToolCalls = append(rendered.Reply.ToolCalls,
				wire.ModelToolCall{ToolCallID: call.ID, ToolName: call.Tool, Args: call.Args.Embed()})
		}
	}
	return rendered
}
