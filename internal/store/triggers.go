package store

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// ErrTriggerMoved is returned by a change that was decided on a trigger's state which has since been replaced.
var ErrTriggerMoved = errors.New("the trigger has done something else in the meantime")

// Trigger is what an AgentTrigger last did. Like a Firing it holds no text of users, so erasure leaves it.
type Trigger struct {
	UID types.UID            `json:"uid"`
	Key types.NamespacedName `json:"key"`
	// Serial counts the times that it was saved.
	Serial int64 `json:"serial"`

	LastRun  string    `json:"lastRun,omitempty"`
	LastTime time.Time `json:"lastTime,omitzero"`
	// Scheduled is the latest time of the schedule, and RunNow the latest value of the annotation, that is dealt with.
	Scheduled time.Time `json:"scheduled,omitzero"`
	RunNow    string    `json:"runNow,omitempty"`
	Skipped   Skip      `json:"skipped,omitzero"`
}

// Skip says why a trigger started no run.
type Skip struct {
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// TriggerRef is what a run keeps of the trigger that started it, for its object.
type TriggerRef struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// TTL is the spec's ttlAfterFinished.
	TTL v1alpha1.Duration `json:"ttl,omitempty"`
}

// Firing is a trigger's start of one run.
type Firing struct {
	// Trigger is the state that follows it, with the Serial on which it was decided.
	Trigger Trigger
	// Digest stands for the delivery for as long as Life. It is empty for a run that no delivery started.
	Digest string
	Life   time.Duration
}

// defineSaveTrigger gives a statement that the table refuses unless a serial follows the stored one.
func defineSaveTrigger() *statement {
	return define("id text, serial bigint, state bytea", `INSERT INTO triggers ({columns})
		SELECT * FROM {rows} WHERE TRUE ON CONFLICT (id) DO UPDATE SET state = excluded.state,
		serial = CASE WHEN excluded.serial = triggers.serial + 1 THEN excluded.serial END`)
}

func (w *writes) addTrigger(trigger Trigger) {
	trigger.Serial++
	w.add(saveTrigger, string(trigger.UID), trigger.Serial, []byte(jsonvalue.Encode(trigger)))
}

// AddFiring records that a trigger started a run. The change may fail with ErrTriggerMoved.
func (tx *Tx) AddFiring(firing Firing, run *Run) {
	firing.Trigger.LastRun, firing.Trigger.LastTime = run.Name, tx.Now
	tx.own.addTrigger(firing.Trigger)
	tx.own.add(addFiring, run.ID, run.Name, string(firing.Trigger.UID), firing.Digest,
		tx.Now.Add(firing.Life).UnixMilli())
}

// SaveTrigger replaces the state that has the same Serial, or fails with ErrTriggerMoved.
func (s *Store) SaveTrigger(trigger Trigger) error {
	w := newWrites()
	w.addTrigger(trigger)
	err := s.committer.commitWithin(w, changeTimeout)
	if errors.Is(err, errConflict) {
		return ErrTriggerMoved
	}
	return err
}

// DeleteTrigger forgets a trigger whose object is gone. Its firings expire by themselves.
func (s *Store) DeleteTrigger(uid types.UID) error {
	return s.Work.exec(`DELETE FROM triggers WHERE id = $1`, string(uid))
}

// Trigger returns the state of an object, which is blank until it has done something.
func (r *Reader) Trigger(object *v1alpha1.AgentTrigger) (Trigger, error) {
	trigger, err := first(list(r, scanJSON[Trigger], `SELECT state FROM triggers WHERE id = $1`, string(object.UID)))
	if errors.Is(err, ErrNotFound) {
		return Trigger{UID: object.UID, Key: types.NamespacedName{Namespace: object.Namespace, Name: object.Name}}, nil
	}
	return trigger, err
}

// Triggers returns the state of every trigger that has done something.
func (r *Reader) Triggers() ([]Trigger, error) {
	return list(r, scanJSON[Trigger], `SELECT state FROM triggers`)
}

// FiredFor returns the name of the run that a trigger started for a digest, or nothing once that has expired.
func (r *Reader) FiredFor(trigger types.UID, digest string, now time.Time) (string, error) {
	name, err := first(list(r, column[string], `SELECT run_name FROM firings
		WHERE triggered_by = $1 AND digest = $2 AND expires_at > $3`, string(trigger), digest, now.UnixMilli()))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return name, err
}

// LiveRunsOf returns a trigger's runs that are open or have open tasks, oldest first.
func (r *Reader) LiveRunsOf(trigger types.UID) ([]*Run, error) {
	return r.runsWhere(`id IN (SELECT run FROM firings WHERE triggered_by = $1) AND stamp = $2 ORDER BY position`,
		string(trigger), int64(liveStamp))
}

// sweepFirings removes the firings that have expired, but for those whose runs are live.
func (s *Store) sweepFirings(now time.Time) error {
	return s.Work.exec(`DELETE FROM firings WHERE expires_at <= $1
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = firings.run AND stamp = $2)`,
		now.UnixMilli(), int64(liveStamp))
}
