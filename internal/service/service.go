// Package service starts, answers, cancels and follows runs and tasks on behalf of a caller. Each protocol is an
// adapter on it, so that all have the same rules.
//
// A method that takes a name checks its caller's rights. One that takes a record trusts that the service has
// returned that record to the same caller. AsError gives the kind of any error that a method returns.
package service

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/loop"
	"github.com/offstage-dev/offstage/internal/store"
)

// Config is what a Service works with.
type Config struct {
	// Client reads from the cache, and Live from the API server.
	Client  client.Client
	Live    client.Reader
	Store   *store.Store
	Ledger  *ledger.Ledger
	Catalog *catalog.Catalog
	Loop    *loop.Loop
	// Heartbeat is the longest silence on a stream.
	Heartbeat time.Duration
}

// Service carries out what callers ask for.
type Service struct {
	Config
	hub hub
}

// New returns a Service. Call it before anything writes to the store.
func New(config Config) *Service {
	s := &Service{Config: config}
	s.Store.Observe(s.hub.observe)
	return s
}

// Deferred is a part of a request that is parsed only once the caller is allowed and the target is found.
// Its error is returned as it is.
type Deferred[T any] func() (T, error)
