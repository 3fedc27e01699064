// Package store keeps runs, calls, threads and the event log in SQLite or PostgreSQL.
//
// Records are grouped into conversations. A replica holds the open part of a conversation in memory, decides a
// change there, and commits it on the condition that the conversation's version has not moved. So a change costs
// one round trip, any replica may make one, and a replica with an old view can do no harm.
package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/memory"
)

// Options say how a replica uses the database.
type Options struct {
	// Location is the path of a SQLite file, or a PostgreSQL URL.
	Location string
	// Address is where the other replicas find this one while it leads.
	Address string
	// StepLimit is the number of conversations with a step due from which the replica leaves new ones to others.
	StepLimit int
	// Clock gives the times in records.
	Clock clock.PassiveClock
	// Memory is for the large values that changes read.
	Memory *memory.Share
}

// Store is the database as one replica uses it. Its Reader sees what is committed, and Change changes it.
type Store struct {
	// Reader serves clients. The replica's own work reads through Work, so that no client can hold it up.
	*Reader
	Work *Reader
	Replicas

	options Options
	// id names this process among the replicas. It is never used again.
	id     string
	engine engine
	// shared says that other replicas may write to the database.
	shared bool

	committer     *committer
	conversations conversations
	tail          *logTail
	slots         slotCounts
	workload      workload
	// position is the latest that this replica has given out.
	position atomic.Int64
	// leading makes the replica follow every open conversation.
	leading atomic.Bool
	// globalObservers counts those who want observers told of every conversation.
	globalObservers atomic.Int64
	// unreachable says that the latest renewal of the lease failed.
	unreachable atomic.Bool

	observersMutex sync.RWMutex
	observers      []func(*Changes)

	// background ends with Close, which waits for routines.
	background context.Context
	stop       context.CancelFunc
	routines   sync.WaitGroup
}

// Changes is what a commit did, here or on another replica. Observers share the records and must not change them.
type Changes struct {
	// Runs and Calls are of one conversation, oldest first.
	Runs  []*Run
	Calls []*Call
	// Owned says that this replica makes that conversation's steps and attempts.
	Owned      bool
	Deliveries []string
	// ErasedThreads holds the ids of threads that were erased. Every replica is told of them.
	ErasedThreads []string
	// ReplicaLeft says that a replica has stopped, or was taken for dead.
	ReplicaLeft bool
	// Missed says that changes to conversations which have since ended may have gone unreported.
	Missed bool
}

// IsPostgres reports whether a location is a PostgreSQL URL, and not the path of a SQLite file.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open opens a database and brings its format up to date. It waits while another manager has a SQLite file.
// It does not wait for older managers to leave a PostgreSQL database: see [Replicas.Joined].
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{options: options, id: strings.ToLower(rand.Text()[:12]), shared: IsPostgres(options.Location)}
	s.background, s.stop = context.WithCancel(log.IntoContext(context.Background(), log.FromContext(ctx)))
	s.tail = newLogTail(s.missedNotices)
	s.committer = newCommitter(s)
	s.workload.wake = make(chan struct{}, 1)
	s.workload.orphans.Store(true)
	s.conversations.resident = map[string]*conversation{}

	open := openSQLite
	if s.shared {
		open = openPostgres
	}
	if err := open(ctx, s); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	s.routines.Go(s.committer.run)
	s.routines.Go(s.evictIdle)
	return s, nil
}

// ID returns the name of this replica.
func (s *Store) ID() string { return s.id }

// Now returns the time by the clock of the records.
func (s *Store) Now() time.Time { return s.options.Clock.Now() }

// Shared reports whether other replicas may use the database.
func (s *Store) Shared() bool { return s.shared }

// Observe adds a function that is told of changes once they are on disk. It is told of those made here, and of all
// to the conversations that this replica owns or, as the leader, follows. Calls for one conversation come in order,
// and for different ones at once. It must not block.
func (s *Store) Observe(observer func(*Changes)) {
	s.observersMutex.Lock()
	defer s.observersMutex.Unlock()
	s.observers = append(s.observers, observer)
}

// FollowAll has observers told of the changes to all conversations, as those of the leader do, until stop is called.
func (s *Store) FollowAll() (stop func()) {
	s.globalObservers.Add(1)
	return func() { s.globalObservers.Add(-1) }
}

func (s *Store) publish(changes *Changes) {
	s.observersMutex.RLock()
	defer s.observersMutex.RUnlock()
	for _, observe := range s.observers {
		observe(changes)
	}
}

// nextPosition returns a number above floor and above any that this replica has given out. It follows the clock,
// so that the positions of different replicas roughly give the order in time.
func (s *Store) nextPosition(floor int64) int64 {
	floor = max(floor+1, s.options.Clock.Now().UnixMicro())
	for {
		last := s.position.Load()
		if next := max(last+1, floor); s.position.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Close gives the changes under way a moment to commit, and leaves the replicas.
func (s *Store) Close() error {
	s.conversations.close()
	s.stop()
	s.routines.Wait()
	if s.engine == nil {
		return nil
	}
	return s.engine.close()
}
