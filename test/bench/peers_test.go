package bench_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/scripted"
)

// plot is a prompt that tells the scripted model what to do.
type plot struct {
	// Tool is called Calls times with Args, in the first step.
	Tool  string `json:"tool,omitempty"`
	Calls int    `json:"calls,omitempty"`
	Args  work   `json:"args"`
	// Deltas is the length of each answer, and Think the time before it.
	Deltas int           `json:"deltas,omitempty"`
	Think  time.Duration `json:"think,omitempty"`
	// Hold keeps the answer back until the rig releases it.
	Hold bool `json:"hold,omitempty"`
}

func (p plot) String() string { return string(jsonvalue.Encode(p)) }

// work tells the tool what to do.
type work struct {
	Bytes   int  `json:"bytes,omitempty"`
	Lines   int  `json:"lines,omitempty"`
	Suspend bool `json:"suspend,omitempty"`
	Hang    bool `json:"hang,omitempty"`
	// Prompt is for a subagent.
	Prompt string `json:"prompt,omitempty"`
}

func (r *rig) follow(ctx context.Context, request scripted.Request) scripted.Reply {
	var p plot
	last := request.Last()
	if last.Role == scripted.RoleUser && strings.HasPrefix(last.Text, "{") {
		_ = json.Unmarshal([]byte(last.Text), &p)
	}
	if p.Hold {
		select {
		case <-r.release:
		case <-ctx.Done():
		}
	}
	select {
	case <-time.After(p.Think):
	case <-ctx.Done():
	}
	if p.Calls > 0 {
		return scripted.Reply{Calls: slices.Repeat([]scripted.Call{{Name: p.Tool, Arguments: string(jsonvalue.Encode(p.Args))}}, p.Calls)}
	}
	return scripted.Say(slices.Repeat([]string{"word "}, max(p.Deltas, 1))...)
}

func serveWork(response http.ResponseWriter, request *http.Request) {
	var w work
	_ = json.NewDecoder(request.Body).Decode(&w)
	switch {
	case w.Hang:
		<-request.Context().Done()
	case w.Suspend:
		response.Header().Set("Offstage-Suspend", "true")
		fmt.Fprint(response, `"May I?"`)
	case w.Lines > 0:
		response.Header().Set("Content-Type", "text/event-stream")
		buffered := bufio.NewWriter(response)
		for i := range w.Lines {
			fmt.Fprintf(buffered, "event: output\ndata: line %d of the tool's output\n\n", i)
		}
		fmt.Fprint(buffered, "event: result\ndata: done\n\n")
		_ = buffered.Flush()
	default:
		response.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(response, `"%s"`, strings.Repeat("r", max(w.Bytes-2, 4)))
	}
}

func mcpHandler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "remote"}, func(context.Context, *mcp.CallToolRequest, work) (*mcp.CallToolResult, work, error) {
		return nil, work{}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
