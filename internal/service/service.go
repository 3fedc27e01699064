// Package service starts, answers, cancels and follows runs and tasks on behalf of a caller. Each protocol is an
// adapter on it, so that all have the same rules.
//
// A method that takes a name checks its caller's rights. One that takes a record trusts that the service has
// returned that record to the same caller. A record that a method returns is as its caller may see it, which for an
// end user is a copy with their own ids. AsError gives the kind of any error that a method returns.
package service

import (
	"time"

	"github.com/moby/locker"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
	"github.com/offstage-dev/offstage/internal/trigger"
)

// Service carries out what callers ask for.
type Service struct {
	// Client reads from the cache, and Live from the API server.
	Client     client.Client
	Live       client.Reader
	Store      *store.Store
	Ledger     *ledger.Ledger
	Catalog    *catalog.Catalog
	Intake     *intake.Intake
	Eraser     *erasure.Eraser
	Namespaces *tenancy.Guard
	Triggers   *trigger.Starter
	// MaxObjectDelay bounds the objectDelay of Agents.
	MaxObjectDelay time.Duration
	// Heartbeat is the longest silence on a stream.
	Heartbeat time.Duration

	// starts has a lock for each end user who is starting a run.
	starts locker.Locker
}

// Deferred is a part of a request that is parsed only once the caller is allowed and the target is found.
// Its error is returned as it is.
type Deferred[T any] func() (T, error)
