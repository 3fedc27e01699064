package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Reader runs queries on what is committed. Each has a time limit.
type Reader struct {
	querier
	background context.Context
	// timeout is queryTimeout, unless it is set.
	timeout time.Duration
}

// Within returns a Reader with another time limit.
func (r *Reader) Within(timeout time.Duration) *Reader {
	return &Reader{querier: r.querier, background: r.background, timeout: timeout}
}

func (r *Reader) each(visit func(row) error, query string, args ...any) error {
	ctx, cancel := context.WithTimeout(r.background, cmp.Or(r.timeout, queryTimeout))
	defer cancel()
	return r.query(ctx, query, escape(args), visit)
}

func (r *Reader) exec(query string, args ...any) error { return r.each(ignoreRow, query, args...) }

func ignoreRow(row) error { return nil }

// nul stands for U+0000, which an id may hold and PostgreSQL's text may not. It is a noncharacter.
const nul = "\uffff"

func escape(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok && needsEscape(text) {
			args[i] = escapeText(text)
		}
	}
	return args
}

func needsEscape(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }

func escapeText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", nul)
}

// unescape undoes escape for text that was read from a column.
func unescape(texts ...*string) {
	for _, text := range texts {
		*text = strings.ReplaceAll(*text, nul, "\x00")
	}
}

func list[T any](r *Reader, scan func(row) (T, error), query string, args ...any) ([]T, error) {
	var items []T
	err := r.each(func(r row) error {
		item, err := scan(r)
		items = append(items, item)
		return err
	}, query, args...)
	return items, err
}

func first[T any](items []T, err error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, ErrNotFound
	}
	return items[0], nil
}

func column[T any](r row) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

// scanJSON decodes a row whose one column is JSON.
func scanJSON[T any](r row) (value T, err error) {
	state, err := column[[]byte](r)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(state, &value)
	return value, err
}

// conditions builds a WHERE clause from the filters that are set.
type conditions struct {
	clauses []string
	args    []any
}

// add appends a clause in which each ? stands for the next of args.
func (c *conditions) add(clause string, args ...any) {
	for _, arg := range args {
		clause = strings.Replace(clause, "?", c.bind(arg), 1)
	}
	c.clauses = append(c.clauses, clause)
}

func (c *conditions) bind(arg any) string {
	c.args = append(c.args, arg)
	return "$" + strconv.Itoa(len(c.args))
}

func (c *conditions) equal(column, value string) {
	if value != "" {
		c.add(column+" = ?", value)
	}
}

// oneOf keeps the rows that have one of some values in a column. With no values it keeps all.
func (c *conditions) oneOf(column string, values []string) { addOneOf(c, column, values) }

func addOneOf[T string | int64](c *conditions, column string, values []T) {
	if len(values) == 0 {
		return
	}
	places := make([]string, len(values))
	for i, value := range values {
		places[i] = c.bind(value)
	}
	c.add(column + " IN (" + strings.Join(places, ", ") + ")")
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// contains keeps the rows that have some text in one of the columns, in any case.
func (c *conditions) contains(text string, columns ...string) {
	if text == "" {
		return
	}
	pattern := c.bind("%" + likeEscaper.Replace(text) + "%")
	tests := make([]string, len(columns))
	for i, column := range columns {
		tests[i] = "lower(" + column + ") LIKE lower(" + pattern + `) ESCAPE '\'`
	}
	c.add("(" + strings.Join(tests, " OR ") + ")")
}

// between keeps the rows with a time from one instant until before another. Either may be zero.
func (c *conditions) between(column string, from, to time.Time) {
	if !from.IsZero() {
		c.add(column+" >= ?", from.UnixMilli())
	}
	if !to.IsZero() {
		c.add(column+" < ?", to.UnixMilli())
	}
}

func (c *conditions) where() string {
	if len(c.clauses) == 0 {
		return ""
	}
	return " WHERE " + c.all()
}

func (c *conditions) all() string { return strings.Join(c.clauses, " AND ") }

// Page selects part of a list. A Size of 0 means all of it.
type Page struct {
	Number, Size int
	Descending   bool
}

func (c conditions) clone() conditions {
	return conditions{clauses: slices.Clone(c.clauses), args: slices.Clone(c.args)}
}

func count(r *Reader, table string, c conditions) (int, error) {
	return first(list(r, column[int], "SELECT count(*) FROM "+table+c.where(), c.args...))
}

// nullableColumns are those by which a list may be ordered although a row may lack them.
var nullableColumns = []string{"started_at", "suspended_at", "completed_at"}

// pageRowsOf returns one page of a table's matching rows.
func pageRowsOf[T any](
	r *Reader, scan func(row) (T, error), columns, table string, c conditions, p Page, order ...string,
) ([]T, error) {
	c = c.clone()
	direction, nulls := " ASC", " NULLS FIRST"
	if p.Descending {
		direction, nulls = " DESC", " NULLS LAST"
	}
	terms := make([]string, len(order))
	for i, column := range order {
		// PostgreSQL cannot take this order of nulls from an index, so it is asked for only where it matters.
		terms[i] = column + direction
		if slices.Contains(nullableColumns, column) {
			terms[i] += nulls
		}
	}
	query := "SELECT " + columns + " FROM " + table + c.where() + " ORDER BY " + strings.Join(terms, ", ")
	if p.Size > 0 {
		query += " LIMIT " + c.bind(p.Size) + " OFFSET " + c.bind(p.Number*p.Size)
	}
	return list(r, scan, query, c.args...)
}

func millis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}
