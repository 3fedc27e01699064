package store

import (
	"context"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/memory"
)

const (
	// batchRows and pageBytes bound what a listing reads at once.
	batchRows = 100
	// keyBytes is what a listing counts for each item that it has yet to read.
	keyBytes = 128
)

// source says how to read the items of a table.
type source[T any] struct {
	table, columns string
	// size is the SQL for roughly the bytes of a row.
	size string
	// scan also returns the item's id.
	scan func(row) (T, string, error)
}

var (
	taskSource   = source[*Call]{"calls", recordColumns, "length(state)", scanListed[Call]}
	runSource    = source[*Run]{"runs", recordColumns, "length(state)", scanListed[Run]}
	threadSource = source[*Thread]{
		"threads", threadColumns, "coalesce(length(metadata), 0) + length(title) + 512",
		func(r row) (*Thread, string, error) {
			thread, err := scanThread(r)
			return thread, thread.ID, err
		},
	}
)

func scanListed[T any, R record[T]](r row) (R, string, error) {
	item, err := scanRecord[T, R](r)
	if err != nil {
		return nil, "", err
	}
	return item, item.lifecycle().ID, nil
}

// Listing is a page of a list, of any length, that is read a little at a time.
type Listing[T any] struct {
	// Total counts the matching items of all pages.
	Total int

	source[T]
	reader     *Reader
	conditions conditions
	page       Page
	order      []string
	// orderArgs are bound after those of conditions.
	orderArgs []any
}

type listedKey struct {
	id   string
	size int
}

func newListing[T any](r *Reader, from source[T], c conditions, p Page, order ...string) (*Listing[T], error) {
	total, err := count(r, from.table, c)
	return &Listing[T]{Total: total, source: from, reader: r, conditions: c, page: p, order: order}, err
}

// putFirst lists the items that have a value in a column before all others, in either direction.
func (l *Listing[T]) putFirst(column, value string) {
	test := " <> "
	if l.page.Descending {
		test = " = "
	}
	bound := l.conditions.clone()
	l.order = slices.Insert(l.order, 0, "("+column+test+bound.bind(value)+")")
	l.orderArgs = []any{value}
}

// Each visits the items in order, within the claim of ctx, and holds no connection meanwhile. Which items there are
// is settled first, so none comes twice. One that no longer matches when it is read is left out.
func (l *Listing[T]) Each(ctx context.Context, visit func(T) error) error {
	claim, length := memory.ClaimOf(ctx), l.Total
	if l.page.Size > 0 {
		length = min(length, l.page.Size)
	}
	held := length * keyBytes
	if err := claim.Resize(ctx, held+memory.Cost*pageBytes); err != nil {
		return err
	}
	c := conditions{clauses: l.conditions.clauses, args: slices.Concat(l.conditions.args, l.orderArgs)}
	keys, err := pageRowsOf(l.reader, func(r row) (key listedKey, err error) {
		err = r.Scan(&key.id, &key.size)
		return key, err
	}, "id, "+l.size, l.table, c, l.page, l.order...)
	for err == nil && len(keys) > 0 {
		taken, size := 0, 0
		for ; taken < min(batchRows, len(keys)) && size < pageBytes; taken++ {
			size += keys[taken].size
		}
		if err = claim.Resize(ctx, held+memory.Cost*max(size, pageBytes)); err == nil {
			err = l.visitBatch(keys[:taken], visit)
		}
		keys = keys[taken:]
	}
	return err
}

func (l *Listing[T]) visitBatch(keys []listedKey, visit func(T) error) error {
	c := l.conditions.clone()
	// The CASE keeps the planner to the ids. There are always as many of those, so that the query is prepared once.
	c.clauses = []string{"CASE WHEN " + strings.Join(append(c.clauses, "TRUE"), " AND ") + " THEN 1 ELSE 0 END = 1"}
	ids := make([]string, batchRows)
	for i := range ids {
		ids[i] = keys[min(i, len(keys)-1)].id
	}
	c.oneOf("id", ids)
	items := make(map[string]T, len(keys))
	err := l.reader.each(func(r row) error {
		item, id, err := l.scan(r)
		items[escapeText(id)] = item
		return err
	}, "SELECT "+l.columns+" FROM "+l.table+c.where(), c.args...)
	for _, key := range keys {
		if item, found := items[key.id]; found && err == nil {
			err = visit(item)
		}
	}
	return err
}
