package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rs/cors"

	"github.com/offstage-dev/offstage/internal/commalist"
	"github.com/offstage-dev/offstage/internal/netguard"
)

const preflightSeconds = 600

// addOrigins reads a list of origins with commas.
func (o *Options) addOrigins(list string) error {
	for _, written := range commalist.Split(list) {
		origin, err := netguard.ParseOrigin(written)
		if err != nil {
			return err
		}
		o.AllowedOrigins = append(o.AllowedOrigins, origin)
	}
	return nil
}

// allowOrigins lets the pages of listed sites call a handler.
func (g *Gateway) allowOrigins(handler http.Handler) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		origins := g.Options.AllowedOrigins
		if request.Header.Get("Origin") != "" {
			origins = slices.Concat(origins, g.endUserOrigins(request))
		}
		// To the library, an empty list means every origin.
		if len(origins) == 0 {
			handler.ServeHTTP(response, request)
			return
		}
		cors.New(cors.Options{
			AllowedOrigins: origins, AllowedHeaders: []string{"*"}, MaxAge: preflightSeconds,
			// The star covers the headers of the protocols. It holds since no request has cookies.
			ExposedHeaders: []string{"Retry-After", "*"},
			AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete},
		}).ServeHTTP(response, request, handler.ServeHTTP)
	}
}

// endUserOrigins returns the origins of the Agent in a request's path or, if it has none, of all in its namespace.
// A preflight request matches no route, so the path is read here.
func (g *Gateway) endUserOrigins(request *http.Request) (origins []string) {
	path, namespace, name := request.URL.Path, "", ""
	if rest, found := strings.CutPrefix(path, "/namespaces/"); found {
		namespace, _, _ = strings.Cut(rest, "/")
		path = rest[len(namespace):]
	}
	if !strings.HasPrefix(path, "/api/") {
		return nil
	}
	if rest, found := strings.CutPrefix(path, "/api/agents/"); found {
		name, _, _ = strings.Cut(rest, "/")
	}
	// The request's own check of its caller meets the same error, and reports it.
	agents, _ := g.agentsWithEndUsers(request.Context(), namespace)
	for i := range agents {
		if name != "" && agents[i].Name != name {
			continue
		}
		for _, written := range agents[i].Spec.EndUsers.AllowedOrigins {
			if origin, err := netguard.ParseOrigin(written); err == nil {
				origins = append(origins, origin)
			}
		}
	}
	return origins
}
