package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
)

const (
	// metaRun is the key of the run's id, in the _meta of a result and of each progress notification.
	metaRun       = "offstage.dev/run"
	cancelTimeout = 30 * time.Second
)

// call is one call of a tool.
type call struct {
	*Server
	response http.ResponseWriter
	request  *http.Request
	series   service.Series
}

func (c *call) serve(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	// The SDK detaches a call from its request, and would follow the run for nobody.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.request.Context(), stop)()

	args, err := parseArguments(request.Params.Arguments)
	if err != nil {
		return result("", err.Error(), true), nil
	}
	id := c.series.NewID()
	run, err := c.Client.Ask(ctx, c.Client.Ref(request.Params.Name, id), args.Thread, chat.Say(chat.RoleUser, args.Prompt))
	if err != nil {
		return refusal(reply.Explain(ctx, err))
	}
	progress := &progress{call: c, ctx: ctx, run: id, session: request.Session, token: request.Params.GetProgressToken()}
	ended, err := c.Client.Follow(ctx, run, progress)
	var paragraphs []string
	if err == nil {
		paragraphs, err = progress.Paragraphs(ctx, c.Client.Store)
	}
	if err != nil {
		c.cancelIfLeft(ctx, id)
		return result(id, fmt.Sprintf("Run %s could not be followed: %v", id, reply.Explain(ctx, err)), true), nil
	}
	if remarks := ended.Remarks(); remarks != "" {
		paragraphs = append(paragraphs, reply.Aside(remarks))
	}
	return result(id, strings.Join(paragraphs, reply.Separator), ended.Failure != nil), nil
}

// cancelIfLeft cancels a run whose client has closed the stream, where the protocol gives that this meaning.
func (c *call) cancelIfLeft(ctx context.Context, run string) {
	left := c.request.Context().Err() != nil && !c.EndedHere()
	if !left || c.request.Header.Get("Mcp-Protocol-Version") < sessionless {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	c.cancel(ctx, run)
}

// refusal tells of a run that was not started. A model sees a result, and can act on it, but not an error.
func refusal(failure *service.Error) (*mcp.CallToolResult, error) {
	if failure.Kind == service.NotFound {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown tool: " + failure.Message}
	}
	return result("", strings.TrimPrefix(failure.Error(), "memory."), true), nil
}

func result(run, text string, failed bool) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: failed}
	if run != "" {
		result.Meta = mcp.Meta{metaRun: run}
	}
	return result
}
