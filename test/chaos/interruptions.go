package chaos

import (
	"slices"
	"time"
)

// interruptions returns the faults in a span of time that may have cost an attempt on a replica, or on any if that is
// nil.
func (c *checker) interruptions(on *replica, from, to time.Time) (faults []*Fault) {
	for _, fault := range c.faults {
		overlaps := !fault.Begin.After(to) && !fault.End.Before(from)
		if fault.interrupts() && overlaps && (on == nil || on == fault.replica) {
			faults = append(faults, fault)
		}
	}
	return faults
}

// wasLost reports whether an attempt's own replica had such a fault between its start and the next sign of its job.
func (c *checker) wasLost(a *attempt, next time.Time) bool {
	// A frozen replica may send its request only when it wakes, after the others have gone on.
	faults := c.interruptions(a.replica, a.start, slices.MaxFunc([]time.Time{a.start, next}, time.Time.Compare))
	if len(faults) == 1 && a.replica != nil {
		if took := next.Sub(faults[0].Begin); took > 0 && (faults[0].Recovery == 0 || took < faults[0].Recovery) {
			faults[0].Recovery = took
		}
	}
	return len(faults) > 0
}

// wasInterrupted reports whether a job may end with the word that its effect is unknown. A subagent passes on the
// interruption of its tool.
func (c *checker) wasInterrupted(j *jobRecord) bool {
	var latest *attempt
	for _, a := range j.attempts {
		if a.start.Before(j.told) {
			latest = a
		}
	}
	since := j.asked
	if latest != nil {
		since = latest.start
	}
	switch {
	case latest != nil && latest.polled:
		// Its address was stored, so no fault may cost it.
		return false
	case j.tool == fetch && len(c.interruptions(nil, j.asked, j.told)) <= 3:
		// An idempotent tool gives up only at the fourth interruption.
		return false
	case latest == nil, j.tool == fetch, j.suspends && !latest.resumed:
		// The attempt may be one that was claimed and never reached its tool, so its replica is not known.
		return len(c.interruptions(nil, since, j.told)) > 0
	default:
		return c.wasLost(latest, j.told)
	}
}
