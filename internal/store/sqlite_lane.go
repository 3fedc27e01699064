package store

import (
	"context"
	"slices"
)

// sqliteLane commits on a pool of one connection, so that its statements share a transaction.
type sqliteLane struct {
	pool *sqlitePool
}

// No other replica can change a conversation.
func (*sqliteLane) lock(string) error { return nil }
func (*sqliteLane) unlock()           {}

func (l *sqliteLane) commit(b *batch) (done receipt, err error) {
	if _, err := l.exec(`BEGIN IMMEDIATE`); err != nil {
		return done, err
	}
	if done, err = l.write(b); err == nil {
		_, err = l.exec(`COMMIT`)
	}
	if err != nil {
		// SQLite has rolled back by itself after some errors.
		_, _ = l.exec(`ROLLBACK`)
	}
	return done, err
}

func (l *sqliteLane) write(b *batch) (done receipt, err error) {
	for _, f := range b.fences {
		if err := l.fence(f); err != nil {
			return done, err
		}
	}
	for s, rows := range b.plain {
		for _, args := range rows {
			if _, err := l.exec(s.sqlite, args...); err != nil {
				return done, err
			}
		}
	}
	done.slots = map[string]int{}
	for _, args := range b.rows[countSlots.order] {
		var name string
		var used int
		if err := l.queryRow(countSlots.sqlite, args, &name, &used); err != nil {
			return done, err
		}
		done.slots[name] = used
	}
	err = l.queryRow(`UPDATE head SET sequence = sequence + $1 RETURNING sequence`, []any{b.ids}, &done.head)
	if err != nil {
		return done, err
	}
	for _, args := range b.rows[addEvents.order] {
		args = slices.Clone(args)
		args[0] = done.head - b.ids + args[0].(int64)
		if _, err := l.exec(addEvents.sqlite, args...); err != nil {
			return done, err
		}
	}
	return done, nil
}

func (l *sqliteLane) fence(f *fence) error {
	query := `UPDATE conversations SET namespace = $3, thread = $4, version = $5, reset = $6, owner = $7, open = $8,
		has_calls = $9 WHERE id = $1 AND version = $2`
	if f.previous == 0 {
		query = `INSERT INTO conversations (id, namespace, thread, version, reset, owner, open, has_calls)
			SELECT $1, $3, $4, $5, $6, $7, $8, $9 WHERE $2 = 0`
	}
	changed, err := l.exec(query, f.columns()...)
	if err == nil && changed == 0 {
		return errConflict
	}
	return err
}

func (l *sqliteLane) exec(query string, args ...any) (changed int64, err error) {
	statement, err := l.pool.prepare(context.Background(), query)
	if err != nil {
		return 0, classify(err)
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, classify(err)
	}
	return result.RowsAffected()
}

func (l *sqliteLane) queryRow(query string, args []any, targets ...any) error {
	return l.pool.query(context.Background(), query, args, func(r row) error { return r.Scan(targets...) })
}
