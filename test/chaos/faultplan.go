package chaos

import (
	"fmt"
	"slices"
	"time"
)

// FaultKind is something bad that a campaign does.
type FaultKind string

// The faults of a replica. A short one is over before its lease is, and a long one lasts until the others have taken
// its work. A manager that ends is started again, as a kubelet would.
const (
	Kill           FaultKind = "kill -9"
	Stop           FaultKind = "SIGTERM"
	ShortPause     FaultKind = "short pause"
	LongPause      FaultKind = "long pause"
	ShortPartition FaultKind = "short partition"
	LongPartition  FaultKind = "long partition"
)

// The faults of everything else.
const (
	RestartAPI      FaultKind = "kill -9 of the API server"
	RestartDatabase FaultKind = "crash of PostgreSQL"
	DropStreams     FaultKind = "all connections dropped"
	ProviderOutage  FaultKind = "outage of the provider"
)

// Role is that of the replica which a fault strikes, as the fault begins. It is empty for the other faults.
type Role string

// The roles.
const (
	Leader   Role = "the leader"
	Follower Role = "a follower"
)

// Fault is one that is planned, or was caused.
type Fault struct {
	Kind FaultKind
	Role Role
	// Paired says that another fault began at the same time.
	Paired bool
	// End is when its process was ready again.
	Begin, End time.Time
	// Failover is the time from Begin until there was a new leader. It is 0 if the leader stayed.
	Failover time.Duration
	// Recovery is the time from Begin until an attempt that it interrupted was first repeated, or reported to the
	// model. It is 0 if no tool is known to have been interrupted.
	Recovery time.Duration

	replica *replica
}

func (f *Fault) String() string {
	if f.Role == "" {
		return string(f.Kind)
	}
	return fmt.Sprintf("%s of %s", f.Kind, f.Role)
}

// interrupts reports whether the fault may cost its replica's attempts. Nothing else may.
func (f *Fault) interrupts() bool {
	return slices.Contains([]FaultKind{Kill, Stop, LongPause, LongPartition}, f.Kind)
}

// round is the faults that begin together.
type round []*Fault

func (r round) has(kind FaultKind) bool {
	return slices.ContainsFunc(r, func(f *Fault) bool { return f.Kind == kind })
}

// planFaults deals the faults like cards, so that each comes once before any comes again. Every third round has two,
// unless they would strike the same thing. The first of each three has an outage of the provider beside its fault.
func planFaults(o Options) (rounds []round) {
	deck := []Fault{{Kind: RestartAPI}, {Kind: DropStreams}}
	kinds, roles := []FaultKind{Kill, Stop, ShortPause}, []Role{Leader}
	if o.Postgres {
		deck = append(deck, Fault{Kind: RestartDatabase})
		kinds, roles = append(kinds, LongPause, ShortPartition, LongPartition), append(roles, Follower)
	}
	for _, kind := range kinds {
		for _, role := range roles {
			deck = append(deck, Fault{Kind: kind, Role: role})
		}
	}
	var dealt []Fault
	random := seededRandom(o.Seed, "faults")
	for len(dealt) < o.Faults {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		dealt = append(dealt, deck...)
	}
	for i := 0; i < o.Faults; i++ {
		next := round{&dealt[i]}
		if len(rounds)%3 == 1 && i+1 < o.Faults && !clash(&dealt[i], &dealt[i+1]) {
			i++
			next = append(next, &dealt[i])
			next[0].Paired, next[1].Paired = true, true
		}
		if len(rounds)%3 == 0 {
			next[0].Paired = true
			next = append(next, &Fault{Kind: ProviderOutage, Paired: true})
		}
		rounds = append(rounds, next)
	}
	return rounds
}

func clash(a, b *Fault) bool {
	if a.Role == "" {
		return a.Kind == b.Kind
	}
	return a.Role == Leader && b.Role == Leader
}
