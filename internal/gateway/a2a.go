package gateway

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/offstage-dev/offstage/internal/a2aserver"
)

const agentCardPath = "/.well-known/agent-card.json"

func (g *Gateway) serveA2A(x *exchange) error {
	handler := a2aserver.New(g.replyClient(x), x.PathValue("agent"))
	return x.delegate(func(w http.ResponseWriter, r *http.Request, _ []byte) { handler.ServeHTTP(w, r) })
}

func (g *Gateway) getAgentCard(x *exchange) error {
	agent, err := g.Service.Agent(x.Context(), x.caller, x.namespace, x.PathValue("agent"))
	if err != nil {
		return err
	}
	// The address comes from the request's headers, so no cache may give it to another client.
	x.response.Header().Set("Cache-Control", "private")
	return x.reply(http.StatusOK, a2aserver.Card(agent, strings.TrimSuffix(x.publicURL(), agentCardPath)))
}

// publicURL returns the address that the client has asked for, as a proxy reports it.
func (x *exchange) publicURL() string {
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(x.Header.Get("X-Forwarded-"+name), ",")
		return strings.TrimSpace(first)
	}
	address := url.URL{
		Scheme: "http", Host: cmp.Or(forwarded("Host"), x.Host),
		Path: strings.TrimSuffix(forwarded("Prefix"), "/") + x.URL.Path,
	}
	if x.TLS != nil || forwarded("Proto") == "https" {
		address.Scheme = "https"
	}
	return address.String()
}
