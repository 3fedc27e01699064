package shim

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/offstage-dev/offstage/internal/retry"
)

const (
	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = time.Second
	// logInterval keeps an outage from flooding the tool's log.
	logInterval = 30 * time.Second
)

var (
	errAttemptOver = errors.New("the attempt is over")
	errNotYet      = errors.New("the manager has no answer yet")
)

// client talks to the manager on behalf of one pod.
type client struct {
	http  *http.Client
	url   string
	token string
}

func newClient(url, token string) *client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(os.Getenv(EnvRoots)))
	// The transport has no proxy: the pod's HTTP_PROXY is meant for the tool.
	return &client{url: url, token: token, http: &http.Client{Transport: &http.Transport{
		DialContext:           (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 2 * MaxHold,
	}}}
}

// post repeats a request until the manager accepts it, the attempt is over or ctx ends.
func (c *client) post(ctx context.Context, route string, body func() io.Reader) ([]byte, error) {
	loggedAt := time.Now()
	for failures := 0; ; failures++ {
		answer, err := c.postOnce(ctx, route, body())
		switch {
		case err == nil || errors.Is(err, errAttemptOver):
			return answer, err
		case errors.Is(err, errNotYet):
			failures, loggedAt = 0, time.Now()
		case time.Since(loggedAt) > logInterval:
			log.Printf("still trying to reach the manager: %v", err)
			loggedAt = time.Now()
		}
		delay := retry.Backoff(firstRetryDelay, maxRetryDelay, failures)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(delay/2 + rand.N(delay/2)):
		}
	}
}

func (c *client) postOnce(ctx context.Context, route string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/"+route, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()

	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(response.Body)
	case http.StatusNoContent:
		return nil, errNotYet
	case http.StatusGone:
		return nil, errAttemptOver
	default:
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
}
