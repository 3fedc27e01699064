// Package client starts runs, reads streams and manages tasks through the gateway.
//
//	c, err := client.New(client.Config{URL: url, Token: token})
//	...
//	stream, err := c.StartRun(ctx, client.RunRequest{Agent: "assistant", Prompt: "Research tides.", UntilIdle: true})
//	...
//	for chunk, err := range stream.Chunks() {
//		...
//	}
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// AllNamespaces is the namespace of a client that lists and streams across all of them.
const AllNamespaces = "-"

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"
)

// Config says how to reach a gateway.
type Config struct {
	// URL is the gateway's address, without /api.
	URL string
	// Token is a bearer token that the cluster accepts. Leave it empty if HTTPClient signs in.
	Token string
	// HTTPClient defaults to [http.DefaultClient]. It should have no Timeout, which would cut streams.
	HTTPClient *http.Client
	// Namespace defaults to the gateway's default namespace.
	Namespace string
	// ReconnectFor is how long a stream that was cut tries to go on. Default: 2 minutes. Negative: not at all.
	ReconnectFor time.Duration
}

// Client talks to one gateway about one namespace. It is safe for concurrent use.
type Client struct {
	config Config
}

// New returns a client. It sends no request.
func New(config Config) (*Client, error) {
	config.URL = strings.TrimRight(strings.TrimSpace(config.URL), "/")
	parsed, err := url.Parse(config.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.ContainsAny(config.URL, "?#") {
		return nil, errors.New("the gateway's URL must be an absolute http or https URL with no query")
	}
	config.Token = strings.TrimSpace(config.Token)
	config.HTTPClient = cmp.Or(config.HTTPClient, http.DefaultClient)
	config.ReconnectFor = cmp.Or(config.ReconnectFor, 2*time.Minute)
	return &Client{config}, nil
}

// In returns a client for another namespace.
func (c *Client) In(namespace string) *Client {
	other := *c
	other.config.Namespace = namespace
	return &other
}

// request is one call of the gateway.
type request struct {
	method string
	// path holds the segments below /api, which may be any text.
	path        []string
	query       url.Values
	body        []byte
	lastEventID string
}

func get(query url.Values, path ...string) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(body []byte, path ...string) request {
	return request{method: http.MethodPost, path: path, body: body}
}

func (c *Client) address(r request) (string, error) {
	segments := append([]string{"api"}, r.path...)
	if c.config.Namespace != "" {
		segments = append([]string{"namespaces", c.config.Namespace}, segments...)
	}
	for i, segment := range segments {
		switch segment {
		case "":
			return "", fmt.Errorf("%w: %s: the name is empty", ErrInvalid, segments[i-1])
		case ".", "..":
			segments[i] = strings.Repeat("%2E", len(segment))
		default:
			segments[i] = url.PathEscape(segment)
		}
	}
	return strings.TrimSuffix(c.config.URL+"/"+strings.Join(segments, "/")+"?"+r.query.Encode(), "?"), nil
}

// send returns a successful response of the wanted type, whose body the caller closes.
func (c *Client) send(ctx context.Context, r request, wanted string) (*http.Response, error) {
	address, err := c.address(r)
	if err != nil {
		return nil, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Accept", wanted)
	if r.body != nil {
		outgoing.Header.Set("Content-Type", jsonType)
	}
	if c.config.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if r.lastEventID != "" {
		outgoing.Header.Set("Last-Event-ID", r.lastEventID)
	}
	response, err := c.config.HTTPClient.Do(outgoing)
	if err != nil {
		return nil, err
	}
	got, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	succeeded := response.StatusCode/100 == 2
	if succeeded && got == wanted || response.StatusCode == http.StatusNoContent {
		return response, nil
	}
	defer response.Body.Close()
	if succeeded {
		return nil, &StatusError{StatusCode: response.StatusCode, Message: fmt.Sprintf("%s responded with %q instead of %s", outgoing.URL.Redacted(), got, wanted)}
	}
	return nil, refusal(response)
}

func fetch[Body any](ctx context.Context, c *Client, r request) (body Body, err error) {
	response, err := c.send(ctx, r, jsonType)
	if err != nil {
		return body, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return body, fmt.Errorf("reading the gateway's response: %w", err)
	}
	return body, nil
}
