package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// partsAtOnce bounds the parts of large values in one message. pgx holds several copies of what it sends.
const partsAtOnce = 8

func (b *batch) hasManyParts() bool { return len(b.rows[addPart.order]) > partsAtOnce }

func isStatementError(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.SeverityUnlocalized == "ERROR"
}

// send runs a batch. One with many parts opens a transaction for them first, which its pipeline then commits.
func (l *postgresLane) send(ctx context.Context, b *batch, done *receipt) (err error) {
	if !b.hasManyParts() {
		return l.conn.SendBatch(ctx, l.pipeline(b, done)).Close()
	}
	if !l.locked {
		l.locked = true
		defer func() {
			// Any other error ends the connection.
			if isStatementError(err) {
				l.unlock()
			}
		}()
		if _, err := l.conn.Exec(ctx, `BEGIN`); err != nil {
			return err
		}
	}
	for rows := range slices.Chunk(b.rows[addPart.order], partsAtOnce) {
		if _, err := l.conn.Exec(ctx, addPart.postgres, arrays(rows, addPart.columns)...); err != nil {
			return err
		}
	}
	rest := *b
	rest.rows = slices.Clone(b.rows)
	rest.rows[addPart.order] = nil
	return l.conn.SendBatch(ctx, l.pipeline(&rest, done)).Close()
}
