package store

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/workers"
)

const (
	// idleTime is how long a conversation that the replica need not track stays in memory.
	idleTime = 2 * time.Second
	// closeGrace is how long Close waits for the changes under way.
	closeGrace = 2 * time.Second
)

// Ref names a run or call, and the conversation that it belongs to.
//
// A conversation is the unit of change: a thread with its runs and calls and those of their subagents, or one task
// that was written by hand. Its id is that of a private thread or of the task, or comes from [ConversationOf].
type Ref struct {
	Conversation, ID string
}

// ConversationOf returns the conversation of a named thread.
func ConversationOf(threadID string) string {
	sum := sha256.Sum256([]byte(escapeText(threadID)))
	return base32.StdEncoding.EncodeToString(sum[:15])
}

// header is a conversation's own row.
type header struct {
	namespace string
	// thread is the id of its named thread, if it has one.
	thread string
	// version is 0 until the row exists. It is never below a position in the conversation.
	version int64
	// reset is the latest version that deleted a record. A view from before that must be read afresh.
	reset int64
	// owner is the replica that makes the steps and attempts. Only an open conversation has one.
	owner string
	// open says that a run or call has yet to end, and hasCalls that a call has.
	open, hasCalls bool
}

// state is the committed state of a conversation at one version.
type state struct {
	header
	// resource is that of the named thread, or nil if there is none.
	resource *string
	holder   sessionHolder
	// runs and calls hold every live record. The records never change: a change replaces them.
	runs  map[string]*Run
	calls map[string]*Call
}

// conversation is a replica's view of one conversation, and the queue of its changes.
//
// At most one goroutine serves the queue. Only that one writes state, which it does under the mutex, so it may
// read state without.
type conversation struct {
	store *Store
	id    string

	mutex sync.Mutex
	state
	loaded bool
	// behind says that another replica has changed the conversation since it was last read.
	behind bool
	// active says that this replica, if it is the owner, may work on the conversation. See Store.Adopt.
	active bool
	// stepping says that the conversation counts towards the replica's StepLimit.
	stepping bool
	windows  windows
	// loads is the memory of the large values that the changes being decided have read.
	loads    *memory.Claim
	hasLoads bool

	// These are guarded by the mutex of conversations.
	queue    []*request
	serving  bool
	idleFrom time.Time
	// announced is the latest version that another replica has told of, and firstAnnounced the earliest.
	announced, firstAnnounced int64
}

// conversations holds those that are in memory.
type conversations struct {
	mutex    sync.Mutex
	resident map[string]*conversation
	closed   bool
	serving  sync.WaitGroup
}

// submit queues a request, and has the conversation served. It reports false if the store is closed.
func (s *Store) submit(id string, r *request) bool {
	all := &s.conversations
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.closed {
		return false
	}
	c := s.residentOrNew(id)
	c.queue = append(c.queue, r)
	c.wake()
	return true
}

// announce has a conversation that another replica changed read again, if this one holds or should follow it.
func (s *Store) announce(id string, version int64) {
	all := &s.conversations
	all.mutex.Lock()
	defer all.mutex.Unlock()
	followsAll := s.leading.Load() || s.globalObservers.Load() > 0
	if all.closed || all.resident[id] == nil && !followsAll {
		return
	}
	c := s.residentOrNew(id)
	if c.firstAnnounced == 0 {
		c.firstAnnounced = version
	}
	c.announced = max(c.announced, version)
	c.wake()
}

func (s *Store) residentOrNew(id string) *conversation {
	c := s.conversations.resident[id]
	if c == nil {
		c = &conversation{store: s, id: id, loads: s.options.Memory.NewClaim()}
		s.conversations.resident[id] = c
	}
	return c
}

func (c *conversation) wake() {
	if !c.serving {
		c.serving = true
		workers.Go(&c.store.conversations.serving, c.serve)
	}
}

