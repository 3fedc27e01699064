// Package trigger starts the runs of AgentTriggers.
//
// Invariant: a run is stored in the same commit as the trigger's new state, and the database refuses that commit
// unless it was decided on the latest state. So a time of a schedule, a delivery or a value of the annotation starts
// one run at most, and a concurrency policy holds, through crashes and on any number of replicas.
package trigger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

const (
	fireTimeout = 30 * time.Second
	// busyRetry is when a sender is asked to try again while an earlier run is open.
	busyRetry = 30 * time.Second
	lockCount = 256
)

// Config is what a Starter works with.
type Config struct {
	Intake *intake.Intake
	// Client tries each run's object on the API server, without storing it.
	Client client.Writer
	Clock  clock.PassiveClock
	// MaxObjectDelay bounds the objectDelay of Agents.
	MaxObjectDelay time.Duration
}

// Starter starts runs for triggers. Its methods do not change the objects that they are given.
type Starter struct {
	Config
	store *store.Store
	// locks keep the requests of one replica from refusing each other's commits.
	locks keymutex.KeyMutex
}

// New returns a Starter.
func New(config Config) *Starter {
	return &Starter{Config: config, store: config.Intake.Ledger.Store, locks: keymutex.NewHashed(lockCount)}
}

// Outcome is what became of a delivery or a request that was not refused.
type Outcome struct {
	// Run is the name and the id of the run. It is empty for a delivery that the trigger's condition left out.
	Run string
	// Repeat says that an earlier delivery started the run.
	Repeat bool
}

// Skipped is the error for a run that a trigger did not start. The trigger's status shows it too.
type Skipped struct {
	Reason string
	// Message holds nothing of a delivery, since no erasure reaches a trigger's status.
	Message string
	// Cause, if there is one, is for the sender alone.
	Cause error
	// RetryAfter is when a sender might fare better. It is 0 if waiting does not help.
	RetryAfter time.Duration
}

func (s *Skipped) Error() string { return s.Message }

func skipped(reason, format string, args ...any) *Skipped {
	return &Skipped{Reason: reason, Message: ledger.Tidy(fmt.Sprintf(format, args...))}
}

// occasion is a reason to start one run.
type occasion struct {
	// scheduled is set for a time of the schedule, and runNow for a value of the annotation.
	scheduled time.Time
	runNow    string
	// digest is set for a delivery. Others with the same one are repeats for as long as life.
	digest string
	life   time.Duration
	// data follows the prompt. thread, if it is set, replaces the template's memory.
	data, thread string
	// refusal stands against it, unless it is a repeat.
	refusal *Skipped
}

func (o *occasion) handledIn(state *store.Trigger) bool {
	if !o.scheduled.IsZero() {
		return !o.scheduled.After(state.Scheduled)
	}
	return o.runNow != "" && o.runNow == state.RunNow
}

func (o *occasion) markIn(state *store.Trigger) {
	if !o.scheduled.IsZero() {
		state.Scheduled = o.scheduled
	}
	if o.runNow != "" {
		state.RunNow = o.runNow
	}
}

// fire starts the run for an occasion, unless that has been dealt with. It may fail with a *Skipped.
func (s *Starter) fire(ctx context.Context, object *v1alpha1.AgentTrigger, o occasion) (Outcome, error) {
	// A delivery that was read whole is carried out, whether or not its sender stays.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fireTimeout)
	defer cancel()
	s.locks.LockKey(string(object.UID))
	defer s.locks.UnlockKey(string(object.UID)) //nolint:errcheck // It never fails.
	for ctx.Err() == nil {
		if outcome, err := s.try(ctx, object, o); !errors.Is(err, store.ErrTriggerMoved) {
			return outcome, err
		}
	}
	return Outcome{}, ErrOverloaded
}

// ErrOverloaded is returned for an occasion that waited too long for its turn. It has started nothing.
var ErrOverloaded = errors.New("the trigger has more deliveries than it can take now")

// try decides on one state of the trigger.
func (s *Starter) try(ctx context.Context, object *v1alpha1.AgentTrigger, o occasion) (Outcome, error) {
	state, err := s.store.Work.Trigger(object)
	if err != nil || o.handledIn(&state) {
		return Outcome{Repeat: true}, err
	}
	var live []*store.Run
	if object.Spec.Concurrency() != v1alpha1.ConcurrencyAllow {
		if live, err = s.store.Work.LiveRunsOf(object.UID); err != nil {
			return Outcome{}, err
		}
	}
	// This is read last, so that a repeat is never held up by its own run, and never replaces it.
	if o.digest != "" {
		if run, err := s.store.Work.FiredFor(object.UID, o.digest, s.Clock.Now()); err != nil || run != "" {
			return Outcome{Run: run, Repeat: true}, err
		}
	}

	run, err := s.start(ctx, object, o, state, live)
	if skip, ok := errors.AsType[*Skipped](err); ok {
		return Outcome{}, s.noteSkip(state, o, skip)
	} else if err != nil {
		return Outcome{}, err
	}
	telemetry.TriggerFired(object.Namespace, object.Name, "Started")
	return Outcome{Run: run.Name}, nil
}

// start stores the run, unless something stands against it. live holds the runs that the policy is about.
func (s *Starter) start(
	ctx context.Context, object *v1alpha1.AgentTrigger, o occasion, state store.Trigger, live []*store.Run,
) (*store.Run, error) {
	if o.refusal != nil {
		return nil, o.refusal
	}
	admission, err := s.admission(ctx, object, o)
	if err != nil {
		return nil, err
	}
	if len(live) > 0 && object.Spec.Concurrency() == v1alpha1.ConcurrencyForbid {
		skip := skipped(v1alpha1.ReasonEarlierRunOpen,
			"run %q has yet to end, and concurrencyPolicy is Forbid", live[0].Name)
		skip.RetryAfter = busyRetry
		return nil, skip
	}
	if err := s.checkObject(ctx, admission, o.data != ""); err != nil {
		return nil, err
	}
	if err := s.replace(live, admission.Object); err != nil {
		return nil, err
	}
	o.markIn(&state)
	admission.Firing = &store.Firing{Trigger: state, Digest: o.digest, Life: o.life}
	run, err := s.Intake.Admit(ctx, admission)
	return run, orThreadConflict(err)
}

// noteSkip saves why an occasion started no run, and returns that. A time of the schedule that only waits for an
// earlier run stays due, as a CronJob's does.
func (s *Starter) noteSkip(state store.Trigger, o occasion, skip *Skipped) error {
	next := state
	next.Skipped = store.Skip{Time: o.scheduled, Reason: skip.Reason, Message: skip.Message}
	if o.scheduled.IsZero() {
		next.Skipped.Time = s.Clock.Now().UTC().Truncate(time.Second)
	}
	if o.scheduled.IsZero() || skip.Reason != v1alpha1.ReasonEarlierRunOpen {
		o.markIn(&next)
	}
	if next == state && !o.scheduled.IsZero() {
		return skip
	}
	if next != state {
		if err := s.store.SaveTrigger(next); err != nil {
			return err
		}
	}
	telemetry.TriggerFired(state.Key.Namespace, state.Key.Name, skip.Reason)
	return skip
}
