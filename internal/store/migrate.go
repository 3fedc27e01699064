package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	// olderLease is how long a manager of format 1 may go without a renewal. olderHandOver is how long the lease
	// must stay free to show that none of them is left to take it.
	olderLease    = 9 * time.Second
	olderHandOver = 2 * time.Second
	olderPoll     = 250 * time.Millisecond
)

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, options ...goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	toFormat2 := func(ctx context.Context, tx *sql.Tx) error {
		return upgradeToFormat2(ctx, tx, dialect == goose.DialectPostgres)
	}
	provider, err := goose.NewProvider(dialect, db, files, append(options,
		goose.WithExcludeNames([]string{format2File}),
		goose.WithGoMigrations(goose.NewGoMigration(2, &goose.GoFunc{RunTx: toFormat2}, nil)))...)
	if err != nil {
		return err
	}
	if _, err = provider.Up(ctx); err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("it has format %d, and this manager knows only up to %d: run a newer manager", current, known)
	}
	return err
}

func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 3600))
	if err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, db, goose.WithSessionLocker(locker))
}

// olderManagers is what a database of format 1 shows of the managers that use it.
type olderManagers struct {
	// present says that the database has that format, and has been used.
	present         bool
	held            bool
	epoch, renewals int64
	// draining says that one which has resigned may still deliver the result of an attempt.
	draining bool
}

func (e *postgresEngine) olderFormatInUse(ctx context.Context) (bool, error) {
	seen, err := e.lookForOlderManagers(ctx)
	return seen.present, err
}

// awaitOlderManagers returns when no manager of format 1 is at work. The formats cannot share a database, and a
// rolling upgrade stops the old replicas only once a new one is ready. While one of them lives it takes the lease,
// unless it is draining, and then it has noted for how long on its calls.
func (e *postgresEngine) awaitOlderManagers(ctx context.Context) error {
	var last olderManagers
	var since time.Time
	return wait.PollUntilContextCancel(ctx, olderPoll, true, func(ctx context.Context) (bool, error) {
		seen, err := e.lookForOlderManagers(ctx)
		if err != nil {
			log.FromContext(ctx).Error(err, "Could not see whether older managers are at work")
		}
		if err != nil || seen != last || since.IsZero() {
			last, since = seen, time.Now()
		}
		patience := olderHandOver
		if seen.held {
			patience = olderLease
		}
		return err == nil && (!seen.present || !seen.draining && time.Since(since) >= patience), nil
	})
}

func (e *postgresEngine) lookForOlderManagers(ctx context.Context) (seen olderManagers, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return seen, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT to_regclass('lease') IS NOT NULL`).Scan(&seen.present)
	if err != nil || !seen.present {
		return seen, err
	}
	err = conn.QueryRow(ctx, `SELECT held, epoch, renewals FROM lease`).Scan(&seen.held, &seen.epoch, &seen.renewals)
	if err != nil {
		// Another new manager has just upgraded the database, or is creating it.
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == undefinedTable {
			return olderManagers{}, nil
		}
		return seen, err
	}
	seen.present = seen.epoch > 0
	rows, _ := conn.Query(ctx, `SELECT state FROM calls WHERE open AND status = 'running'`)
	var state []byte
	_, err = pgx.ForEachRow(rows, []any{&state}, func() error {
		var call struct {
			DrainsUntil time.Time `json:"drainsUntil"`
		}
		err := json.Unmarshal(state, &call)
		seen.draining = seen.draining || time.Now().Before(call.DrainsUntil)
		return err
	})
	return seen, err
}
