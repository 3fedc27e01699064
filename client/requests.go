package client

import (
	"context"
	"net/url"
	"strconv"

	"github.com/offstage-dev/offstage/wire"
)

// RequestFilter selects some of a run's requests. Its zero value selects all.
type RequestFilter struct {
	// Step selects the tries of one step, counted from 1.
	Step int
	// Page counts from 0. A PageSize of 0 puts all requests on one.
	Page, PageSize int
}

// ListRequests returns what a run sent to its models, oldest first, if its Agent had recordRequests.
func (c *Client) ListRequests(ctx context.Context, runID string, filter RequestFilter) (wire.RequestList, error) {
	query := url.Values{"page": {strconv.Itoa(filter.Page)}, "perPage": {pageSize(filter.PageSize)}}
	if filter.Step != 0 {
		query.Set("step", strconv.Itoa(filter.Step))
	}
	return fetch[wire.RequestList](ctx, c, get(query, "runs", runID, "requests"))
}
