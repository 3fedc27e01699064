package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// probeBytes is the room that a database must have before models are called again.
	probeBytes = 512 << 10
	probeDelay = 500 * time.Millisecond
	probeOwner = "probe:"
	// retryDelay is the pause before a change that the database failed is made again.
	retryDelay = 500 * time.Millisecond
)

// writability says whether the database has failed a commit since it last passed a probe. That other commits
// succeed proves little: a full disk still takes small ones.
type writability struct {
	// failures counts the commits that failed, and cleared is that count at the start of the latest good probe.
	failures, cleared atomic.Int64

	mutex sync.Mutex
	// passed is closed when the probing under way has succeeded. It is nil if there is none.
	passed chan struct{}
}

// AwaitWritable returns once the database is likely to take a commit. It costs nothing unless one has failed.
func (s *Store) AwaitWritable(ctx context.Context) error {
	w := &s.committer.writability
	if w.failures.Load() == w.cleared.Load() {
		return nil
	}
	w.mutex.Lock()
	if w.passed == nil {
		w.passed = make(chan struct{})
		go s.probeUntilWritable()
	}
	passed := w.passed
	w.mutex.Unlock()
	select {
	case <-passed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) probeUntilWritable() {
	w := &s.committer.writability
	log.FromContext(s.background).Info("Starting no step until the database takes writes")
	if wait.PollUntilContextCancel(s.background, probeDelay, true, func(context.Context) (bool, error) {
		failures := w.failures.Load()
		err := s.probe()
		if err == nil {
			w.cleared.Store(failures)
		}
		return err == nil, nil
	}) != nil {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	close(w.passed)
	w.passed = nil
}

// probe stores a value that no database can compress, and removes it again.
func (s *Store) probe() error {
	value, id := make([]byte, probeBytes), newPayloadID()
	_, _ = rand.Read(value)
	adding, removing := newWrites(), newWrites()
	for number, part := range parts(value) {
		adding.add(addPart, id, number, probeOwner, part)
	}
	if err := s.committer.commit(adding).err; err != nil {
		return err
	}
	removing.add(deleteValues, probeOwner)
	return s.committer.commit(removing).err
}

// Persist repeats a change for as long as the database fails it, or until ctx ends. The change must be safe to
// repeat after ErrUncertain.
func Persist(ctx context.Context, change func() error) error {
	for logged := false; ; logged = true {
		err := change()
		if !errors.Is(err, ErrFailed) {
			return err
		}
		if !logged {
			log.FromContext(ctx).Error(err, "Could not store a change; trying until the database takes it")
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryDelay):
		}
	}
}

// commitWithin is commit for a caller who cannot wait for good.
func (c *committer) commitWithin(w *writes, patience time.Duration) error {
	done := make(chan error, 1)
	go func() { done <- c.commit(w).err }()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		return ErrUncertain
	}
}
