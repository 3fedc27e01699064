package client

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/wire"
)

// UsageFilter selects and groups usage. An empty field selects all.
type UsageFilter struct {
	Agent, Model, Resource string
	// Issuer says that Resource is an end user of that issuer.
	Issuer string
	// From and To select the days in UTC that overlap the time between them. Default: the last 30 days.
	From, To time.Time
	// GroupBy holds some of day, agent, model and resource. Default: all four.
	GroupBy []string
	// Page counts from 0. A PageSize of 0 puts all rows on one.
	Page, PageSize int
}

// GetUsage returns the tokens that agents have used, and how much of their budgets that is.
func (c *Client) GetUsage(ctx context.Context, filter UsageFilter) (wire.UsageReport, error) {
	query := TaskScope{Agent: filter.Agent, Resource: filter.Resource}.query()
	set(query, "issuer", filter.Issuer)
	set(query, "model", filter.Model)
	set(query, "groupBy", strings.Join(filter.GroupBy, ","))
	for name, date := range map[string]time.Time{"fromDate": filter.From, "toDate": filter.To} {
		if !date.IsZero() {
			query.Set(name, date.Format(time.RFC3339))
		}
	}
	query.Set("page", strconv.Itoa(filter.Page))
	query.Set("perPage", pageSize(filter.PageSize))
	return fetch[wire.UsageReport](ctx, c, get(query, "usage"))
}
