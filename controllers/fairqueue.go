package controllers

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// fairQueue serves the namespaces in turn, so that one's backlog does not hold up another's objects.
//
// The library's queue keeps the delays, and lets one worker have a name at a time. Each request that it has ready
// is taken at once, and waits in the lane of its namespace.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]

	mutex sync.Mutex
	ready *sync.Cond
	lanes map[lane][]reconcile.Request
	// turns holds the lanes that have requests, the next one first.
	turns   []lane
	waiting map[reconcile.Request]bool
	closed  bool
}

// lane keeps priorities apart, so that new work does not wait behind the objects that were listed at the start.
type lane struct {
	namespace string
	priority  int
}

func newFairQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) requestQueue {
	q := &fairQueue{
		PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) {
			o.Log, o.RateLimiter = ctrl.Log.WithValues("controller", name), limiter
		}),
		lanes: map[lane][]reconcile.Request{}, waiting: map[reconcile.Request]bool{},
	}
	q.ready = sync.NewCond(&q.mutex)
	go q.fill()
	return q
}

func (q *fairQueue) fill() {
	for {
		request, priority, closed := q.PriorityQueue.GetWithPriority()
		if closed {
			break
		}
		own := lane{request.Namespace, priority}
		q.mutex.Lock()
		if len(q.lanes[own]) == 0 {
			q.turns = append(q.turns, own)
		}
		q.lanes[own], q.waiting[request] = append(q.lanes[own], request), true
		q.mutex.Unlock()
		q.ready.Signal()
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.closed = true
	q.ready.Broadcast()
}

func (q *fairQueue) Add(request reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

// AddWithOpts leaves out a request that waits in a lane, since its reconcile is yet to come.
func (q *fairQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		q.mutex.Lock()
		waits := q.waiting[request]
		q.mutex.Unlock()
		if !waits {
			q.PriorityQueue.AddWithOpts(options, request)
		}
	}
}

func (q *fairQueue) Get() (request reconcile.Request, closed bool) {
	request, _, closed = q.GetWithPriority()
	return request, closed
}

func (q *fairQueue) GetWithPriority() (request reconcile.Request, priority int, closed bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.turns) == 0 && !q.closed {
		q.ready.Wait()
	}
	if q.closed {
		return request, 0, true
	}
	next := q.turns[0]
	request, q.turns = q.lanes[next][0], q.turns[1:]
	delete(q.waiting, request)
	q.lanes[next] = q.lanes[next][1:]
	if len(q.lanes[next]) > 0 {
		q.turns = append(q.turns, next)
	} else {
		delete(q.lanes, next)
	}
	return request, next.priority, false
}
