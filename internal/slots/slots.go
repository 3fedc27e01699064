// Package slots admits calls under concurrency limits: oldest first, and fair between agents.
package slots

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Limit bounds the holders of a slot that share its Name.
type Limit struct {
	Name string
	Max  int
}

// Request asks for one slot under each of its limits.
type Request[K comparable] struct {
	ID K
	// Position orders requests by age.
	Position int64
	// Group is whom fairness is between. Stored slots with this name count as its own.
	Group  string
	Limits []Limit
}

func (r Request[K]) queueName() string {
	names := []string{r.Group}
	for _, limit := range r.Limits {
		names = append(names, limit.Name)
	}
	return strings.Join(names, "\x00")
}

// Admitter hands out slots. It holds nothing that cannot be rebuilt from the calls that are open.
//
// A slot is in use if a ticket holds it, or the database counts it. Whoever stores a slot releases its ticket only
// after the new count has come, so that a slot may be counted twice for a moment, but is never overlooked.
type Admitter[K comparable] struct {
	wake func(id K)

	mutex   sync.Mutex
	tickets map[K]*ticket[K]
	// stored holds the slots that the database counts, for all replicas, by name.
	stored map[string]int
	limits map[string]*usage
	groups map[string]*usage
	// queues holds the waiting tickets, by age, for each set of limits. Only the head of a queue can be next.
	queues           map[string][]*ticket[K]
	grants, arrivals int64
}

type ticket[K comparable] struct {
	Request[K]
	// arrival breaks a tie in age.
	arrival int64
	queue   string
	held    bool
}

// usage counts the tickets under a limit or of a group. It goes with the last of them.
type usage struct {
	tickets, held, max int
	lastGrant          int64
}

// New returns an Admitter that calls wake, which must not block, when a waiting request should ask again.
func New[K comparable](wake func(id K)) *Admitter[K] {
	return &Admitter[K]{
		wake: wake, tickets: map[K]*ticket[K]{}, stored: map[string]int{},
		limits: map[string]*usage{}, groups: map[string]*usage{}, queues: map[string][]*ticket[K]{},
	}
}

// SetStored takes new counts of stored slots, by name.
func (a *Admitter[K]) SetStored(counts map[string]int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for name, count := range counts {
		a.stored[name] = count
		if count == 0 {
			delete(a.stored, name)
		}
	}
	a.admit(nil)
}

// Acquire returns nil if the request holds a slot. Otherwise the request waits, and a limit that is in its way is
// returned. It may be called again for the same request.
func (a *Admitter[K]) Acquire(request Request[K]) *Limit {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.acquire(request)
}

// TryAcquire is Acquire for a request that does not wait.
func (a *Admitter[K]) TryAcquire(request Request[K]) *Limit {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	full := a.acquire(request)
	if full != nil {
		a.remove(a.tickets[request.ID])
	}
	return full
}

// Occupy gives a slot to a call that is already running, whatever the limits.
func (a *Admitter[K]) Occupy(request Request[K]) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if t := a.add(request); !t.held {
		a.hold(t)
	}
}

// Release gives up a slot or a place in the queue, if the id has one.
func (a *Admitter[K]) Release(id K) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if t, ok := a.tickets[id]; ok {
		a.remove(t)
		a.admit(nil)
	}
}

// Reconsider has the first request of each queue ask again, since limits may have changed.
func (a *Admitter[K]) Reconsider() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, queue := range a.queues {
		a.wake(queue[0].ID)
	}
}

// Knows reports whether a request holds a slot or waits for one.
func (a *Admitter[K]) Knows(id K) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.tickets[id] != nil
}

// Waiting returns how many of a group's requests wait.
func (a *Admitter[K]) Waiting(group string) int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if used, ok := a.groups[group]; ok {
		return used.tickets - used.held
	}
	return 0
}

func (a *Admitter[K]) acquire(request Request[K]) *Limit {
	t := a.add(request)
	a.admit(t)
	if t.held {
		return nil
	}
	return a.obstacle(t)
}

