package store

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// A replica has a pool for each kind of use, so that none can starve another, and one connection that listens.
// That makes ten, so that two replicas fit into the default pool of a PgBouncer.
const (
	clientConnections = 3
	workConnections   = 3
	leaseConnections  = 1
	postgresLanes     = 2

	connectTimeout = 5 * time.Second
	// pingAfter is how long a connection may be idle before it is tested. A test costs a round trip.
	pingAfter = 10 * time.Second
)

// sessionSettings are set after connecting, since a pooler refuses them as startup parameters. They end the session
// of a replica that froze or vanished while it held locks.
const sessionSettings = `SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '8s';
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; SET jit = off;`

// keyedSettings are for sessions that only look rows up by key. A plan that was made for an empty table must stay
// good as the table grows, and need not be made again for each call.
const keyedSettings = `SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan;`

// postgresEngine shares a database with other replicas.
type postgresEngine struct {
	store  *Store
	config *pgx.ConnConfig
	pools  []*pgxpool.Pool
	lanes  []*postgresLane
	lease  *lease

	// joined is closed once the database has this manager's format and knows the replica, or joinErr is set.
	joined  chan struct{}
	joinErr error
	// generation counts the times that connections were dropped. A lane's connection of an earlier one is void.
	generation atomic.Int64
	// stopListening ends the connection that listens.
	stopListening atomic.Pointer[context.CancelFunc]
}

func openPostgres(ctx context.Context, s *Store) error {
	config, err := pgxpool.ParseConfig(s.options.Location)
	if err != nil {
		// The library's own error quotes the URL, and cannot always find the password in a broken one.
		return errors.New("the PostgreSQL URL cannot be read: " +
			"escape any special character in the password, and check its parameters")
	}
	e := &postgresEngine{store: s, config: config.ConnConfig, joined: make(chan struct{})}
	e.config.ConnectTimeout = cmp.Or(e.config.ConnectTimeout, connectTimeout)
	e.config.DialFunc = (&net.Dialer{
		Timeout:         e.config.ConnectTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3},
	}).DialContext
	// The others find a dead replica's sessions by the start of this name, which the server may cut short.
	e.config.RuntimeParams["application_name"] = sessionName(s.id) + e.config.RuntimeParams["application_name"]

	clients, clientsErr := e.newReader(config, clientConnections, "")
	work, workErr := e.newReader(config, workConnections, keyedSettings)
	// A renewal that a crash loses does no harm, and a slow disk must not cost a replica its lease.
	leases, leasesErr := e.newReader(config, leaseConnections, "SET synchronous_commit = off;")
	e.lease = newLease(e, leases)
	s.engine, s.Replicas, s.Reader, s.Work = e, e.lease, clients, work
	if err := errors.Join(clientsErr, workErr, leasesErr); err != nil {
		return err
	}
	for number := range postgresLanes {
		e.lanes = append(e.lanes, &postgresLane{engine: e, number: number})
		s.committer.put(e.lanes[number])
	}

	inUse, err := e.olderFormatInUse(ctx)
	if err != nil {
		return err
	} else if !inUse {
		return e.join(ctx)
	}
	log.FromContext(ctx).Info("Waiting for managers of an older format to stop, before the database is upgraded")
	s.routines.Go(func() { _ = e.join(s.background) })
	return nil
}

func sessionName(replica string) string { return "offstage " + replica + " " }

func (e *postgresEngine) newReader(template *pgxpool.Config, size int32, settings string) (*Reader, error) {
	config := template.Copy()
	config.MaxConns = size
	config.ShouldPing = func(_ context.Context, p pgxpool.ShouldPingParams) bool { return p.IdleDuration > pingAfter }
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, sessionSettings+settings)
		return err
	}
	pool, err := pgxpool.NewWithConfig(e.store.background, config)
	if err == nil {
		e.pools = append(e.pools, pool)
	}
	return &Reader{querier: postgresPool{e, pool}, background: e.store.background}, err
}

// join migrates the database once no older manager uses it, and makes this replica one of its users.
func (e *postgresEngine) join(ctx context.Context) (err error) {
	defer func() {
		e.joinErr = err
		close(e.joined)
	}()
	if err := errors.Join(e.awaitOlderManagers(ctx), ctx.Err()); err != nil {
		return err
	}
	if err := migratePostgres(ctx, e.config); err != nil {
		return err
	}
	listener, err := e.subscribe(ctx)
	if err != nil {
		return err
	}
	if err := e.lease.acquire(ctx, listener); err != nil {
		return errors.Join(err, listener.Close(ctx))
	}
	e.store.routines.Go(func() { e.listen(listener) })
	e.store.routines.Go(e.lease.keep)
	e.store.readSlotsSoon()
	return nil
}

// awaitJoin holds a caller up while the database has an older format.
func (e *postgresEngine) awaitJoin(ctx context.Context) error {
	select {
	case <-e.joined:
		return e.joinErr
	default:
	}
	select {
	case <-e.joined:
		return e.joinErr
	case <-ctx.Done():
		return ErrUpgrading
	}
}

func (e *postgresEngine) skipLocked() string { return "FOR UPDATE SKIP LOCKED" }

func (e *postgresEngine) reconnect() {
	e.generation.Add(1)
	for _, pool := range e.pools {
		// Reset waits for idle connections to close cleanly, which a dead one never does.
		go pool.Reset()
	}
}

func (e *postgresEngine) close() error {
	e.lease.release()
	for _, l := range e.lanes {
		l.disconnect()
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for _, pool := range e.pools {
			pool.Close()
		}
	}()
	select {
	case <-closed:
	case <-time.After(closeGrace):
	}
	return nil
}

type postgresPool struct {
	engine *postgresEngine
	pool   *pgxpool.Pool
}

func (p postgresPool) query(ctx context.Context, query string, args []any, visit func(row) error) error {
	if err := p.engine.awaitJoin(ctx); err != nil {
		return err
	}
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return classify(err)
	}
	defer conn.Release()
	rows, _ := conn.Query(ctx, query, args...)
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	if conn.Conn().IsClosed() {
		// What broke this connection has most likely broken the idle ones too.
		go p.pool.Reset()
	}
	return classify(rows.Err())
}
