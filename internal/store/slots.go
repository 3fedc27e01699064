package store

import (
	"maps"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// The names under which all replicas' slots are counted.
const (
	TaskSlots = "tasks"
	PodSlots  = "pods"
)

// HoldsSlot reports whether the call counts against the limits on background tasks.
func (c *Call) HoldsSlot() bool {
	return c.Mode == ModeBackground && (c.Phase == v1alpha1.PhaseRunning || c.Phase == v1alpha1.PhasePending && c.Granted)
}

// SlotNames are the names under which a call's slot is counted.
type SlotNames struct {
	Tool, Agent, Namespace, Pool string
}

// Slots returns the names under which the call's slot is counted. Tasks written by hand share one Agent.
func (c *Call) Slots() SlotNames {
	pool := TaskSlots
	if c.Terms != nil && c.Terms.Pod {
		pool = PodSlots
	}
	kind := "tool "
	if c.Subagent {
		kind = "subagent "
	}
	tool, _, _ := strings.Cut(c.Tool, "/")
	return SlotNames{
		Tool: kind + c.Namespace + "/" + tool, Agent: "agent " + c.Namespace + "/" + c.Origin.Agent,
		Namespace: pool + " " + c.Namespace, Pool: pool,
	}
}

func (n SlotNames) all() []string { return []string{n.Tool, n.Agent, n.Namespace, n.Pool} }

// slotCounts is the replica's view of the table of slots. Each count is as of a place in the log, so that a
// report that is late cannot replace a newer one.
type slotCounts struct {
	mutex  sync.Mutex
	counts map[string]slotCount
	// readAt is the place of the latest whole read. A name that counts lacks had no slots in use then.
	readAt   int64
	observer func(map[string]int)

	// reading and again fold a burst of notices into few reads.
	reading, again bool
}

type slotCount struct {
	used int
	asOf int64
}

// SlotsInUse returns the number of slots in use under each name.
func (s *Store) SlotsInUse() map[string]int {
	s.slots.mutex.Lock()
	defer s.slots.mutex.Unlock()
	return s.slots.inUse()
}

// ObserveSlots gives observer the counts now, and then those that change. A change that takes or frees a slot
// returns only after observer has been told of that. It must not block.
func (s *Store) ObserveSlots(observer func(used map[string]int)) {
	s.slots.mutex.Lock()
	defer s.slots.mutex.Unlock()
	s.slots.observer = observer
	observer(s.slots.inUse())
}

func (v *slotCounts) inUse() map[string]int {
	used := make(map[string]int, len(v.counts))
	for name, count := range v.counts {
		used[name] = count.used
	}
	return used
}

// updateSlots takes in counts as of a place in the log. With whole, every other count is 0.
func (s *Store) updateSlots(used map[string]int, asOf int64, whole bool) {
	if len(used) == 0 && !whole {
		return
	}
	view := &s.slots
	view.mutex.Lock()
	defer view.mutex.Unlock()
	if asOf < view.readAt {
		return
	}
	if view.counts == nil {
		view.counts = map[string]slotCount{}
	}
	changed := map[string]int{}
	set := func(name string, used int) {
		if known := view.counts[name]; known.asOf <= asOf {
			view.counts[name] = slotCount{used, asOf}
			if known.used != used {
				changed[name] = used
			}
		}
	}
	for name, count := range used {
		set(name, count)
	}
	if whole {
		for name := range view.counts {
			set(name, used[name])
		}
		view.readAt = asOf
		maps.DeleteFunc(view.counts, func(_ string, count slotCount) bool { return count.used == 0 && count.asOf <= asOf })
	}
	if len(changed) > 0 && view.observer != nil {
		view.observer(changed)
	}
}

// readSlots reads all counts. If it fails, the next lease renewal that succeeds has them read again.
func (s *Store) readSlots() {
	used := map[string]int{}
	var asOf int64
	err := s.Work.each(func(r row) error {
		var name string
		var count int64
		err := r.Scan(&name, &count)
		if name == "" {
			asOf = count
		} else {
			used[name] = int(count)
		}
		return err
	}, `SELECT '', sequence FROM head UNION ALL SELECT name, used FROM slots WHERE used <> 0`)
	if err == nil {
		s.updateSlots(used, asOf, true)
	} else if s.background.Err() == nil {
		log.FromContext(s.background).Error(err, "Could not read the slots in use")
		s.missedNotices()
	}
}

// readSlotsSoon has the counts read, after any read that is under way.
func (s *Store) readSlotsSoon() {
	view := &s.slots
	view.mutex.Lock()
	defer view.mutex.Unlock()
	view.again = true
	if view.reading {
		return
	}
	view.reading = true
	due := func() bool {
		view.mutex.Lock()
		defer view.mutex.Unlock()
		view.reading, view.again = view.again, false
		return view.reading
	}
	go func() {
		for due() {
			s.readSlots()
		}
	}()
}
