package watch

import "sync"

// maxPending is how many objects and records may have changed before a watcher takes any. One who is further behind
// is told to start again.
const maxPending = 4096

// Change is an object or a record as it is now. All watchers share it.
type Change struct {
	// key is the same for all changes of one object or record.
	key string
	// Frame returns the change as JSON. Only the first call does the work.
	Frame func() []byte
	// isNew says that the object was added. asNew is set if it was modified, and is the change for a watcher who has
	// yet to take its addition.
	isNew bool
	asNew *Change
}

// mailbox holds the changes that wait for one watcher: the latest of each object or record, in the order in which
// those first changed. Adding to it never blocks.
type mailbox struct {
	wake chan struct{}

	mutex   sync.Mutex
	pending []*Change
	// places holds the index in pending of each key.
	places map[string]int
	// missed says that changes were dropped. None is then kept until the next take reports that.
	missed bool
}

func (m *mailbox) add(change *Change) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	place, found := m.places[change.key]
	switch {
	case m.missed:
	case found && m.pending[place].isNew && change.asNew != nil:
		m.pending[place] = change.asNew
	case found:
		m.pending[place] = change
	case len(m.pending) == maxPending:
		m.pending, m.places, m.missed = nil, nil, true
	default:
		if m.places == nil {
			m.places = map[string]int{}
		}
		m.places[change.key], m.pending = len(m.pending), append(m.pending, change)
	}
	m.signal()
}

// miss notes that the hub itself has missed changes.
func (m *mailbox) miss() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.pending, m.places, m.missed = nil, nil, true
	m.signal()
}

// take empties the mailbox.
func (m *mailbox) take() (changes []*Change, missed bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	changes, missed = m.pending, m.missed
	m.pending, m.places, m.missed = nil, nil, false
	return changes, missed
}

func (m *mailbox) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}
