package client

import (
	"context"
	"net/url"

	"github.com/offstage-dev/offstage/wire"
)

// ListThreads returns the threads that changed last, newest first. An empty resource selects
// those of all resources, and a limit of 0 returns all.
func (c *Client) ListThreads(ctx context.Context, resource string, limit int) (wire.ThreadList, error) {
	query := url.Values{"perPage": {pageSize(limit)}, "orderBy[field]": {"updatedAt"}, "orderBy[direction]": {"DESC"}}
	set(query, "resourceId", resource)
	return fetch[wire.ThreadList](ctx, c, get(query, "memory", "threads"))
}

// ListMessages returns the last messages of a thread, oldest first. A limit of 0 returns all.
func (c *Client) ListMessages(ctx context.Context, thread string, limit int) (wire.MessageList, error) {
	return fetch[wire.MessageList](ctx, c, get(url.Values{"perPage": {pageSize(limit)}}, "memory", "threads", thread, "messages"))
}
