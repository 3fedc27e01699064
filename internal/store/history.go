package store

import (
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
)

// maxRemembered bounds each list of past things in a record, which is written whole at every change.
const maxRemembered = 100

// Attempt is one attempt of a call. Its times are in Unix milliseconds.
type Attempt struct {
	Number    int32 `json:"number"`
	StartedAt int64 `json:"startedAt"`
	EndedAt   int64 `json:"endedAt,omitempty"`
	// Outcome is empty while the attempt runs. It is Failed also if another attempt followed.
	Outcome v1alpha1.Phase      `json:"outcome,omitempty"`
	Error   *v1alpha1.TaskError `json:"error,omitempty"`
	// Child is the id by which clients know a subagent's run.
	Child string `json:"child,omitempty"`
}

// Delegation is what a subagent's run works for, in the names that clients know.
type Delegation struct {
	RunID   string `json:"runId"`
	Task    string `json:"task"`
	Attempt int32  `json:"attempt"`
}

// FailedTry is a request that a model did not answer.
type FailedTry struct {
	Turn int32 `json:"turn"`
	// Step counts the steps that the run had stored by then.
	Step      int32       `json:"step"`
	Model     string      `json:"model"`
	StartedAt time.Time   `json:"startedAt"`
	FailedAt  time.Time   `json:"failedAt"`
	Error     event.Error `json:"error"`
	// RetryAt ends the pause that followed, if one did.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// Remember returns a new list with an item at its end, and without the oldest if there are too many.
func Remember[T any](list []T, item T) []T {
	return slices.Concat(list[max(0, len(list)-maxRemembered+1):], []T{item})
}

// AllSuspensions returns the suspensions that the call remembers, oldest first.
func (c *Call) AllSuspensions() []Suspension {
	if c.Suspension == nil {
		return nil
	}
	return Remember(c.EarlierSuspensions, *c.Suspension)
}

// LatestAttempt returns the call's latest attempt for a change to alter, or nil if that is not remembered.
func (c *Call) LatestAttempt() *Attempt {
	last := len(c.Attempts) - 1
	if last < 0 || c.Attempts[last].Number != c.Attempt {
		return nil
	}
	// Copies of a record share the list.
	c.Attempts = slices.Clone(c.Attempts)
	return &c.Attempts[last]
}
