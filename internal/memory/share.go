package memory

import (
	"context"
	"slices"
	"sync"
)

// Share is a number of bytes that claims take turns with.
//
// Small and large claims wait in separate lines. Large ones leave a quarter of the share to small ones, which may
// also use what large ones do not. A claim that is too large to fit is granted once no other large one is held.
type Share struct {
	size int

	mutex        sync.Mutex
	small, large line
	// overdrawn is the one claim that may grow although there is no room, so that growing claims never wait for
	// each other for good.
	overdrawn *Claim
}

// line holds the bytes that claims of one class have, and those that wait to have more, in order.
type line struct {
	used    int
	waiting []*waiter
}

type waiter struct {
	claim   *Claim
	bytes   int
	granted chan struct{}
}

// NewShare returns a Share of some bytes.
func NewShare(size int) *Share { return &Share{size: size} }

// Usage returns the share's size, the bytes that are claimed, and the number of claims that wait.
func (s *Share) Usage() (size, used, waiting int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.size, s.small.used + s.large.used, len(s.small.waiting) + len(s.large.waiting)
}

// Claim is the part of a share that one piece of work holds. A nil Claim is granted anything.
type Claim struct {
	share  *Share
	bytes  int
	closed bool
}

// NewClaim returns a claim of no bytes.
func (s *Share) NewClaim() *Claim {
	if s == nil {
		return nil
	}
	return &Claim{share: s}
}

// Size returns the bytes that the claim holds.
func (c *Claim) Size() int {
	if c == nil {
		return 0
	}
	c.share.mutex.Lock()
	defer c.share.mutex.Unlock()
	return c.bytes
}

// TryResize is Resize if that needs no wait, and reports whether it did.
func (c *Claim) TryResize(bytes int) bool {
	if c == nil {
		return true
	}
	c.share.mutex.Lock()
	defer c.share.mutex.Unlock()
	return c.share.try(c, bytes)
}

// Resize makes the claim hold some number of bytes, and waits its turn if that is more than it has. It fails, and
// changes nothing, if ctx ends first.
func (c *Claim) Resize(ctx context.Context, bytes int) error {
	if c == nil {
		return nil
	}
	s := c.share
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.try(c, bytes) {
		return nil
	}
	w, line := &waiter{claim: c, bytes: bytes, granted: make(chan struct{})}, s.lineOf(bytes)
	place := len(line.waiting)
	if fresh := slices.IndexFunc(line.waiting, holdsNothing); c.bytes > 0 && fresh >= 0 {
		// Those that hold nothing may be waiting for what this one holds.
		place = fresh
	}
	line.waiting = slices.Insert(line.waiting, place, w)
	s.grant()

	s.mutex.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
	}
	s.mutex.Lock()
	place = slices.Index(line.waiting, w)
	if place < 0 {
		return nil
	}
	line.waiting = slices.Delete(line.waiting, place, place+1)
	s.grant()
	return context.Cause(ctx)
}

func holdsNothing(w *waiter) bool { return w.claim.bytes == 0 }

// Release gives back all that the claim holds. It can be used again.
func (c *Claim) Release() { c.TryResize(0) }

// Close is Release for good: a goroutine that outlives the work can claim nothing more.
func (c *Claim) Close() {
	if c == nil {
		return
	}
	c.share.mutex.Lock()
	defer c.share.mutex.Unlock()
	c.closed = true
	c.share.try(c, 0)
}

func (s *Share) lineOf(bytes int) *line {
	if bytes <= s.size/64 {
		return &s.small
	}
	return &s.large
}

// try resizes a claim if that needs no wait. Growth never overtakes those that wait, unless the claim is overdrawn.
func (s *Share) try(c *Claim, bytes int) bool {
	if bytes <= c.bytes || c.closed {
		s.set(c, bytes)
		if s.overdrawn == c && (c.bytes == 0 || s.small.used+s.large.used <= s.size) {
			s.overdrawn = nil
		}
		s.grant()
		return true
	}
	isFirst := len(s.lineOf(bytes).waiting) == 0
	if s.overdrawn == c || (isFirst && s.fits(c, bytes)) {
		s.set(c, bytes)
		return true
	}
	return false
}

// fits reports whether a claim may have some bytes, by the rules that Share states.
func (s *Share) fits(c *Claim, bytes int) bool {
	line := s.lineOf(bytes)
	others := line.used
	if s.lineOf(c.bytes) == line {
		others -= c.bytes
	}
	reserved := s.size / 4
	room := s.small.used+s.large.used-c.bytes+bytes <= s.size
	if line == &s.small {
		mayBorrow := room && len(s.large.waiting) == 0
		return others+bytes <= reserved || mayBorrow
	}
	leavesReserve := room && others+bytes <= s.size-reserved
	return others == 0 || leavesReserve
}

func (s *Share) set(c *Claim, bytes int) {
	if c.closed {
		bytes = 0
	}
	s.lineOf(c.bytes).used -= c.bytes
	s.lineOf(bytes).used += bytes
	c.bytes = bytes
}

// grant serves each line from its head. The large one goes first, since a claim that grows into it frees small room.
//
// Invariant: afterwards, a claim that holds bytes waits at the head of a line only while another is overdrawn.
func (s *Share) grant() {
	for _, line := range [...]*line{&s.large, &s.small} {
		for len(line.waiting) > 0 {
			w := line.waiting[0]
			if !w.claim.closed && !s.fits(w.claim, w.bytes) {
				if holdsNothing(w) || s.overdrawn != nil {
					break
				}
				s.overdrawn = w.claim
			}
			s.set(w.claim, w.bytes)
			line.waiting[0], line.waiting = nil, line.waiting[1:]
			close(w.granted)
		}
	}
}
