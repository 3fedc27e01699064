package store

import (
	"context"
	"time"
)

// queryTimeout bounds a query or a commit, with its wait for a connection.
const queryTimeout = 10 * time.Second

// engine is what differs between the databases.
type engine interface {
	// skipLocked is the clause that makes a subquery lock its rows and pass over those that others have locked.
	skipLocked() string
	// reconnect drops connections that may have stopped passing bytes.
	reconnect()
	close() error
}

// querier runs single statements, each in a transaction of its own.
type querier interface {
	query(ctx context.Context, query string, args []any, visit func(row) error) error
}

type row interface {
	Scan(targets ...any) error
}

// lane is a connection that commits one batch at a time.
type lane interface {
	// commit returns an error only if the batch surely has no effect, or the store is closing.
	commit(*batch) (receipt, error)
	// lock keeps every other replica from changing a conversation until the lane's next commit or unlock.
	lock(conversation string) error
	unlock()
}

// receipt is what the database says of a commit.
type receipt struct {
	// head is the last id that the commit took.
	head int64
	// slots holds the counts that it changed.
	slots map[string]int
}

// Replicas is this replica's place among the others.
type Replicas interface {
	// Joined waits until the database can be used. That takes until managers of an older format have left it.
	Joined(ctx context.Context) error
	// Evicted is closed when the others have taken this replica for dead. It can then change nothing.
	Evicted() <-chan struct{}
	// Confirm returns nil if this replica has surely not been evicted.
	Confirm(ctx context.Context) error
	// Alive reports whether another replica still holds its lease. One that does not, never will again.
	Alive(id string) (bool, error)
	// LeaderAddress returns the address of the replica that leads, if there is one and it gave any.
	LeaderAddress() string

	hasPeers() bool
	elect(ctx context.Context) error
	resign()
}
