package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// adoptBatch is how many conversations a replica takes at once, which leaves some to the others.
	adoptBatch = 64
	// adoptInterval is how often a replica looks for conversations without an owner, if nothing tells it of any.
	adoptInterval = 5 * time.Second
	adoptRetry    = 500 * time.Millisecond
	// auditWorkers bounds the conversations that are read and audited at once.
	auditWorkers = 16
)

// Audit checks the live records of a conversation before a replica works on it.
type Audit func(ctx context.Context, runs []*Run, calls []*Call) error

// workload is what decides whether a replica takes a conversation.
type workload struct {
	// stepping counts the conversations that it owns and that are due a step.
	stepping atomic.Int64
	// handedOver says that it takes none, and gives up those that it has.
	handedOver atomic.Bool
	// vacancies says that open conversations may have no owner.
	vacancies atomic.Bool
	// orphans says that some may have an owner that is dead, or one that does not know of them.
	orphans atomic.Bool
	wake    chan struct{}
}

func (w *workload) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (s *Store) noteVacancy() {
	s.workload.vacancies.Store(true)
	s.workload.signal()
}

func (s *Store) noteOrphans() {
	s.workload.orphans.Store(true)
	s.workload.signal()
}

// room returns how many more conversations the replica could make a step for at once.
func (s *Store) room() int {
	if !s.hasPeers() {
		return adoptBatch
	}
	return s.options.StepLimit - int(s.workload.stepping.Load())
}

// nextOwner returns who owns the conversation after a change. Work that begins stays with the replica that it
// begins on, unless it needs a model and that replica has no room, or older conversations wait for some.
// A conversation whose tools have sessions goes to the replica that holds them.
// Work that is under way changes hands only through Adopt, which audits it.
func (c *conversation) nextOwner(next header) string {
	s := c.store
	// HandOver then either finds the conversation active, or has set its flag before it is read here.
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case !next.open, s.workload.handedOver.Load() && (c.owner == s.id || !c.open):
		return ""
	case c.open:
		return c.owner
	case c.hasSessionElsewhere():
		return c.holder.replica
	case !c.hasSession() && !next.hasCalls && s.hasPeers() && (s.room() <= 0 || s.workload.vacancies.Load()):
		return ""
	}
	c.active = true
	// Counted before the commit, or a burst of new runs would all find room.
	c.setStepping(!next.hasCalls)
	return s.id
}

// countStepping brings the conversation's part in the replica's workload up to date.
func (c *conversation) countStepping() {
	c.setStepping(c.owner == c.store.id && anyOf((*Run).needsModel, c.runs))
}

func (c *conversation) setStepping(stepping bool) {
	w := &c.store.workload
	switch {
	case stepping == c.stepping:
	case stepping:
		w.stepping.Add(1)
	default:
		w.stepping.Add(-1)
		if w.vacancies.Load() {
			w.signal()
		}
	}
	c.stepping = stepping
}

// Adopt takes open conversations that have no owner, or a dead one, until ctx ends. Observers are told of a
// conversation's live records once audit has passed them.
func (s *Store) Adopt(ctx context.Context, audit Audit) {
	for {
		delay := adoptInterval
		if err := s.AdoptOnce(ctx, audit); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not take over conversations; trying again")
			s.workload.orphans.Store(true)
			time.Sleep(adoptRetry)
			delay = 0
		}
		select {
		case <-ctx.Done():
			return
		case <-s.workload.wake:
		case <-time.After(delay):
			s.workload.vacancies.Store(true)
		}
	}
}

// AdoptOnce takes the conversations that have no owner now, as far as the replica has room.
func (s *Store) AdoptOnce(ctx context.Context, audit Audit) error {
	w := &s.workload
	if w.orphans.Swap(false) {
		if err := s.recoverOrphans(ctx, audit); err != nil {
			return err
		}
	}
	for ctx.Err() == nil && !w.handedOver.Load() && w.vacancies.Swap(false) {
		// A conversation with calls has timeouts to keep, so it does not wait for room.
		urgent, err := s.claimVacant(true, adoptBatch)
		if err != nil {
			return err
		}
		room := max(min(s.room(), adoptBatch), 0)
		others, err := s.claimVacant(false, room)
		if err != nil {
			return err
		}
		if len(urgent) == adoptBatch || len(others) == room && (room > 0 || s.anyVacant()) {
			w.vacancies.Store(true)
		}
		if err := s.inspect(ctx, append(urgent, others...), audit, true); err != nil {
			return err
		}
		if s.room() <= 0 && len(urgent) < adoptBatch {
			return nil
		}
	}
	return nil
}

