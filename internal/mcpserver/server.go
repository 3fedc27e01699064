// Package mcpserver serves agents as the tools of an MCP server. It keeps nothing between requests, so that any
// replica can serve any of them.
package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// sessionless is the first version of the protocol in which a client cancels a call by closing its stream.
	sessionless = "2026-07-28"
)

var (
	implementation = &mcp.Implementation{Name: "offstage", Version: v1alpha1.GroupVersion.Version}
	options        = &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		// Each caller has tools of their own.
		SetCacheable: func(_ context.Context, _ mcp.Request, cache *mcp.Cacheable) { cache.CacheScope = "private" },
	}
	// The gateway has bounded the body already.
	transport = &mcp.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: -1}
)

// Server serves one request.
type Server struct {
	Client *reply.Client
	// EndedHere reports whether it was the gateway that ended the request, and not the client.
	EndedHere func() bool
}

// Serve answers a request, whose body it is also given whole.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, body []byte) {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		// One request could otherwise follow any number of runs, and count as one stream.
		http.Error(w, "JSON-RPC batches are not supported: send one message in each request", http.StatusBadRequest)
		return
	}
	// The SDK wants its tools before it reads a request. It checks all that is looked at here.
	server := mcp.NewServer(implementation, options)
	switch gjson.GetBytes(body, "method").Str {
	case "initialize":
		// Nothing is stored under the id. It tells apart the request ids of clients, for their cancellations.
		w.Header().Set(sessionHeader, rand.Text())
	case "tools/list":
		server.AddReceivingMiddleware(s.addAgents(server))
	case "tools/call":
		call := &call{Server: s, response: w, request: r, series: s.series(r, gjson.GetBytes(body, "id"))}
		server.AddTool(&mcp.Tool{Name: gjson.GetBytes(body, "params.name").Str, InputSchema: inputSchema}, call.serve)
	case "notifications/cancelled":
		s.cancelRequest(r, gjson.GetBytes(body, "params.requestId"))
	}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, transport).ServeHTTP(w, r)
}

// addAgents gives a server a tool for each of the caller's agents, once the SDK has accepted the request.
func (s *Server) addAgents(server *mcp.Server) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method != "tools/list" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "method is given twice"}
			}
			agents, err := s.Client.UsableAgents(ctx, s.Client.Caller, s.Client.Namespace)
			if err != nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: reply.Explain(ctx, err).Error()}
			}
			for i := range agents {
				server.AddTool(toolOf(&agents[i]), nil)
			}
			return next(ctx, method, request)
		}
	}
}

// series returns that of the run for a request id.
func (s *Server) series(r *http.Request, id gjson.Result) service.Series {
	return service.SeriesOf("mcp", s.Client.Caller, r.Header.Get(sessionHeader), id.Type.String(), id.String())
}

// cancelRequest cancels the run of an earlier request of the same session, on whichever replica that is served.
func (s *Server) cancelRequest(r *http.Request, id gjson.Result) {
	if r.Header.Get(sessionHeader) == "" {
		// The id could be that of any of the caller's clients.
		return
	}
	ctx, client := r.Context(), s.Client
	run, err := client.LatestOf(ctx, client.Caller, client.Namespace, s.series(r, id))
	if err != nil {
		reply.Log(ctx, err)
	} else if run != "" {
		s.cancel(ctx, run)
	}
}

// cancel cancels a run if the caller may. The protocol has no way to refuse.
func (s *Server) cancel(ctx context.Context, run string) {
	if _, _, err := s.Client.CancelRun(ctx, s.Client.Caller, s.Client.Ref("", run)); err != nil {
		reply.Log(ctx, err)
	}
}
