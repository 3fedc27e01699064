// Package memory bounds the bytes that a manager has in flight.
//
// The budget is split into shares, one for each kind of work, so that none can crowd out another. Work claims what it
// will need before it loads that, and waits its turn if the share is used up.
//
// Nothing can deadlock. Work that holds claims on several shares takes them in the order of Budget's fields. Within
// a share, a claim that waits either holds nothing or is growing, and one growing claim may always go on.
package memory

import (
	"math"
	"runtime/debug"
)

// defaultLimit is what the budget is taken from if GOMEMLIMIT is not set.
const defaultLimit = 1 << 30

// Budget holds the shares. A share that is nil has no bound.
type Budget struct {
	// Requests is for the bodies of requests, until they are stored.
	Requests *Share
	// Steps is for what models are shown, and Arguments for what tools are given, until they have answered.
	Steps, Arguments *Share
	// Results is for the replies of models and tools, until they are stored.
	Results *Share
	// Changes is for the large values that a change of the store reads.
	Changes *Share
	// Callbacks is for the bodies of callbacks.
	Callbacks *Share
	// Readers is for what is on its way to clients.
	Readers *Share
}

// NewBudget shares out five eighths of the runtime's memory limit. The rest is for caches, connections and garbage.
func NewBudget() Budget {
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		limit = withoutHeadroom(defaultLimit)
	}
	share := func(parts int) *Share { return NewShare(int(limit/32) * parts) }
	return Budget{
		Requests: share(4), Steps: share(6), Arguments: share(2), Results: share(3), Changes: share(1),
		Callbacks: share(1), Readers: share(3),
	}
}

// Shares returns each share by its name in metrics.
func (b Budget) Shares() map[string]*Share {
	return map[string]*Share{
		"requests": b.Requests, "steps": b.Steps, "arguments": b.Arguments, "results": b.Results,
		"changes": b.Changes, "callbacks": b.Callbacks, "readers": b.Readers,
	}
}

// LeaveHeadroom lowers the runtime's limit, so that GOMEMLIMIT can be the container's own. The runtime does not
// count the program's code, SQLite's memory or the kernel's buffers, and overshoots while it collects.
func LeaveHeadroom() {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		debug.SetMemoryLimit(withoutHeadroom(limit))
	}
}

func withoutHeadroom(limit int64) int64 { return limit - limit/5 }
