package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"
)

const preflightSeconds = 600

// exposedHeaders are those of a response that a page may read.
var exposedHeaders = []string{"Retry-After", "X-Should-Retry", "X-Request-Id", "Mcp-Session-Id"}

// addOrigins reads a list of origins with commas.
func (o *Options) addOrigins(list string) error {
	for origin := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		origin = strings.TrimSuffix(origin, "/")
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Host == "" || !strings.EqualFold(origin, parsed.Scheme+"://"+parsed.Host) ||
			strings.Contains(strings.TrimPrefix(parsed.Host, "*."), "*") {
			return fmt.Errorf("%q is not an origin such as https://app.example.com or https://*.example.com", origin)
		}
		o.AllowedOrigins = append(o.AllowedOrigins, origin)
	}
	return nil
}

func allowOrigins(origins []string, handler http.Handler) http.Handler {
	// To the library, an empty list means every origin.
	if len(origins) == 0 {
		return handler
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins, AllowedHeaders: []string{"*"}, ExposedHeaders: exposedHeaders, MaxAge: preflightSeconds,
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete},
	}).Handler(handler)
}
