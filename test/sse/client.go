// Package sse reads the gateway's streams, for tests and the demo.
package sse

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Client opens streams on one gateway. A stream ends with the context that opened it.
type Client struct {
	// URL is put before each path.
	URL string
	// Token, if set, is sent as a bearer token.
	Token string

	lastEventID string
}

// After returns a client whose streams resume after the chunk with that id.
func (c Client) After(id string) Client {
	c.lastEventID = id
	return c
}

// Get opens a stream. A reply other than 200 is a [*StatusError].
func (c Client) Get(ctx context.Context, path string) (*Stream, error) {
	return c.open(ctx, http.MethodGet, path, "")
}

// Post is Get with a JSON body.
func (c Client) Post(ctx context.Context, path, body string) (*Stream, error) {
	return c.open(ctx, http.MethodPost, path, body)
}

func (c Client) open(ctx context.Context, method, path, body string) (*Stream, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/event-stream")
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.lastEventID != "" {
		request.Header.Set("Last-Event-ID", c.lastEventID)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		return nil, &StatusError{Code: response.StatusCode, Header: response.Header, Body: string(reply)}
	}
	return &Stream{
		Header: response.Header,
		body:   response.Body,
		lines:  bufio.NewReader(response.Body),
		lastID: c.lastEventID,
	}, nil
}

// StatusError is a reply other than 200.
type StatusError struct {
	Code   int
	Header http.Header
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d: %s", e.Code, strings.TrimSpace(e.Body))
}

// Status returns the HTTP status behind an error from Get or Post: 200 for nil, and 0 if there was
// no reply.
func Status(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Code
	}
	return 0
}