func (a *Admitter[K]) add(request Request[K]) *ticket[K] {
	queue := request.queueName()
	t, known := a.tickets[request.ID]
	if known && t.queue != queue {
		a.remove(t)
		// A limit has come or gone, for those behind this one too.
		if others := a.queues[t.queue]; len(others) > 0 {
			a.wake(others[0].ID)
		}
		known = false
	}
	if !known {
		for _, limit := range request.Limits {
			join(a.limits, limit.Name)
		}
		a.joinGroup(request.Group)
		a.arrivals++
		t = &ticket[K]{Request: request, queue: queue, arrival: a.arrivals}
		a.tickets[t.ID] = t
		at, _ := slices.BinarySearchFunc(a.queues[t.queue], t, byAge)
		a.queues[t.queue] = slices.Insert(a.queues[t.queue], at, t)
	}
	// The latest request sets the size of each limit.
	for _, limit := range request.Limits {
		a.limits[limit.Name].max = limit.Max
	}
	return t
}

// joinGroup counts a ticket of a group. A group's latest grant is forgotten with its last ticket, so one that comes
// back while it still has stored slots counts as just served.
func (a *Admitter[K]) joinGroup(name string) {
	join(a.groups, name)
	if group := a.groups[name]; group.tickets == 1 && a.stored[name] > 0 {
		a.grants++
		group.lastGrant = a.grants
	}
}

func (a *Admitter[K]) remove(t *ticket[K]) {
	if !t.held {
		a.dequeue(t)
	}
	delete(a.tickets, t.ID)
	leave(a.groups, t.Group, t.held)
	for _, limit := range t.Limits {
		leave(a.limits, limit.Name, t.held)
	}
}

// admit grants slots while any fit. The caller learns of its own ticket from the result, not from wake.
//
// Invariant: afterwards, a full limit stands in the way of the head of every queue.
func (a *Admitter[K]) admit(own *ticket[K]) {
	for {
		var next *ticket[K]
		for _, queue := range a.queues {
			head := queue[0]
			if a.obstacle(head) != nil {
				continue
			}
			if next == nil || a.fairOrder(head, next) < 0 {
				next = head
			}
		}
		if next == nil {
			return
		}
		a.hold(next)
		if next != own {
			a.wake(next.ID)
		}
	}
}

// fairOrder puts first the group that holds least, then the one that has waited longest for a grant.
func (a *Admitter[K]) fairOrder(x, y *ticket[K]) int {
	first, second := a.groups[x.Group], a.groups[y.Group]
	byUse := cmp.Compare(first.held+a.stored[x.Group], second.held+a.stored[y.Group])
	return cmp.Or(byUse, cmp.Compare(first.lastGrant, second.lastGrant), byAge(x, y))
}

func (a *Admitter[K]) obstacle(t *ticket[K]) *Limit {
	for _, limit := range t.Limits {
		if used := a.limits[limit.Name]; used.held+a.stored[limit.Name] >= used.max {
			return &Limit{limit.Name, used.max}
		}
	}
	return nil
}

func (a *Admitter[K]) hold(t *ticket[K]) {
	a.dequeue(t)
	t.held = true
	a.grants++
	a.groups[t.Group].held++
	a.groups[t.Group].lastGrant = a.grants
	for _, limit := range t.Limits {
		a.limits[limit.Name].held++
	}
}

func (a *Admitter[K]) dequeue(t *ticket[K]) {
	queue := a.queues[t.queue]
	switch at, _ := slices.BinarySearchFunc(queue, t, byAge); {
	case len(queue) == 1:
		delete(a.queues, t.queue)
	case at == 0:
		a.queues[t.queue] = queue[1:]
	default:
		a.queues[t.queue] = slices.Delete(queue, at, at+1)
	}
}

func byAge[K comparable](x, y *ticket[K]) int {
	return cmp.Or(cmp.Compare(x.Position, y.Position), cmp.Compare(x.arrival, y.arrival))
}

func join(usages map[string]*usage, name string) {
	if usages[name] == nil {
		usages[name] = &usage{}
	}
	usages[name].tickets++
}

func leave(usages map[string]*usage, name string, held bool) {
	used := usages[name]
	if held {
		used.held--
	}
	used.tickets--
	if used.tickets == 0 {
		delete(usages, name)
	}
}
