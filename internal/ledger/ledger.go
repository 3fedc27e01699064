// Package ledger is the state machine of runs and calls. Each exported method is one change of one conversation,
// which alters the records and also writes all that follows from that: events, messages, inbox entries and
// callbacks. It calls nothing outside the store, and knows no client's or provider's format.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// maxMessageBytes bounds the text of a status or an error.
const maxMessageBytes = 8 << 10

// ErrStale is returned for a change that was decided on a state which has since moved on. Nothing is changed.
var ErrStale = errors.New("the record has moved on")

// Ledger changes runs and calls.
type Ledger struct {
	Store *store.Store
	// RetryDelay is the delay before a first retry. It doubles for each further one.
	RetryDelay time.Duration
	Retention  Retention
	// OnComplete, OnFailed, OnSuspended and OnCancelled are the manager's own callbacks, for every task.
	OnComplete, OnFailed, OnSuspended, OnCancelled []v1alpha1.Callback

	// withdrawn holds the ids of runs whose requests were refused.
	withdrawn sync.Map
}

// Retention is how long the runs and tasks that Offstage created stay after they have finished.
type Retention struct {
	Completed, Other time.Duration
}

// Of returns how long one that ended in a phase stays.
func (r Retention) Of(phase v1alpha1.Phase) time.Duration {
	if phase == v1alpha1.PhaseCompleted {
		return r.Completed
	}
	return r.Other
}

// change is a transaction with what it has yet to do before it ends.
type change struct {
	*store.Tx
	ledger *Ledger
	// touched holds the threads to advance.
	touched []string
	// exposedRuns and exposedCalls have just been found to need objects, and so do their owners.
	exposedRuns  []*store.Run
	exposedCalls []*store.Call
}

// transaction completes apply with all that follows from it.
func (l *Ledger) transaction(apply func(*change) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		c := &change{Tx: tx, ledger: l}
		err := apply(c)
		for err == nil && len(c.touched) > 0 {
			thread := c.touched[0]
			c.touched = c.touched[1:]
			err = c.advanceThread(thread)
		}
		if err != nil {
			return err
		}
		return c.exposeOwners()
	}
}

// edit is a change, and the conversation that it is of.
type edit struct {
	conversation string
	apply        func(*change) error
}

func (l *Ledger) write(e edit) error { return l.Store.Change(e.conversation, l.transaction(e.apply)) }

func (l *Ledger) enqueue(e edit) <-chan error {
	return l.Store.Enqueue(e.conversation, l.transaction(e.apply))
}

// persist makes a change once the database takes it, or until ctx ends. It repeats only one that surely failed.
func (l *Ledger) persist(ctx context.Context, e edit) error {
	return store.Persist(ctx, func() error {
		select {
		case err := <-l.enqueue(e):
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// returning runs the change that build makes, which leaves its result in a variable. After an error the change
// may still be running, so the variable is then not read.
func returning[T any](l *Ledger, build func(result *T) edit) (zero T, err error) {
	result := new(T)
	if err := l.write(build(result)); err != nil {
		return zero, err
	}
	return *result, nil
}

// touch has a thread looked at before the transaction ends.
func (c *change) touch(thread string) {
	if thread != "" && !slices.Contains(c.touched, thread) {
		c.touched = append(c.touched, thread)
	}
}

// onRun makes a change of one run, which is stale if the run no longer exists.
func onRun(ref store.Ref, apply func(*change, *store.Run) error) edit {
	return edit{ref.Conversation, func(c *change) error {
		run, err := c.Run(ref.ID)
		if err != nil {
			return staleIfMissing(err)
		}
		return apply(c, run)
	}}
}

// onCall is onRun for a call.
func onCall(ref store.Ref, apply func(*change, *store.Call) error) edit {
	return edit{ref.Conversation, func(c *change) error {
		call, err := c.Call(ref.ID)
		if err != nil {
			return staleIfMissing(err)
		}
		return apply(c, call)
	}}
}

func staleIfMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return ErrStale
	}
	return err
}

// IgnoreStale returns nil for ErrStale.
func IgnoreStale(err error) error {
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}

func (c *change) begin(id, namespace, name string) store.Lifecycle {
	return store.Lifecycle{
		ID: id, Conversation: c.Conversation(), Position: c.Next(), LogStart: c.LogHead(),
		Namespace: namespace, Name: name,
		Phase: v1alpha1.PhasePending, Reason: v1alpha1.ReasonAccepted, CreatedAt: c.Now, PhaseAt: c.Now,
	}
}

// enter moves a record to a phase, and reports whether that changed anything.
func (c *change) enter(record *store.Lifecycle, phase v1alpha1.Phase, reason, message string) bool {
	message = Tidy(message)
	if record.Phase.Final() || record.Phase == phase && record.Reason == reason && record.Message == message {
		return false
	}
	if record.Phase != phase {
		record.PhaseAt = c.Now
	}
	record.Phase, record.Reason, record.Message = phase, reason, message
	if phase == v1alpha1.PhaseRunning && record.StartedAt.IsZero() {
		record.StartedAt = c.Now
	}
	if phase.Final() {
		record.FinishedAt = c.Now
		if record.Object != "" {
			keepUntil(record, c.Now.Add(c.ledger.Retention.Of(phase)))
		}
	}
	return true
}

// Tidy makes a message fit for a status.
func Tidy(message string) string {
	message = strings.ToValidUTF8(message, "\ufffd")
	if len(message) <= maxMessageBytes {
		return message
	}
	// With room for the note, so that a second pass changes nothing.
	return jsonvalue.Shorten(message, maxMessageBytes-64)
}

// text loads a Value that holds a JSON string.
func (c *change) text(value payload.Value) (string, error) {
	raw, err := c.Load(value)
	return jsonvalue.Text(raw), err
}

var (
	notInNames = regexp.MustCompile(`[^a-z0-9]+`)
	nameDigits = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)
)

// ObjectName returns a name that starts with a hint for people, and is the same whenever id is.
func ObjectName(hint, id string) string {
	hint = strings.Trim(jsonvalue.Head(notInNames.ReplaceAllString(strings.ToLower(hint), "-"), 32), "-")
	return strings.TrimPrefix(hint+"-"+digest(id)[:12], "-")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return nameDigits.EncodeToString(sum[:16])
}

var null = json.RawMessage("null")
