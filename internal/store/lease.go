package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// leaseDuration is how long the others must see no renewal before they take a replica for dead.
	leaseDuration = 8 * time.Second
	renewInterval = 500 * time.Millisecond
	// renewTimeout leaves time for a second try on a new connection.
	renewTimeout  = 3 * time.Second
	electInterval = 50 * time.Millisecond
)

// lease is this replica's row in the table of replicas. Each replica counts its own renewals up, and evicts any
// other whose count stands still. No clocks are compared: a replica times only what it sees itself.
//
// Every commit writes a row that depends on this one, so an evicted replica can commit nothing.
type lease struct {
	engine *postgresEngine
	db     *Reader

	// peers says that there are other replicas.
	peers    atomic.Bool
	evicted  chan struct{}
	loseOnce sync.Once

	mutex sync.Mutex
	// members is the table as of the latest renewal, which was sent at renewedAt.
	members   map[string]member
	renewedAt time.Time
	// dead holds the replicas that were asked about and found gone.
	dead sync.Map
}

type member struct {
	renewals int64
	leads    bool
	address  string
	// since is when this replica first saw that count of renewals.
	since time.Time
}

func newLease(e *postgresEngine, db *Reader) *lease {
	return &lease{engine: e, db: db, evicted: make(chan struct{})}
}

// acquire adds the replica, and moves the log's head on as [Reader.Issued] describes. It runs on the connection
// that listens, so every later commit sends notices, and this replica gets them.
func (l *lease) acquire(ctx context.Context, listener *pgx.Conn) error {
	s := l.engine.store
	ctx, cancel := context.WithTimeout(ctx, 2*leaseDuration)
	defer cancel()
	var head int64
	sent := time.Now()
	err := listener.QueryRow(ctx, `WITH before AS (
			SELECT sequence FROM head FOR UPDATE
		), added AS (
			INSERT INTO replicas (id, address, renewals, leads) VALUES ($1, $2, 0, FALSE)
		), moved AS (
			UPDATE head SET sequence = greatest(before.sequence + 1, $3), replicas = replicas + 1 FROM before
			RETURNING before.sequence AS after_id, head.sequence AS before_id
		), noted AS (
			INSERT INTO skipped_ids (after_id, before_id) SELECT after_id, before_id FROM moved
		)
		SELECT before_id, pg_notify($4, concat(before_id, ' ', $1::text, ' ', $5::text, before_id - after_id)) FROM moved`,
		s.id, s.options.Address, s.options.Clock.Now().UnixMicro(), noticeChannel, string(itemEnd)).Scan(&head, nil)
	if err != nil {
		return classify(err)
	}
	s.tail.skip(head)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.renewedAt, l.members = sent, map[string]member{s.id: {}}
	return nil
}

// keep renews the lease until the store closes. It outlasts an outage of the database: only an eviction ends it.
func (l *lease) keep() {
	background := l.engine.store.background
	_ = wait.PollUntilContextCancel(background, renewInterval, true, func(ctx context.Context) (bool, error) {
		err := l.renew(ctx)
		if errors.Is(err, ErrFailed) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not renew the lease")
			l.engine.reconnect()
		}
		if err == nil {
			l.evictDead(ctx)
		}
		return errors.Is(err, ErrEvicted), nil
	})
}

func (l *lease) renew(ctx context.Context) error {
	s := l.engine.store
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	sent, known := time.Now(), s.tail.head()
	members := map[string]member{}
	var head, renewed int64
	err := l.db.query(ctx, `WITH renewed AS (UPDATE replicas SET renewals = renewals + 1 WHERE id = $1 RETURNING id)
		SELECT id, renewals, leads, address, (SELECT sequence FROM head), (SELECT count(*) FROM renewed) FROM replicas`,
		[]any{s.id}, func(r row) error {
			var id string
			m := member{since: time.Now()}
			err := r.Scan(&id, &m.renewals, &m.leads, &m.address, &head, &renewed)
			members[id] = m
			return err
		})
	s.unreachable.Store(err != nil)
	if err != nil {
		return err
	}
	// A log that has gone backwards is that of a restored backup, and all that this replica remembers is void.
	if renewed == 0 || head < known {
		l.lose()
		return ErrEvicted
	}
	s.tail.advance(&logGrowth{after: head, head: head})
	l.peers.Store(len(members) > 1)
	if l.record(members, sent) {
		s.noteOrphans()
		s.publish(&Changes{ReplicaLeft: true})
	}
	return nil
}

