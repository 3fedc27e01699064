package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// slowestLink is the rate, in bytes a second, at which a large commit is given time to arrive.
	slowestLink  = 2 << 20
	resolveDelay = 250 * time.Millisecond
)

// fenceSQL moves each conversation from the version that its writes were decided on. One that has moved on, or is
// gone, gets a null version, and one that was thought new a second row. The table refuses both.
const fenceSQL = `WITH r AS (
		SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::text[],
			$8::boolean[], $9::boolean[]) AS r (id, previous, namespace, thread, version, reset, owner, open, has_calls)
	), moved AS (
		UPDATE conversations AS c SET namespace = r.namespace, thread = r.thread, version = r.version, reset = r.reset,
			owner = r.owner, open = r.open, has_calls = r.has_calls
		FROM r WHERE c.id = ANY($1) AND c.id = r.id AND c.version = r.previous RETURNING c.id
	)
	INSERT INTO conversations (id, namespace, thread, version, reset, owner, open, has_calls)
	SELECT id, namespace, thread, CASE WHEN previous = 0 THEN version END, reset, owner, open, has_calls
	FROM r WHERE id NOT IN (SELECT id FROM moved)`

// headSQL ends every commit. It takes the commit's ids, adds its events, signs it for the lane and sends its
// notices. It fails if the log has gone backwards, the replica was evicted, or the lane has given the commit up.
var headSQL = `WITH moved AS (
		UPDATE head SET sequence = CASE WHEN sequence >= $15 THEN sequence + $16 END RETURNING sequence, replicas
	), signed AS (
		INSERT INTO lanes (replica, lane, serial, head, voided) SELECT $17, $18, $19, sequence, 0 FROM moved
		ON CONFLICT (replica, lane) DO UPDATE
		SET serial = CASE WHEN lanes.voided < excluded.serial THEN excluded.serial END, head = excluded.head
	), logged AS (` + strings.Replace(addEvents.postgres, "SELECT * FROM", `SELECT moved.sequence - $16 + id, stream,
		marker, task, namespace, agent, run_id, thread_name, resource, conversation, attachment, created_at, body,
		output_of FROM moved,`, 1) + `)
	SELECT sequence, replicas, (
		SELECT count(pg_notify('` + noticeChannel + `', sequence || ' ' || notice))
		FROM unnest($20::text[]) AS notice WHERE replicas > 1
	) FROM moved`

// postgresLane sends each batch as one pipeline, which the server runs as one transaction.
type postgresLane struct {
	engine *postgresEngine
	number int
	// serial counts the lane's commits.
	serial int64

	conn       *pgx.Conn
	generation int64
	// backend is the server's process for conn. A pooler would give pgx a made-up one.
	backend int32
	// locked says that a transaction is open.
	locked bool
}

func (l *postgresLane) connect(ctx context.Context) error {
	e := l.engine
	generation := e.generation.Load()
	if l.conn != nil && (l.generation == generation || l.locked) {
		return nil
	}
	l.disconnect()
	if err := e.awaitJoin(ctx); err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return classify(err)
	}
	l.conn, l.generation = conn, generation
	if _, err = conn.Exec(ctx, sessionSettings+keyedSettings); err == nil {
		err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&l.backend)
	}
	if err != nil {
		l.disconnect()
	}
	return classify(err)
}

func (l *postgresLane) disconnect() {
	if l.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), resolveDelay)
		defer cancel()
		_ = l.conn.Close(ctx)
	}
	l.conn, l.locked = nil, false
}

func (l *postgresLane) lock(conversation string) error {
	ctx, cancel := context.WithTimeout(l.engine.store.background, queryTimeout)
	defer cancel()
	if err := l.connect(ctx); err != nil {
		return err
	}
	var b pgx.Batch
	b.Queue(`BEGIN`)
	b.Queue(`SELECT FROM conversations WHERE id = $1 FOR UPDATE`, conversation)
	l.locked = true
	return classify(l.conn.SendBatch(ctx, &b).Close())
}

func (l *postgresLane) unlock() {
	if !l.locked {
		return
	}
	ctx, cancel := context.WithTimeout(l.engine.store.background, queryTimeout)
	defer cancel()
	l.locked = false
	if _, err := l.conn.Exec(ctx, `ROLLBACK`); err != nil {
		l.disconnect()
	}
}

func (l *postgresLane) commit(b *batch) (receipt, error) {
	// A connection may have died while it was idle.
	reused := l.conn != nil
	done, lost, err := l.try(b)
	if lost && reused {
		done, _, err = l.try(b)
	}
	if errors.Is(err, ErrEvicted) {
		l.engine.lease.lose()
	}
	return done, err
}

