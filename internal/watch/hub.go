// Package watch hands the changes of objects and records to any number of watchers. It reads the replica's own
// informers and store, so a further watcher costs the API server and the database nothing.
package watch

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/offstage-dev/offstage/internal/store"
)

// Filter selects the changes that a watcher gets.
type Filter struct {
	// Namespace is empty for all of them, or for those that are Among some.
	Namespace string
	Among     []string
	// Kinds holds keys of the package's Kinds.
	Kinds []string
	// Runs and Tasks select records, and are nil for none.
	Runs  func(*store.Run) bool
	Tasks func(*store.Call) bool
}

func (f *Filter) covers(namespace string) bool {
	if f.Namespace != "" {
		return namespace == f.Namespace
	}
	return len(f.Among) == 0 || slices.Contains(f.Among, namespace)
}

func (f *Filter) wantsRecords() bool { return f.Runs != nil || f.Tasks != nil }

// Hub is where a replica's watchers subscribe. It does no work for a kind that nobody has asked for.
type Hub struct {
	informers cache.Informers
	store     *store.Store

	// starting is held while a kind's event handler is being added, which happens once.
	starting sync.Mutex
	synced   map[string]func() bool

	// mutex is held for writing while an object changes, so that a snapshot and the changes after it fit together.
	mutex    sync.RWMutex
	watchers map[*Watcher]bool
	objects  map[string]objectSet
}

// NewHub returns a Hub with no watchers.
func NewHub(informers cache.Informers, db *store.Store) *Hub {
	h := &Hub{
		informers: informers, store: db,
		synced: map[string]func() bool{}, watchers: map[*Watcher]bool{}, objects: map[string]objectSet{},
	}
	db.Observe(h.observeRecords)
	return h
}

// Watcher is one subscription. It misses no change from its start on without saying so.
type Watcher struct {
	hub     *Hub
	filter  Filter
	mailbox mailbox
	// stopFollowing is set if the watcher wants records.
	stopFollowing func()
}

// Subscribe adds a watcher, which must be closed.
func (h *Hub) Subscribe(ctx context.Context, filter Filter) (*Watcher, error) {
	for _, kind := range filter.Kinds {
		if err := h.follow(ctx, kind); err != nil {
			return nil, err
		}
	}
	w := &Watcher{hub: h, filter: filter, mailbox: mailbox{wake: make(chan struct{}, 1)}}
	if filter.wantsRecords() {
		w.stopFollowing = h.store.FollowAll()
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.watchers[w] = true
	return w, nil
}

// Wake receives when there is something to take.
func (w *Watcher) Wake() <-chan struct{} { return w.mailbox.wake }

// Take returns the changes since it was last called, unless some of them were missed.
func (w *Watcher) Take() (changes []*Change, missed bool) { return w.mailbox.take() }

// Close ends the subscription.
func (w *Watcher) Close() {
	if w.stopFollowing != nil {
		w.stopFollowing()
	}
	w.hub.mutex.Lock()
	defer w.hub.mutex.Unlock()
	delete(w.hub.watchers, w)
}