// record takes in the table as a renewal saw it, and reports whether a replica may have left.
func (l *lease) record(members map[string]member, sent time.Time) (left bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if sent.Before(l.renewedAt) {
		return false
	}
	// What kept this replica from renewing may have kept the others too, so they get the whole duration again.
	interrupted := time.Since(l.renewedAt) > leaseDuration/2
	for id, former := range l.members {
		current, stays := members[id]
		if stays && current.renewals == former.renewals && !interrupted {
			current.since = former.since
			members[id] = current
		}
		left = left || !stays
	}
	l.members, l.renewedAt = members, sent
	return left || interrupted
}

func (l *lease) evictDead(ctx context.Context) {
	dead := map[string]int64{}
	l.mutex.Lock()
	for id, m := range l.members {
		if id != l.engine.store.id && l.renewedAt.Sub(m.since) >= leaseDuration-renewInterval/2 {
			dead[id] = m.renewals
		}
	}
	l.mutex.Unlock()
	for id, renewals := range dead {
		log.FromContext(ctx).Info("Evicting a replica whose lease has run out", "replica", id)
		if err := l.evict(ctx, id, renewals); err != nil {
			log.FromContext(ctx).Error(err, "Could not evict a replica", "replica", id)
		}
	}
	if len(dead) > 0 {
		_ = l.renew(ctx)
	}
}

// evict first ends the replica's sessions, since one that froze within a commit would hold its locks.
func (l *lease) evict(ctx context.Context, id string, renewals int64) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	ended := l.db.query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE starts_with(application_name, $1) AND datname = current_database()`, []any{sessionName(id)}, ignoreRow)
	return errors.Join(ended, l.remove(ctx, id, renewals))
}

// remove deletes a replica's row, unless it has had more than some number of renewals.
func (l *lease) remove(ctx context.Context, id string, renewals int64) error {
	return l.db.query(ctx, `WITH removed AS (DELETE FROM replicas WHERE id = $1 AND renewals <= $2 RETURNING id)
		UPDATE head SET replicas = replicas - 1 FROM removed`, []any{id, renewals}, ignoreRow)
}

// release may fail unnoticed: the lease then runs out.
func (l *lease) release() {
	l.mutex.Lock()
	acquired := l.members != nil
	l.mutex.Unlock()
	if acquired {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = l.remove(ctx, l.engine.store.id, liveStamp)
	}
}

func (l *lease) lose() { l.loseOnce.Do(func() { close(l.evicted) }) }

func (l *lease) Joined(ctx context.Context) error { return l.engine.awaitJoin(ctx) }

func (l *lease) Evicted() <-chan struct{} { return l.evicted }

func (l *lease) hasPeers() bool { return l.peers.Load() }

func (l *lease) Confirm(ctx context.Context) error {
	l.mutex.Lock()
	recent := time.Since(l.renewedAt) < leaseDuration/2
	l.mutex.Unlock()
	select {
	case <-l.evicted:
		return ErrEvicted
	default:
	}
	if recent {
		return nil
	}
	return l.renew(ctx)
}

func (l *lease) Alive(id string) (bool, error) {
	l.mutex.Lock()
	_, known := l.members[id]
	l.mutex.Unlock()
	if _, dead := l.dead.Load(id); known || dead {
		return known, nil
	}
	// It may have joined since the latest renewal. If so it is noted, so that its leaving will be noticed.
	const query = `SELECT EXISTS (SELECT 1 FROM replicas WHERE id = $1)`
	alive, err := first(list(l.engine.store.Work, column[bool], query, id))
	if err == nil && !alive {
		l.dead.Store(id, true)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, known := l.members[id]; alive && !known {
		l.members[id] = member{since: time.Now()}
	}
	return alive, err
}

func (l *lease) leader() (id, address string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for id, m := range l.members {
		if m.leads {
			return id, m.address
		}
	}
	return "", ""
}

func (l *lease) LeaderAddress() string {
	_, address := l.leader()
	return address
}

// elect waits until nobody leads, and takes the lead. A unique index lets only one replica have it, and unlike
// a renewal the commit is synced, so that no crash lets a second one in.
func (l *lease) elect(ctx context.Context) error {
	own := l.engine.store.id
	return wait.PollUntilContextCancel(ctx, electInterval, true, func(context.Context) (bool, error) {
		if leader, _ := l.leader(); leader != "" {
			return leader == own, nil
		}
		_, err := first(list(l.engine.store.Work, column[string], `UPDATE replicas SET leads = TRUE
			WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM replicas WHERE leads AND id <> $1) RETURNING id`, own))
		return err == nil, nil
	})
}

// resign may fail unnoticed: the lead then passes when the replica leaves.
func (l *lease) resign() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = l.db.query(ctx, `UPDATE replicas SET leads = FALSE WHERE id = $1`, []any{l.engine.store.id}, ignoreRow)
}
