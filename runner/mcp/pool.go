package mcp

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const (
	sessionIdleLimit = 15 * time.Minute
	// maxIdleSessions bounds the connections that are held for threads with no call under way.
	maxIdleSessions = 1024
)

// poolKey names the calls that share a session. With no thread, a call shares with none.
type poolKey struct {
	tool             types.NamespacedName
	thread, resource string
}

// pool holds the sessions of threads. An entry is in byKey while new calls may join it, and in idle while it is
// there with no user. Its session is closed once it has left byKey and its last user has left it.
type pool struct {
	client  *http.Client
	clock   clock.WithDelayedExecution
	closing sync.WaitGroup

	mu     sync.Mutex
	byKey  map[poolKey]*entry
	idle   []*entry
	closed bool
}

type entry struct {
	key    poolKey
	target *endpoint.Endpoint
	// name passes to an entry that replaces this one. predecessor is the name of the one that was gone when it began.
	name, predecessor string
	// sessionLock is held by the user that reads or sets session.
	sessionLock chan struct{}
	session     *session

	users int
	timer clock.Timer
	// stateLost says that this stands in for a session that is gone, and that no result has said so yet.
	stateLost bool
}

// acquire returns the entry for a call, and whether the model is yet to learn that its state was lost.
// former is the name of the session that the thread last used, if any.
func (p *pool) acquire(key poolKey, target *endpoint.Endpoint, former string) (_ *entry, stateLost bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.byKey[key]
	if e != nil && !slices.Contains([]string{"", e.name, e.predecessor}, former) {
		// The thread has since worked on another replica, so this session is behind.
		p.retire(e)
		e = nil
	}
	switch {
	case e == nil:
		e = newEntry(key, target)
		e.name, e.predecessor, e.stateLost = rand.Text(), former, former != ""
		if key.thread != "" && !p.closed {
			p.byKey[key] = e
		}
	case !e.target.SamePeer(target):
		// A server may bind a session to its credentials.
		e = p.replace(e, target)
	}
	p.markBusy(e)
	e.users++
	return e, e.stateLost
}

func newEntry(key poolKey, target *endpoint.Endpoint) *entry {
	return &entry{key: key, target: target, sessionLock: make(chan struct{}, 1)}
}

// open returns the entry's session, which its first user connects.
func (p *pool) open(ctx context.Context, e *entry, target *endpoint.Endpoint) (_ *session, err error) {
	select {
	case e.sessionLock <- struct{}{}:
		defer func() { <-e.sessionLock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if e.session == nil {
		e.session, err = connect(ctx, p.client, target, sdk.ClientOptions{})
	}
	return e.session, err
}

// replaceLost gives later calls a new session in place of one that the server has forgotten.
func (p *pool) replaceLost(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byKey[e.key] == e {
		p.markIdle(p.replace(e, e.target))
	}
}

// clearStateLost notes that a result has said that the state was lost.
func (p *pool) clearStateLost(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.stateLost = false
}

// release returns the name of the session that the thread goes on with, if any.
func (p *pool) release(e *entry) (name string) {
	p.mu.Lock()
	e.users--
	last, keepOpen := e.users == 0, false
	if last && p.byKey[e.key] == e {
		// Without an id, the server keeps nothing between calls.
		keepOpen = e.stateLost || (e.session != nil && e.session.ID() != "")
		if keepOpen {
			p.markIdle(e)
		} else {
			delete(p.byKey, e.key)
		}
	}
	if current := p.byKey[e.key]; current != nil {
		name = current.name
	}
	p.mu.Unlock()
	if last && !keepOpen && e.session != nil {
		e.session.close()
	}
	return name
}

// forget closes the sessions with matching keys, each once its calls have ended.
func (p *pool) forget(matches func(poolKey) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, e := range p.byKey {
		if matches(key) {
			p.retire(e)
		}
	}
}

// close waits until the idle sessions have ended.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.forget(func(poolKey) bool { return true })
	p.closing.Wait()
}

// The methods below need the lock.

func (p *pool) replace(old *entry, target *endpoint.Endpoint) *entry {
	p.retire(old)
	e := newEntry(old.key, target)
	e.name, e.predecessor = old.name, old.predecessor
	p.byKey[e.key], e.stateLost = e, true
	return e
}

func (p *pool) retire(e *entry) {
	delete(p.byKey, e.key)
	p.markBusy(e)
	if e.users == 0 && e.session != nil {
		p.closing.Go(e.session.close)
	}
}

func (p *pool) markIdle(e *entry) {
	var timer clock.Timer
	expire := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if e.timer == timer {
			p.retire(e)
		}
	}
	// A clock may hold its own lock while it calls.
	timer = p.clock.AfterFunc(sessionIdleLimit, func() { go expire() })
	e.timer, p.idle = timer, append(p.idle, e)
	if len(p.idle) > maxIdleSessions {
		p.retire(p.idle[0])
	}
}

func (p *pool) markBusy(e *entry) {
	if e.timer != nil {
		e.timer.Stop()
		e.timer, p.idle = nil, slices.DeleteFunc(p.idle, func(other *entry) bool { return other == e })
	}
}