func (c *conversation) serve() {
	all := &c.store.conversations
	for {
		all.mutex.Lock()
		requests := c.queue
		// A conversation that was deleted may have been made again with any version.
		c.behind = c.behind || c.announced > c.version || c.announced != 0 && !c.loaded
		c.queue, c.announced = nil, 0
		if len(requests) == 0 && (!c.behind || all.closed) {
			c.serving, c.idleFrom = false, time.Now()
			all.mutex.Unlock()
			return
		}
		all.mutex.Unlock()
		c.process(requests)
	}
}

// find returns a conversation that is in memory, or nil.
func (all *conversations) find(id string) *conversation {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	return all.resident[id]
}

func (all *conversations) list() []*conversation {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	list := make([]*conversation, 0, len(all.resident))
	for _, c := range all.resident {
		list = append(list, c)
	}
	return list
}

func (all *conversations) close() {
	all.mutex.Lock()
	all.closed = true
	all.mutex.Unlock()
	served := make(chan struct{})
	go func() {
		all.serving.Wait()
		close(served)
	}()
	select {
	case <-served:
	case <-time.After(closeGrace):
	}
}

// evictIdle frees the memory of the conversations that the replica need not track, until the store closes.
func (s *Store) evictIdle() {
	wait.Until(func() {
		all := &s.conversations
		all.mutex.Lock()
		defer all.mutex.Unlock()
		for id, c := range all.resident {
			if !c.serving && !c.mustTrack() && time.Since(c.idleFrom) > idleTime {
				c.mutex.Lock()
				c.dropWindows()
				c.mutex.Unlock()
				delete(all.resident, id)
			}
		}
	}, idleTime, s.background.Done())
}

// mustTrack reports whether the replica must learn of every change to the conversation: because it owns it, leads, or
// runs one of its attempts.
func (c *conversation) mustTrack() bool {
	if !c.open {
		return false
	}
	if c.owner == c.store.id || c.store.leading.Load() {
		return true
	}
	for _, call := range c.calls {
		if call.RunsOn(c.store.id) {
			return true
		}
	}
	return false
}

// owned reports whether this replica works on the conversation. The caller holds the mutex, or serves it.
func (c *conversation) owned() bool { return c.active && c.owner == c.store.id }

// LiveRun returns a run from memory, and whether this replica works on its conversation. It returns nil if the run
// has ended and has no open task, or its conversation is not in memory.
func (s *Store) LiveRun(ref Ref) (run *Run, owned bool) {
	s.view(ref.Conversation, func(c *conversation) { run, owned = c.runs[ref.ID], c.owned() })
	return run, owned
}

// LiveCall is LiveRun for a call. One that has ended is live while its outcome waits in the inbox.
func (s *Store) LiveCall(ref Ref) (call *Call, owned bool) {
	s.view(ref.Conversation, func(c *conversation) { call, owned = c.calls[ref.ID], c.owned() })
	return call, owned
}

// CurrentRun returns a run from memory if it is there, and otherwise from the database.
func (s *Store) CurrentRun(ref Ref) (*Run, error) {
	if run, _ := s.LiveRun(ref); run != nil {
		return run, nil
	}
	return s.Work.Run(ref.ID)
}

// CurrentCall is CurrentRun for a call.
func (s *Store) CurrentCall(ref Ref) (*Call, error) {
	if call, _ := s.LiveCall(ref); call != nil {
		return call, nil
	}
	return s.Work.Call(ref.ID)
}

// LiveCalls returns the calls in memory that match, oldest first.
func (s *Store) LiveCalls(matches func(*Call) bool) (calls []*Call) {
	for _, c := range s.conversations.list() {
		c.mutex.Lock()
		calls = append(calls, collect(matches, c.calls)...)
		c.mutex.Unlock()
	}
	slices.SortFunc(calls, byPosition)
	return calls
}

func (s *Store) view(id string, look func(*conversation)) {
	if c := s.conversations.find(id); c != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		look(c)
	}
}
