package store

import (
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	// gapPatience is how long the report of a commit may trail that of a later one before it counts as lost.
	gapPatience = time.Second
	// bufferBytes is how much of the log is held for one reader. One that falls further behind reads the database.
	bufferBytes = 64 << 10
	// buffersBytes bounds that for all readers together.
	buffersBytes = 16 << 20
	// recentBytes bounds the latest commits that are kept for readers who are about to come.
	recentBytes = 1 << 20
	// growthBytes is what a commit counts as, besides its events.
	growthBytes = 1 << 10
)

// logTail tells readers when their part of the log has grown, and hands them the events that this replica wrote.
//
// Every commit takes a range of ids, and the ranges adjoin. The tail passes them on in order, wherever they were
// committed. Invariant: every subscription has been given, or told to read, all of its events up to through.
type logTail struct {
	// lost is called when a commit was never reported.
	lost func()

	mutex   sync.Mutex
	readers map[string]map[*Subscription]bool
	// through is the end of the ranges that have been passed on, and latest that of all which are known.
	through, latest int64
	// early holds the ranges that wait for an earlier one, by the id that they come after.
	early map[int64]*logGrowth
	// waiting says that a timer watches the gap after through.
	waiting bool
	// recent holds the latest ranges that were passed on, up to through.
	recent     []*logGrowth
	recentSize int
	// buffered is the size of all readers' buffers.
	buffered int
}

// logGrowth is what one commit added to the log.
type logGrowth struct {
	after, head int64
	// keys names the streams and topics that readers must read for themselves, and rows the runs' events at hand.
	keys []string
	rows []*logRow
	size int
}

func (g *logGrowth) add(row *logRow, lastID int64) {
	row.LastID = lastID
	if row.stream != "" {
		g.rows, g.size = append(g.rows, row), g.size+len(row.body)
	}
	if row.scope.Task != "" {
		g.keys = append(g.keys, row.scope.topics()...)
	}
}

func newLogTail(lost func()) *logTail {
	return &logTail{lost: lost, readers: map[string]map[*Subscription]bool{}, early: map[int64]*logGrowth{}}
}

// head returns the greatest id that is known to be committed.
func (t *logTail) head() int64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.latest
}

// advance takes in a commit. A growth with no ids only says how far the log has come.
func (t *logTail) advance(growth *logGrowth) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.latest = max(t.latest, growth.head)
	if growth.after >= t.through && growth.head > growth.after {
		t.early[growth.after] = growth
	}
	for next := t.early[t.through]; next != nil; next = t.early[t.through] {
		delete(t.early, t.through)
		t.deliver(next)
		t.through = next.head
		t.remember(next)
	}
	t.watchGap()
}

func (t *logTail) watchGap() {
	if t.through == t.latest || t.waiting {
		return
	}
	t.waiting = true
	awaited := t.latest
	time.AfterFunc(gapPatience, func() {
		t.mutex.Lock()
		t.waiting = false
		lost := t.through < awaited
		if lost {
			t.skipLocked(t.latest)
		}
		t.watchGap()
		t.mutex.Unlock()
		if lost {
			t.lost()
		}
	})
}

// skip gives up on the reports of all commits up to head: every reader looks for itself.
func (t *logTail) skip(head int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.skipLocked(head)
}

func (t *logTail) skipLocked(head int64) {
	for key := range t.readers {
		t.markUnread(key)
	}
	t.latest = max(t.latest, head)
	t.through = t.latest
	clear(t.early)
	t.recent, t.recentSize = nil, 0
}

func (t *logTail) deliver(growth *logGrowth) {
	for _, key := range growth.keys {
		t.markUnread(key)
	}
	for _, row := range growth.rows {
		for s := range t.readers[row.stream] {
			t.hand(s, row)
			s.signal()
		}
	}
}

func (t *logTail) hand(s *Subscription, row *logRow) {
	s.size, t.buffered = s.size+len(row.body), t.buffered+len(row.body)
	if s.unread || s.size > bufferBytes || t.buffered > buffersBytes {
		t.setUnread(s)
	} else {
		s.buffer = append(s.buffer, row.Segment)
	}
}

func (t *logTail) remember(growth *logGrowth) {
	t.recent, t.recentSize = append(t.recent, growth), t.recentSize+growth.size+growthBytes
	for t.recentSize > recentBytes {
		t.recentSize -= t.recent[0].size + growthBytes
		t.recent[0], t.recent = nil, t.recent[1:]
	}
}

// replay hands a new subscription all of a stream that has no event up to start, if the recent commits have it.
func (t *logTail) replay(s *Subscription, start int64) {
	if len(t.recent) == 0 || t.recent[0].after > start {
		return
	}
	s.unread = false
	first := sort.Search(len(t.recent), func(i int) bool { return t.recent[i].head > start })
	for _, growth := range t.recent[first:] {
		if slices.Contains(growth.keys, s.key) {
			t.setUnread(s)
		}
		for _, row := range growth.rows {
			if row.stream == s.key {
				t.hand(s, row)
			}
		}
	}
}

func (t *logTail) markUnread(key string) {
	for s := range t.readers[key] {
		t.setUnread(s)
		s.signal()
	}
}

func (t *logTail) setUnread(s *Subscription) {
	if !s.unread {
		s.unread, s.quietThrough = true, t.through
	}
	t.emptyBuffer(s)
}

func (t *logTail) emptyBuffer(s *Subscription) {
	t.buffered -= s.size
	s.buffer, s.size = nil, 0
}

// Subscription is one reader's interest in a run's stream, or in a topic of tasks.
type Subscription struct {
	// Wake receives when there is news.
	Wake chan struct{}

	tail   *logTail
	key    string
	buffer []Segment
	size   int
	// unread says that the database may have events that are not in buffer, though none up to quietThrough.
	unread       bool
	quietThrough int64
}

// Subscribe follows the stream of a run, or a [TaskScope.Topic]. Its first news is that the log must be read.
// A reader who wants a whole stream gives the run's LogStart, and may then get a young one from memory instead.
func (s *Store) Subscribe(key string, logStart int64) *Subscription {
	t := s.tail
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.readers[key] == nil {
		t.readers[key] = map[*Subscription]bool{}
	}
	subscription := &Subscription{Wake: make(chan struct{}, 1), tail: t, key: key, unread: true}
	t.readers[key][subscription] = true
	t.replay(subscription, logStart)
	return subscription
}

// News is what has come for a subscription since it was last asked.
type News struct {
	// Segments holds all of it, unless Unread says that the log must be read instead.
	Segments []Segment
	Unread   bool
	// QuietThrough is an id up to which nothing has come for a topic. It spares a reader the events of others.
	QuietThrough int64
}

// News returns what has come, and forgets it.
func (s *Subscription) News() News {
	s.tail.mutex.Lock()
	defer s.tail.mutex.Unlock()
	news := News{Segments: slices.Clip(s.buffer), Unread: s.unread, QuietThrough: s.tail.through}
	if s.unread {
		news.QuietThrough = s.quietThrough
	}
	s.tail.emptyBuffer(s)
	s.unread = false
	return news
}

// Close ends the subscription.
func (s *Subscription) Close() {
	t := s.tail
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.emptyBuffer(s)
	delete(t.readers[s.key], s)
	if len(t.readers[s.key]) == 0 {
		delete(t.readers, s.key)
	}
}

func (s *Subscription) signal() {
	select {
	case s.Wake <- struct{}{}:
	default:
	}
}
