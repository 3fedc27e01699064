package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/offstage-dev/offstage/wire"
)

// DeleteThread erases a thread with its runs and tasks, and cancels those that are open.
func (c *Client) DeleteThread(ctx context.Context, thread string) (wire.Erasure, error) {
	return fetch[wire.Erasure](ctx, c, request{method: http.MethodDelete, path: []string{"memory", "threads", thread}})
}

// DeleteResource erases all threads, runs and tasks of a resource.
func (c *Client) DeleteResource(ctx context.Context, resource string) (wire.Erasure, error) {
	return fetch[wire.Erasure](ctx, c, request{method: http.MethodDelete, path: []string{"memory", "resources", resource}})
}

// DeleteEndUser is DeleteResource for an end user of an issuer. resource is the claim from their token.
func (c *Client) DeleteEndUser(ctx context.Context, issuer, resource string) (wire.Erasure, error) {
	return fetch[wire.Erasure](ctx, c, request{
		method: http.MethodDelete, path: []string{"memory", "resources", resource}, query: url.Values{"issuer": {issuer}},
	})
}

// AdoptThreads gives the namespace the threads of an earlier one with its name. An empty uid selects the latest.
func (c *Client) AdoptThreads(ctx context.Context, uid string) (wire.Adoption, error) {
	body, err := json.Marshal(map[string]string{"uid": uid})
	if err != nil {
		return wire.Adoption{}, err
	}
	return fetch[wire.Adoption](ctx, c, post(body, "memory", "adopt"))
}
