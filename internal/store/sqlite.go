package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	sqliteConnections = 3
	lockRetryDelay    = 100 * time.Millisecond
	// maxPrepared bounds the statements that a pool keeps. The filters of lists combine into far more queries.
	maxPrepared = 512
)

// sqliteEngine has the file to itself, so it leads from the start and has nobody to tell of changes.
type sqliteEngine struct {
	lock  *flock.Flock
	pools []*sqlitePool
}

func openSQLite(ctx context.Context, s *Store) error {
	path := s.options.Location
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	e := &sqliteEngine{lock: flock.New(path + ".lock")}
	s.engine, s.Replicas = e, e
	locked, err := e.lock.TryLock()
	if !locked && err == nil {
		log.FromContext(ctx).Info("Waiting: another manager holds the database. "+
			"SQLite serves one replica; use PostgreSQL for several", "lock", e.lock.Path())
		_, err = e.lock.TryLockContext(ctx, lockRetryDelay)
	}
	if err != nil {
		return err
	}
	if err := createPrivate(path); err != nil {
		return err
	}
	clients, clientsErr := e.newPool(path, sqliteConnections)
	work, workErr := e.newPool(path, sqliteConnections)
	writer, writerErr := e.newPool(path, 1)
	if err := errors.Join(clientsErr, workErr, writerErr); err != nil {
		return err
	}
	if err := migrate(ctx, goose.DialectSQLite3, writer.db); err != nil {
		return err
	}
	s.Reader = &Reader{querier: clients, background: s.background}
	s.Work = &Reader{querier: work, background: s.background}
	s.committer.put(&sqliteLane{writer})
	return e.skipIDs(s)
}

// skipIDs moves the log's head on as [Reader.Issued] describes.
func (e *sqliteEngine) skipIDs(s *Store) error {
	bounds, err := s.Work.Bounds()
	if err != nil {
		return err
	}
	head := max(bounds.Head+1, s.options.Clock.Now().UnixMicro())
	if err := s.Work.exec(`INSERT INTO skipped_ids (after_id, before_id) VALUES ($1, $2)
		ON CONFLICT (after_id) DO UPDATE SET before_id = $2`, bounds.Head, head); err != nil {
		return err
	}
	if err := s.Work.exec(`UPDATE head SET sequence = $1`, head); err != nil {
		return err
	}
	s.tail.skip(head)
	s.readSlots()
	return nil
}

func (e *sqliteEngine) newPool(path string, size int) (*sqlitePool, error) {
	db, err := sql.Open("sqlite", sqliteURL(path, url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "temp_store(MEMORY)",
		"journal_size_limit(67108864)",
		// Every update frees an old copy of its row, so this cannot wait for an erasure.
		"secure_delete(ON)",
	}}))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	e.pools = append(e.pools, &sqlitePool{db: db})
	return e.pools[len(e.pools)-1], nil
}

func sqliteURL(path string, query url.Values) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + query.Encode()
}

// createPrivate gets in before SQLite, which would make a file, and journals like it, that everyone can read.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Backup writes a consistent copy of a SQLite database, which a manager may be using, to a new file.
func Backup(ctx context.Context, path, to string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", sqliteURL(path, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(10000)"}}))
	if err != nil {
		return err
	}
	if err = createPrivate(to); err == nil {
		_, err = db.ExecContext(ctx, `VACUUM INTO $1`, to)
	}
	return errors.Join(err, db.Close())
}

func (e *sqliteEngine) Joined(context.Context) error  { return nil }
func (e *sqliteEngine) Evicted() <-chan struct{}      { return nil }
func (e *sqliteEngine) Confirm(context.Context) error { return nil }
func (e *sqliteEngine) Alive(string) (bool, error)    { return false, nil }
func (e *sqliteEngine) LeaderAddress() string         { return "" }
func (e *sqliteEngine) hasPeers() bool                { return false }
func (e *sqliteEngine) elect(context.Context) error   { return nil }
func (e *sqliteEngine) resign()                       {}
func (e *sqliteEngine) skipLocked() string            { return "" }
func (e *sqliteEngine) reconnect()                    {}

func (e *sqliteEngine) close() error {
	var errs []error
	for _, pool := range e.pools {
		errs = append(errs, pool.close())
	}
	return errors.Join(append(errs, e.lock.Close())...)
}

// sqlitePool prepares each query once, until it holds maxPrepared of them.
type sqlitePool struct {
	db       *sql.DB
	prepared sync.Map
	// size counts the entries of prepared.
	size atomic.Int64
}

func (p *sqlitePool) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.db.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := p.prepared.LoadOrStore(query, statement); raced {
		return known.(*sql.Stmt), statement.Close()
	}
	p.size.Add(1)
	return statement, nil
}

func (p *sqlitePool) rows(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if _, known := p.prepared.Load(query); !known && p.size.Load() >= maxPrepared {
		return p.db.QueryContext(ctx, query, args...)
	}
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (p *sqlitePool) query(ctx context.Context, query string, args []any, visit func(row) error) error {
	rows, err := p.rows(ctx, query, args)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

// close frees the statements first. SQLite does not fold its journal into the file while one is open.
func (p *sqlitePool) close() error {
	for _, statement := range p.prepared.Range {
		_ = statement.(*sql.Stmt).Close()
	}
	return p.db.Close()
}
