package gateway

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/commalist"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const (
	ascending  = "asc"
	descending = "desc"
)

// page reads the query's page and perPage.
func (x *exchange) page(defaultSize int) (page store.Page, err error) {
	page.Number, err = x.count("page", 0, 0)
	if err != nil || x.URL.Query().Get("perPage") == "false" {
		return page, err
	}
	page.Size, err = x.count("perPage", defaultSize, 1)
	return page, err
}

// orderedPage reads the paging of tasks and runs: all of them, oldest first, unless the query says otherwise.
func (x *exchange) orderedPage() (store.Page, error) {
	page, pageErr := x.page(0)
	direction, err := parseDirection("orderDirection", x.URL.Query().Get("orderDirection"))
	page.Descending = direction == descending
	return page, cmp.Or(pageErr, err)
}

// order reads the orderBy of the memory routes, which Mastra's client sends as JSON or with brackets.
func (x *exchange) order(fields ...string) (by, direction string, err error) {
	query := x.URL.Query()
	by, direction = query.Get("orderBy[field]"), query.Get("orderBy[direction]")
	order, err := x.object("orderBy")
	if err := cmp.Or(err, order.read(readers{"field": into(&by), "direction": into(&direction)})); err != nil {
		return "", "", err
	}
	if by != "" && !slices.Contains(fields, by) {
		return "", "", badRequest("orderBy.field", "must be %s", strings.Join(fields, " or "))
	}
	direction, err = parseDirection("orderBy.direction", direction)
	return by, direction, err
}

func parseDirection(name, direction string) (string, error) {
	direction = strings.ToLower(direction)
	if direction != "" && direction != ascending && direction != descending {
		return "", badRequest(name, "must be asc or desc")
	}
	return direction, nil
}

// object reads a parameter that holds a JSON object.
func (x *exchange) object(name string) (field, error) {
	text := x.URL.Query().Get(name)
	if text == "" {
		return field{path: name}, nil
	}
	value, err := jsonvalue.Parse([]byte(text))
	if err != nil || value[0] != '{' {
		return field{}, badRequest(name, "must be a JSON object")
	}
	return field{gjson.ParseBytes(value), name}, nil
}

func (x *exchange) count(name string, fallback, least int) (int, error) {
	text := x.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(count) < least {
		return 0, badRequest(name, "must be a whole number from %d", least)
	}
	return int(count), nil
}

func (x *exchange) flag(name string, fallback bool) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(x.URL.Query().Get(name), strconv.FormatBool(fallback)))
	if err != nil {
		return false, badRequest(name, "must be true or false")
	}
	return value, nil
}

// dates reads the query's fromDate and toDate.
func (x *exchange) dates() (from, to time.Time, err error) {
	from, fromErr := parseDate("fromDate", x.URL.Query().Get("fromDate"))
	to, toErr := parseDate("toDate", x.URL.Query().Get("toDate"))
	return from, to, cmp.Or(fromErr, toErr)
}

func (x *exchange) statuses(known []string) ([]string, error) { return x.choices("status", known) }

// choices reads a parameter that may be repeated or hold a list with commas.
func (x *exchange) choices(name string, known []string) ([]string, error) {
	choices := commalist.Split(strings.ToLower(strings.Join(x.URL.Query()[name], ",")))
	for _, choice := range choices {
		if !slices.Contains(known, choice) {
			return nil, badRequest(name, "must be one of %s", strings.Join(known, ", "))
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices), nil
}

func parseDate(name, text string) (time.Time, error) {
	// The + of a time zone arrives as a space unless it was escaped.
	text = strings.ReplaceAll(strings.TrimSpace(text), " ", "+")
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if date, err := time.Parse(layout, text); err == nil || text == "" {
			return date, nil
		}
	}
	return time.Time{}, badRequest(name, "must be a date such as 2027-01-31 or 2027-01-31T09:00:00Z")
}

func pageOf[T any](items []T, page store.Page) []T {
	if page.Size == 0 {
		return items
	}
	items = items[min(page.Number*page.Size, len(items)):]
	return items[:min(page.Size, len(items))]
}

func paging(page store.Page, total int) wire.Paging {
	hasMore := page.Size > 0 && (page.Number+1)*page.Size < total
	return wire.Paging{Total: total, Page: page.Number, PerPage: wire.PageSize(page.Size), HasMore: hasMore}
}