func (s *Store) claimVacant(hasCalls bool, limit int) ([]string, error) {
	if limit == 0 {
		return nil, nil
	}
	return list(s.Work, column[string], `UPDATE conversations SET owner = $1, version = version + 1 WHERE id IN (
		SELECT id FROM conversations WHERE open AND owner = '' AND has_calls = $2 ORDER BY version LIMIT $3 `+
		s.engine.skipLocked()+`) RETURNING id`, s.id, hasCalls, limit)
}

func (s *Store) anyVacant() bool {
	found, err := first(list(s.Work, column[bool], `SELECT EXISTS (SELECT 1 FROM conversations WHERE open AND owner = '')`))
	return found || err != nil
}

// recoverOrphans frees the conversations of replicas that are gone, and takes up those which this replica claimed
// without learning so.
func (s *Store) recoverOrphans(ctx context.Context, audit Audit) error {
	if err := s.Work.exec(`UPDATE conversations SET owner = '', version = version + 1
		WHERE open AND owner <> '' AND owner <> $1 AND owner NOT IN (SELECT id FROM replicas)`, s.id); err != nil {
		return err
	}
	s.workload.vacancies.Store(true)
	own, err := list(s.Work, column[string], `SELECT id FROM conversations WHERE open AND owner = $1`, s.id)
	var inactive []string
	for _, id := range own {
		owned := false
		s.view(id, func(c *conversation) { owned = c.owned() })
		if !owned {
			inactive = append(inactive, id)
		}
	}
	return errors.Join(err, s.inspect(ctx, inactive, audit, true))
}

// inspect reads and audits conversations, and then tells observers of all their live records. With activate, the
// replica starts to work on those that it owns.
func (s *Store) inspect(ctx context.Context, ids []string, audit Audit, activate bool) error {
	var group errgroup.Group
	group.SetLimit(auditWorkers)
	for _, id := range ids {
		group.Go(func() error {
			if err := s.Sync(id); err != nil {
				return err
			}
			var runs []*Run
			var calls []*Call
			s.view(id, func(c *conversation) { runs, calls = withLive(nil, c.runs), withLive(nil, c.calls) })
			if err := audit(ctx, runs, calls); err != nil || !activate {
				return err
			}
			return s.activate(id)
		})
	}
	return group.Wait()
}

func (s *Store) activate(id string) error {
	return s.await(id, &request{refresh: s.shared, apply: func(tx *Tx) error {
		c := tx.conversation
		tx.OnCommit(func(int64) {
			c.mutex.Lock()
			c.active = c.owner == s.id
			c.mutex.Unlock()
			c.publish(&Changes{}, true)
		})
		return nil
	}})
}

// Lead waits until this replica leads, and has audited every open conversation. From then on it holds them all in
// memory, and observers are told of all changes.
func (s *Store) Lead(ctx context.Context, audit Audit) error {
	if err := s.elect(ctx); err != nil {
		return err
	}
	s.leading.Store(true)
	open, err := list(s.Work, column[string], `SELECT id FROM conversations WHERE open`)
	if err != nil {
		return err
	}
	return s.inspect(ctx, open, audit, false)
}

// HandOver gives up the lead and every conversation, so that other replicas go on with them at once. The replica
// can still make changes, and learns of those to the conversations in which it runs an attempt.
func (s *Store) HandOver() error {
	s.workload.handedOver.Store(true)
	var results []<-chan error
	for _, c := range s.conversations.list() {
		// One that is active may be this replica's by a commit that is still under way.
		c.mutex.Lock()
		own := c.owner == s.id || c.active
		c.mutex.Unlock()
		if own {
			results = append(results, s.Enqueue(c.id, func(*Tx) error { return nil }))
		}
	}
	s.leading.Store(false)
	s.resign()
	timeout := time.After(changeTimeout)
	for _, result := range results {
		select {
		case err := <-result:
			if err != nil {
				return err
			}
		case <-timeout:
			return ErrUncertain
		}
	}
	return nil
}

// catchUp reads again all that may have changed while the notices of other replicas did not arrive.
func (s *Store) catchUp() error {
	type versioned struct {
		id      string
		version int64
	}
	open, err := list(s.Work, func(r row) (v versioned, err error) {
		err = r.Scan(&v.id, &v.version)
		return v, err
	}, `SELECT id, version FROM conversations WHERE open`)
	if err != nil {
		return err
	}
	listed := make(map[string]bool, len(open))
	for _, c := range open {
		listed[c.id] = true
		s.announce(c.id, c.version)
	}
	for _, c := range s.conversations.list() {
		if !listed[c.id] {
			s.announce(c.id, liveStamp)
		}
	}
	s.readSlots()
	s.noteOrphans()
	s.publish(&Changes{Missed: true})
	return nil
}
