package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/offstage-dev/offstage/internal/netguard"
)

// NewRequest returns a request to the Tool's URL, with the Tool's headers.
func (e *Endpoint) NewRequest(ctx context.Context, method string, body []byte) (*http.Request, error) {
	ctx = netguard.WithCABundle(ctx, e.caBundle)
	request, err := http.NewRequestWithContext(ctx, method, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, e.Unanswered(err)
	}
	request.Header.Set("User-Agent", "offstage")
	maps.Copy(request.Header, e.header)
	// net/http unpacks only the encodings that it asked for itself.
	request.Header.Del("Accept-Encoding")
	request.Host = cmp.Or(e.header.Get("Host"), request.Host)
	return request, nil
}

// Send sends a request from NewRequest, again if a stale connection kept it from going out.
func Send(client *http.Client, request *http.Request) (*http.Response, error) {
	for {
		response, err := client.Do(request)
		if err == nil || !closedWhileIdle(err) {
			return response, err
		}
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

// closedWhileIdle recognises an error that net/http does not export: a pooled
// connection was closed before the request was put on it, so the tool saw nothing.
func closedWhileIdle(err error) bool {
	return strings.HasSuffix(err.Error(), "http: server closed idle connection")
}

// ForbidReplay stops net/http from posting again when a reused connection breaks
// after the request went out. It does that if it finds an idempotency key, and
// it looks only under the canonical spelling; to a server, case means nothing.
func ForbidReplay(header http.Header) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}