// try sends a batch once. lost says that the connection broke, and that the batch is known to have no effect.
func (l *postgresLane) try(b *batch) (done receipt, lost bool, err error) {
	s := l.engine.store
	ctx, cancel := context.WithTimeout(s.background, queryTimeout+time.Duration(b.size/slowestLink)*time.Second)
	defer cancel()
	if err := l.connect(ctx); err != nil {
		return done, false, err
	}
	l.serial++
	err = l.send(ctx, b, &done)
	if err == nil {
		l.locked = false
		return done, false, nil
	}
	if isStatementError(err) {
		return done, false, classify(err)
	}

	l.disconnect()
	if s.background.Err() != nil {
		return done, false, ErrClosed
	}
	logger := log.FromContext(s.background)
	logger.Error(err, "Asking the database what became of a change, as the commit was not confirmed")
	cause := classify(err)
	s.committer.failure.Store(&cause)
	s.committer.writability.failures.Add(1)
	head, committed, err := l.resolve()
	if err != nil {
		return done, false, err
	} else if !committed {
		return done, true, cause
	}
	s.readSlots()
	return receipt{head: head}, false, nil
}

func (l *postgresLane) pipeline(b *batch, done *receipt) *pgx.Batch {
	var pipeline pgx.Batch
	if len(b.fences) > 0 {
		rows := make([][]any, len(b.fences))
		for i, f := range b.fences {
			rows[i] = f.columns()
		}
		pipeline.Queue(fenceSQL, arrays(rows, len(rows[0]))...)
	}
	for s, rows := range b.plain {
		pipeline.Queue(s.postgres, arrays(rows, s.columns)...)
	}
	if rows := b.rows[countSlots.order]; len(rows) > 0 {
		done.slots = make(map[string]int, len(rows))
		pipeline.Queue(countSlots.postgres, arrays(rows, countSlots.columns)...).Query(func(rows pgx.Rows) error {
			var name string
			var used int
			_, err := pgx.ForEachRow(rows, []any{&name, &used}, func() error {
				done.slots[name] = used
				return nil
			})
			return err
		})
	}
	s := l.engine.store
	args := append(arrays(b.rows[addEvents.order], addEvents.columns),
		s.tail.head(), b.ids, s.id, l.number, l.serial, b.notices)
	pipeline.Queue(headSQL, args...).QueryRow(func(row pgx.Row) error {
		var replicas int64
		err := row.Scan(&done.head, &replicas, nil)
		if err == nil {
			l.engine.lease.peers.Store(replicas > 1)
		}
		return err
	})
	if l.locked {
		pipeline.Queue(`COMMIT`)
	}
	return &pipeline
}

// resolve learns whether the lane's latest commit took effect, and waits for as long as that takes. It voids the
// commit's serial as it asks, so that a commit which is still on its way can no longer take effect.
func (l *postgresLane) resolve() (head int64, committed bool, err error) {
	s := l.engine.store
	stopped := wait.PollUntilContextCancel(s.background, resolveDelay, true, func(context.Context) (bool, error) {
		// The old session may still hold the commit's locks.
		err = s.Work.exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE pid = $1 AND starts_with(application_name, $2) AND xact_start IS NOT NULL AND pid <> pg_backend_pid()`,
			l.backend, sessionName(s.id))
		if err == nil {
			err = s.Work.each(func(r row) error { return r.Scan(&committed, &head) },
				`INSERT INTO lanes (replica, lane, serial, head, voided) VALUES ($1, $2, 0, 0, $3)
				ON CONFLICT (replica, lane) DO UPDATE SET voided = $3 RETURNING serial = $3, head`,
				s.id, l.number, l.serial)
		}
		return !errors.Is(err, ErrFailed), nil
	})
	if stopped != nil {
		return 0, false, fmt.Errorf("%w, and %w", ErrClosed, ErrUncertain)
	}
	return head, committed, err
}

// arrays turns rows into one array for each column. Arrays of the columns' own types spare pgx its reflection.
func arrays(rows [][]any, columns int) []any {
	all := make([]any, columns)
	for column := range all {
		if len(rows) == 0 {
			continue
		}
		switch rows[0][column].(type) {
		case string:
			all[column] = array[string](rows, column)
		case int64:
			all[column] = array[int64](rows, column)
		case []byte:
			all[column] = array[[]byte](rows, column)
		case bool:
			all[column] = array[bool](rows, column)
		default:
			all[column] = array[any](rows, column)
		}
	}
	return all
}

func array[T any](rows [][]any, column int) pgtype.FlatArray[T] {
	values := make(pgtype.FlatArray[T], len(rows))
	for i, row := range rows {
		values[i] = row[column].(T)
	}
	return values
}

func (f *fence) columns() []any {
	return escape([]any{f.id, f.previous, f.namespace, f.thread, f.version, f.reset, f.owner, f.open, f.hasCalls})
}
