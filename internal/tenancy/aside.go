package tenancy

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// asideLife is how long the threads of a namespace that is gone can be adopted.
	asideLife     = 30 * 24 * time.Hour
	sweepInterval = 30 * time.Second
	retryDelay    = time.Second
	asideWorkers  = 16
)

// unknownUID stands for the UID of a namespace that was gone before it was ever read.
func unknownUID() types.UID { return types.UID("unknown-" + strings.ToLower(rand.Text())) }

// Run sets aside the data of namespaces that are gone, and erases it in time, until ctx ends. It is for the leader.
func (g *Guard) Run(ctx context.Context) error {
	for {
		delay := sweepInterval
		if err := g.sweep(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not check for namespaces that are gone; trying again")
			delay = retryDelay
		}
		select {
		case <-ctx.Done():
			return nil
		case <-g.Cluster.changed:
		case <-time.After(delay):
		}
	}
}

func (g *Guard) sweep(ctx context.Context) error {
	gone, err := g.gone(ctx)
	for name, uid := range gone {
		err = errors.Join(err, g.setAside(ctx, name, uid))
	}
	return errors.Join(err, g.Ledger.Store.EraseAside(time.Now().Add(-asideLife)))
}

func (g *Guard) setAside(ctx context.Context, name string, uid types.UID) error {
	db := g.Ledger.Store
	for ctx.Err() == nil {
		conversations, err := db.Work.ConversationsIn(name)
		if err != nil {
			return err
		}
		if len(conversations) == 0 {
			log.FromContext(ctx).Info("Set aside the threads of a namespace that is gone", "namespace", name, "uid", uid)
			return db.ReleaseNamespace(name, uid)
		}
		var group errgroup.Group
		group.SetLimit(asideWorkers)
		for _, conversation := range conversations {
			group.Go(func() error {
				// The next leader may have finished, and the conversation be the new namespace's.
				if err := ctx.Err(); err != nil {
					return err
				}
				return g.Ledger.SetAside(conversation, uid)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Adoption is what Adopt did.
type Adoption struct {
	// UID is that of the namespace that the threads were of, and Others those of further ones with its name.
	UID     types.UID
	Others  []types.UID
	Threads int
	// Skipped names the threads that stay aside, because the namespace has others with their ids.
	Skipped []string
}

// Adopt gives a namespace the threads of an earlier one with its name: that with a UID, or else the latest. It fails
// with store.ErrNotFound if there are none.
func (g *Guard) Adopt(name string, uid types.UID) (adoption Adoption, err error) {
	threads, err := g.Ledger.Store.AsideThreads(name)
	if err != nil {
		return adoption, err
	}
	adoption.UID = uid
	if uid == "" && len(threads) > 0 {
		adoption.UID = threads[0].UID
	}
	seen := map[types.UID]bool{}
	for _, thread := range threads {
		isNew := !seen[thread.UID]
		seen[thread.UID] = true
		if thread.UID != adoption.UID {
			if isNew {
				adoption.Others = append(adoption.Others, thread.UID)
			}
			continue
		}
		switch err := g.Ledger.Store.RestoreThread(thread); {
		case errors.Is(err, store.ErrNameTaken):
			adoption.Skipped = append(adoption.Skipped, thread.Name)
		case err != nil:
			return adoption, err
		default:
			adoption.Threads++
		}
	}
	if !seen[adoption.UID] {
		return adoption, store.ErrNotFound
	}
	return adoption, nil
}
