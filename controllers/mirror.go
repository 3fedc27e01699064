// Package controllers has one reconciler for each kind. Those of runs and tasks carry
// what users ask of an object to the ledger, and what the ledger knows to its status.
package controllers

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// cacheGrace is how long the cache may take to show a new object before the API server is asked.
	cacheGrace = 250 * time.Millisecond
	// progressInterval is the least time between writes that do not change the phase.
	progressInterval = time.Second
	refusalPatience  = time.Minute
	workers          = 16
)

// mirror reads and writes objects for a reconciler, and keeps it from acting on a cache that is behind its own writes.
type mirror struct {
	client       client.Client
	live         client.Reader
	clock        clock.PassiveClock
	memos        sync.Map
	refusedSince sync.Map
}

func (m *mirror) connect(mgr ctrl.Manager, clock clock.PassiveClock) {
	m.client, m.live, m.clock = mgr.GetClient(), mgr.GetAPIReader(), clock
}

func (m *mirror) until(t time.Time) time.Duration { return t.Sub(m.clock.Now()) }

// mirrorOptions retry without end but never slowly, so that statuses catch up soon after an outage.
func mirrorOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		NewQueue:                newFairQueue,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 5*time.Second),
	}
}

// memo covers the gap between a write and the cache. A key has one reconcile at a time, so it needs no lock.
type memo struct {
	seen     types.UID
	missedAt time.Time
	// replaced is the resource version that our last write replaced.
	replaced  string
	writtenAt time.Time
}

func (m *mirror) memo(key types.NamespacedName) *memo {
	known, _ := m.memos.LoadOrStore(key, &memo{})
	return known.(*memo)
}

// presence is what is known of an object.
type presence int

const (
	present presence = iota
	absent
	// unsure means that the cache is behind.
	unsure
)

// fetch reads an object. If the cache disagrees with the UID that a record expects, the API server decides.
//
// Invariant: an object that a record expects is reported absent only if the API server says so, or if it is being
// deleted. A cache that has yet to show it gets cacheGrace first, so that a new object costs no read. The version that
// this reconciler's last write replaced is never reported present.
func (m *mirror) fetch(ctx context.Context, key types.NamespacedName, object client.Object, expected types.UID) (presence, error) {
	memo := m.memo(key)
	err := m.client.Get(ctx, key, object)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return unsure, err
	case err == nil && object.GetResourceVersion() == memo.replaced:
		return unsure, nil
	case expected == "" || err == nil && object.GetUID() == expected:
		memo.seen, memo.missedAt = object.GetUID(), time.Time{}
	case memo.seen != expected && memo.missedAt.IsZero():
		memo.missedAt = m.clock.Now()
		return unsure, nil
	case memo.seen != expected && m.clock.Since(memo.missedAt) < cacheGrace:
		return unsure, nil
	default:
		err = m.live.Get(ctx, key, object)
	}
	if isGone(err, key) || err == nil && object.GetDeletionTimestamp() != nil {
		m.memos.Delete(key)
		return absent, nil
	}
	return present, err
}

// expectedUID returns the UID of the object that a record has, if it has one.
func expectedUID(record *store.Lifecycle) types.UID {
	if !record.GoneAt.IsZero() {
		return ""
	}
	return record.UID
}

// mayOverwrite keeps a final status final, even against a database that was restored from before it.
func mayOverwrite(record *store.Lifecycle, written v1alpha1.Phase) bool {
	return !written.Final() || written == record.Phase && !record.Adopted
}

// writeDelay returns how long a status may wait. Work that ends within the delay never has Running written, which
// saves one API write.
func (m *mirror) writeDelay(record *store.Lifecycle, written v1alpha1.Phase, runningDelay time.Duration) time.Duration {
	lastWrite := m.memo(record.Key()).writtenAt
	switch {
	case record.Phase == v1alpha1.PhaseSuspended, record.Object == store.ObjectLate && lastWrite.IsZero():
		return 0
	case record.Phase == written && lastWrite.After(record.PhaseAt):
		return m.until(lastWrite.Add(progressInterval))
	case record.Phase == written:
		return m.until(record.PhaseAt.Add(progressInterval))
	case record.Phase == v1alpha1.PhaseRunning && written != v1alpha1.PhaseSuspended:
		return m.until(record.PhaseAt.Add(runningDelay))
	default:
		return 0
	}
}

// writeStatus is the one way in which a status is written. It writes under the object's resource version.
// After a conflict the newer object brings another reconcile.
func (m *mirror) writeStatus(ctx context.Context, object client.Object) error {
	err := m.write(object, func() error { return m.client.Status().Update(ctx, object) })
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (m *mirror) write(object client.Object, write func() error) error {
	before := object.GetResourceVersion()
	err := write()
	if err == nil && object.GetResourceVersion() != before {
		memo := m.memo(client.ObjectKeyFromObject(object))
		memo.replaced, memo.writtenAt = before, m.clock.Now()
	}
	return err
}

// createObject makes an object for a record, and says whether an error is a refusal that will stand.
func (m *mirror) createObject(ctx context.Context, object client.Object) (refused bool, err error) {
	key := client.ObjectKeyFromObject(object)
	err = m.client.Create(ctx, object)
	switch {
	case intake.IsRefusal(err):
		refused = true
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		// An API server that has just started says this of everything.
		since, _ := m.refusedSince.LoadOrStore(key, m.clock.Now())
		refused = m.clock.Since(since.(time.Time)) > refusalPatience
		if !refused {
			return false, err
		}
	}
	m.refusedSince.Delete(key)
	return refused, err
}

func (m *mirror) remove(ctx context.Context, object client.Object) error {
	return erasure.DeleteObject(ctx, m.client, object)
}

// isGone tells the absence of an object from that of its whole kind, as an API server that is starting reports it.
func isGone(err error, key types.NamespacedName) bool {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		failure.ErrStatus.Details != nil && failure.ErrStatus.Details.Name == key.Name
}

// soonest returns a result that comes back after the least of the waits that are positive.
func soonest(waits ...time.Duration) (result reconcile.Result) {
	for _, wait := range waits {
		if wait > 0 && (result.RequeueAfter == 0 || wait < result.RequeueAfter) {
			result.RequeueAfter = wait
		}
	}
	return result
}
