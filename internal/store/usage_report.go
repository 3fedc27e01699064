package store

import (
	"slices"
	"strings"
	"time"
)

// UsageGroups are what usage can be grouped by, besides its namespace.
var UsageGroups = []string{"day", "agent", "model", "resource"}

// UsageSearch selects and groups usage. An empty field of Account matches all.
type UsageSearch struct {
	Account
	// Among narrows the search to some namespaces.
	Among []string
	// From and To select the days in UTC that overlap the time between them. To may be zero.
	From, To time.Time
	// GroupBy holds some of UsageGroups.
	GroupBy []string
}

// UsageRow is the usage of one group. What it is not grouped by is zero.
type UsageRow struct {
	Day time.Time
	Account
	Tokens
}

// query returns the SQL of the search's rows, in no order, and the columns that order them.
func (s UsageSearch) query() (sql string, order []string, c conditions) {
	c.add("day >= ?", s.From.Truncate(Day).UnixMilli())
	if !s.To.IsZero() {
		c.add("day < ?", s.To.UnixMilli())
	}
	c.equal("namespace", s.Namespace)
	c.oneOf("namespace", s.Among)
	c.equal("agent", s.Agent)
	c.equal("model", s.Model)
	c.equal("resource", s.Resource)

	var columns []string
	for _, name := range []string{"day", "namespace", "agent", "model", "resource"} {
		switch {
		case name == "namespace", slices.Contains(s.GroupBy, name):
			columns, order = append(columns, name), append(order, name)
		case name == "day":
			columns = append(columns, "0 AS day")
		default:
			columns = append(columns, "'' AS "+name)
		}
	}
	columns = append(columns, tokenSums())
	sql = "SELECT " + strings.Join(columns, ", ") + " FROM usage_days" + c.where()
	return sql + " GROUP BY " + strings.Join(order, ", "), order, c
}

// tokenSums is the SQL for what scanTokens reads.
func tokenSums() string {
	var sums []string
	for _, kind := range []string{"input", "output", "reasoning", "cached", "estimated", "subagent"} {
		sums = append(sums, sumOf(kind+"_tokens")+" AS "+kind+"_tokens")
	}
	return strings.Join(sums, ", ")
}

// scanTokens reads a row that has the columns of before, and then those of tokenSums.
func scanTokens(r row, t *Tokens, before ...any) error {
	err := r.Scan(append(before,
		&t.InputTokens, &t.OutputTokens, &t.ReasoningTokens, &t.CachedInputTokens, &t.Estimated, &t.Subagents)...)
	t.TotalTokens = t.InputTokens + t.OutputTokens
	return err
}

// UsageTotal returns how many rows a search has, and their sum.
func (r *Reader) UsageTotal(search UsageSearch) (rows int, sum Tokens, err error) {
	sql, _, c := search.query()
	err = r.each(func(r row) error { return scanTokens(r, &sum, &rows) },
		"SELECT count(*), "+tokenSums()+" FROM ("+sql+") AS grouped", c.args...)
	return rows, sum, err
}

// UsageRows returns one page of a search's rows.
func (r *Reader) UsageRows(search UsageSearch, p Page) ([]UsageRow, error) {
	sql, order, c := search.query()
	return pageRowsOf(r, func(r row) (u UsageRow, err error) {
		var day int64
		if err = scanTokens(r, &u.Tokens, &day, &u.Namespace, &u.Agent, &u.Model, &u.Resource); day != 0 {
			u.Day = time.UnixMilli(day).UTC()
		}
		unescape(&u.Resource)
		return u, err
	}, "*", "("+sql+") AS grouped", conditions{args: c.args}, p, order...)
}
