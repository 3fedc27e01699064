package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/offstage-dev/offstage/internal/plugin/locate"
)

// maxReplayBytes is just over the largest body that the gateway takes.
const maxReplayBytes = 32<<20 + 1

var errSignedOut = errors.New("the cluster no longer accepts the credentials in your kubeconfig")

// renewingTransport sends a request that the cluster refused once more, with what the kubeconfig holds by then.
// That is safe, since the gateway does nothing for a caller whom it does not know.
type renewingTransport struct {
	mutex   sync.Mutex
	gateway *locate.Gateway
}

func (t *renewingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(io.LimitReader(request.Body, maxReplayBytes)); err != nil {
			return nil, err
		}
	}
	t.mutex.Lock()
	gateway := t.gateway
	t.mutex.Unlock()
	response, err := sendThrough(gateway, request, body)
	if !errors.Is(err, errSignedOut) {
		return response, err
	}
	if gateway, err = t.renew(request.Context(), gateway); err != nil {
		return nil, fmt.Errorf("%w (%w)", errSignedOut, err)
	}
	return sendThrough(gateway, request, body)
}

// renew replaces a way to the gateway that was refused, unless another request already has.
func (t *renewingTransport) renew(ctx context.Context, refused *locate.Gateway) (*locate.Gateway, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.gateway == refused {
		renewed, err := refused.Renew(ctx)
		if err != nil {
			return nil, err
		}
		t.gateway = renewed
	}
	return t.gateway, nil
}

// sendThrough fails with errSignedOut if the gateway refuses the credentials, or the API server on the way to it.
func sendThrough(gateway *locate.Gateway, request *http.Request, body []byte) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body != nil {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response, err := gateway.Transport.RoundTrip(request)
	switch {
	case apierrors.IsUnauthorized(err):
		return nil, errSignedOut
	case err == nil && response.StatusCode == http.StatusUnauthorized:
		_ = response.Body.Close()
		return nil, errSignedOut
	}
	return response, err
}
