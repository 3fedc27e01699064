package dispatch

import (
	"cmp"
	"slices"

	"github.com/offstage-dev/offstage/internal/store"
)

// objectQueue holds back the tasks that wait for their objects, so that they take no slot meanwhile. Objects come
// in any order, so it also holds back a run's later tasks, which then ask for slots in the order of their calls.
// Only the goroutine that decides uses it.
type objectQueue struct {
	wake  func(store.Ref)
	byRun map[string][]*place
	byRef map[store.Ref]*place
}

type place struct {
	ref      store.Ref
	run      string
	position int64
	ready    bool
}

func newObjectQueue(wake func(store.Ref)) objectQueue {
	return objectQueue{wake: wake, byRun: map[string][]*place{}, byRef: map[store.Ref]*place{}}
}

// awaitsObject reports whether a task must not start yet. It has to be possible to see and cancel it with kubectl,
// unless its agent allows a delay, and a pod needs an owner.
func awaitsObject(call *store.Call) bool {
	return call.Mode != store.ModeInline && call.UID == "" && (call.Object == "" || call.Terms.Pod)
}

// holds reports whether a pending call has to wait. If so, it is woken when it no longer does.
func (q objectQueue) holds(call *store.Call) bool {
	own, line := q.byRef[call.Ref()], q.byRun[call.Origin.Run]
	if own == nil {
		isFirstStart := call.Mode != store.ModeInline && call.Attempt == 0 && call.Object == "" && !isQueued(call)
		isBehindAnother := isFirstStart && len(line) > 0 && line[0].position <= call.Position
		if !awaitsObject(call) && !isBehindAnother {
			return false
		}
		own = &place{ref: call.Ref(), run: call.Origin.Run, position: call.Position}
		at, _ := slices.BinarySearchFunc(line, own, func(a, b *place) int { return cmp.Compare(a.position, b.position) })
		q.byRun[own.run], q.byRef[own.ref] = slices.Insert(line, at, own), own
	}
	own.ready = !awaitsObject(call)
	if !own.ready || q.byRun[own.run][0] != own {
		return true
	}
	q.leave(own.ref)
	return false
}

// leave takes a call out of its line, if it is in one, and wakes the next. Calls leave one by one, each as it is
// decided, or a later one could find the line empty while an earlier one has yet to ask for its slot.
func (q objectQueue) leave(ref store.Ref) {
	own := q.byRef[ref]
	if own == nil {
		return
	}
	delete(q.byRef, ref)
	line := slices.DeleteFunc(q.byRun[own.run], func(other *place) bool { return other == own })
	q.byRun[own.run] = line
	if len(line) == 0 {
		delete(q.byRun, own.run)
	} else if line[0].ready {
		q.wake(line[0].ref)
	}
}
