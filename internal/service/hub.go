package service

import (
	"sync"

	"github.com/offstage-dev/offstage/internal/store"
)

// hub wakes the readers of a run's stream, or of a topic of tasks, when that has grown.
// Each then reads the log for itself, so a slow one holds up nobody.
type hub struct {
	mutex   sync.Mutex
	readers map[string]map[*subscription]bool
	// through is the id up to which every event has woken its readers.
	through int64
}

type subscription struct {
	hub  *hub
	key  string
	wake chan struct{}
	// woken says that there may be news, though none up to quietThrough.
	woken        bool
	quietThrough int64
}

// subscribe must come before the first read of the log, or an event between the two would wake nobody.
func (h *hub) subscribe(key string) *subscription {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.readers == nil {
		h.readers = map[string]map[*subscription]bool{}
	}
	if h.readers[key] == nil {
		h.readers[key] = map[*subscription]bool{}
	}
	s := &subscription{hub: h, key: key, wake: make(chan struct{}, 1), woken: true}
	h.readers[key][s] = true
	return s
}

func (s *subscription) cancel() {
	h := s.hub
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if delete(h.readers[s.key], s); len(h.readers[s.key]) == 0 {
		delete(h.readers, s.key)
	}
}

// news returns an id up to which nothing has come since it was last called, and whether there may be anything after that.
// With it, a reader never has to look through the events of others.
func (s *subscription) news() (quietThrough int64, woken bool) {
	s.hub.mutex.Lock()
	defer s.hub.mutex.Unlock()
	if !s.woken {
		return s.hub.through, false
	}
	s.woken = false
	return s.quietThrough, true
}

func (h *hub) observe(changes *store.Changes) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, keys := range [][]string{changes.Streams, changes.Topics} {
		for _, key := range keys {
			h.wake(key)
		}
	}
	if changes.Missed {
		for key := range h.readers {
			h.wake(key)
		}
	}
	h.through = max(h.through, changes.Through)
}

func (h *hub) wake(key string) {
	for s := range h.readers[key] {
		if !s.woken {
			s.woken, s.quietThrough = true, h.through
		}
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}
