package gateway

import (
	"net/http"

	"github.com/offstage-dev/offstage/internal/mcpserver"
)

func (g *Gateway) serveMCP(x *exchange) error {
	if err := g.Service.MayStart(x.Context(), x.caller, x.namespace); err != nil {
		return err
	}
	server := &mcpserver.Server{Client: g.replyClient(x), EndedHere: func() bool {
		select {
		case <-g.stopping:
			return true
		default:
			return x.grant.revoked.Load() != nil
		}
	}}
	return x.delegate(server.Serve)
}

// refuseMCPSession answers with the status by which a client learns that it needs no stream or session of its own.
func (*Gateway) refuseMCPSession(x *exchange) error {
	x.response.Header().Set("Allow", http.MethodPost)
	return problemf(http.StatusMethodNotAllowed, "%s is not supported: this MCP server keeps no sessions", x.Method)
}
