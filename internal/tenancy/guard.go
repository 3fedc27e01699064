// Package tenancy ties stored data to the UID of its namespace, so that a namespace which is created under the
// name of an earlier one gets nothing of that one's.
//
// Invariant: no replica serves or admits anything under a name while the database gives it to another UID than the
// cluster does. The leader alone sets the old data aside, and then frees the name.
package tenancy

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/internal/ledger"
)

const (
	// settleTimeout is how long a request waits for the leader to set old data aside.
	settleTimeout = 5 * time.Second
	pollInterval  = 100 * time.Millisecond
)

var (
	// ErrMissing is returned for a namespace that does not exist.
	ErrMissing = errors.New("the namespace does not exist")
	// ErrUnsettled lasts until the leader has set an earlier namespace's data aside.
	ErrUnsettled = errors.New("the data of a deleted namespace is being set aside")
)

// Guard decides whether the data under a namespace's name may be used.
type Guard struct {
	Ledger  *ledger.Ledger
	Cluster *Cluster

	// settled holds, by name, the UID on which the cluster and the database were found to agree.
	settled sync.Map
}

// Check returns the UID of a namespace if its data may be used. That costs no round trip, except for the first
// time. The UID is empty if the manager may not read the namespace, whose data is then served by name alone.
func (g *Guard) Check(ctx context.Context, name string) (types.UID, error) {
	if uid, known := g.Cluster.cached(name); known {
		if settled, found := g.settled.Load(name); found && settled == uid {
			return uid, nil
		}
	}
	uid, err := g.Cluster.read(ctx, name)
	if err != nil {
		return "", err
	}
	if err := await(ctx, func() (bool, error) {
		owner, err := g.Ledger.Store.ClaimNamespace(name, uid)
		return owner == uid || uid == "", err
	}); err != nil {
		return "", err
	}
	g.settled.Store(name, uid)
	return uid, nil
}

// CheckAll returns nil if the database has no data of a namespace that is gone.
func (g *Guard) CheckAll(ctx context.Context) error {
	return await(ctx, func() (bool, error) {
		gone, err := g.gone(ctx)
		return len(gone) == 0, err
	})
}

func await(ctx context.Context, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, settleTimeout, true, func(context.Context) (bool, error) {
		return done()
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return ErrUnsettled
	}
	return err
}

// gone returns the UIDs, by name, of the namespaces that have data and no longer exist. Only an answer of the API
// server counts for that, never the cache. Data whose namespace has no UID on record takes the current one.
func (g *Guard) gone(ctx context.Context) (map[string]types.UID, error) {
	owners, err := g.Ledger.Store.Work.Namespaces()
	if err != nil {
		return nil, err
	}
	gone := map[string]types.UID{}
	for name, owner := range owners {
		uid, known := g.Cluster.cached(name)
		isUnchanged := known && (uid == owner || uid == "")
		if isUnchanged || !g.Cluster.serves(name) {
			continue
		}
		uid, err := g.Cluster.read(ctx, name)
		missing := errors.Is(err, ErrMissing)
		if missing {
			uid, err = unknownUID(), nil
		}
		if err == nil && owner == "" {
			owner, err = g.Ledger.Store.ClaimNamespace(name, uid)
		}
		if err != nil {
			return nil, err
		}
		isReplaced := uid != "" && uid != owner
		if missing || isReplaced {
			gone[name] = owner
		}
	}
	return gone, nil
}
