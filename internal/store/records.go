package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// lingerTime lets open streams read the last events of a record whose object was deleted.
const lingerTime = 5 * time.Second

// ObjectState says whether a record that may go without an object has one.
type ObjectState string

// The states. A record that gets its object from the start has none of them.
const (
	// ObjectDelayed has no object, and gets one if it is still open at ObjectAt.
	ObjectDelayed ObjectState = "Delayed"
	// ObjectLate has its object, or is about to get it.
	ObjectLate ObjectState = "Late"
	// ObjectRefused goes on without, because the API server would not take it.
	ObjectRefused ObjectState = "Refused"
)

// Lifecycle is what runs and calls have in common.
type Lifecycle struct {
	ID           string `json:"id"`
	Conversation string `json:"conversation"`
	// Version is that of the conversation when the record was last written.
	Version int64 `json:"-"`
	// Position orders records by age.
	Position  int64  `json:"position"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// LogStart is an id before the record's first event, and after those of any earlier record with its name.
	LogStart int64 `json:"logStart,omitempty"`

	// UID is that of the object, once it exists.
	UID      types.UID   `json:"uid,omitempty"`
	Object   ObjectState `json:"object,omitempty"`
	ObjectAt time.Time   `json:"objectAt,omitzero"`
	// KeepUntil is when a finished record with no object expires.
	KeepUntil time.Time `json:"keepUntil,omitzero"`

	Phase   v1alpha1.Phase `json:"phase"`
	Reason  string         `json:"reason"`
	Message string         `json:"message,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	// PhaseAt is when the phase was entered.
	PhaseAt    time.Time `json:"phaseAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// GoneAt is when the object was found deleted, or a task ended that never had one. From then on another
	// record may have the name.
	GoneAt time.Time `json:"goneAt,omitzero"`
	// Adopted says that the final phase was read from the object, whose status knows more than this record.
	Adopted bool `json:"adopted,omitempty"`
	// Erased says that the record has lost its text, and is shown to nobody.
	Erased bool `json:"erased,omitempty"`
}

// Ref returns the name by which a change finds the record.
func (l *Lifecycle) Ref() Ref { return Ref{Conversation: l.Conversation, ID: l.ID} }

// Key returns the name of the record's object.
func (l *Lifecycle) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: l.Namespace, Name: l.Name}
}

// Open reports whether the record has yet to reach a final phase.
func (l *Lifecycle) Open() bool { return !l.Phase.Final() }

// Objectless reports whether the record has no object, and none is on its way.
func (l *Lifecycle) Objectless() bool { return l.Object == ObjectDelayed || l.Object == ObjectRefused }

func (l *Lifecycle) lifecycle() *Lifecycle { return l }

// dueAt returns when a record that is not live may be deleted, or zero while its object keeps it.
func (l *Lifecycle) dueAt() time.Time {
	switch {
	case l.Objectless() && l.KeepUntil.After(l.FinishedAt.Add(lingerTime)):
		return l.KeepUntil
	case l.Objectless():
		return l.FinishedAt.Add(lingerTime)
	case !l.GoneAt.IsZero():
		return l.GoneAt.Add(lingerTime)
	default:
		return time.Time{}
	}
}

// record is a *Run or a *Call.
type record[T any] interface {
	*T
	lifecycle() *Lifecycle
	// live reports whether a change may need the record without asking for it by name, so that it is held in memory.
	live() bool
	// clone returns a copy that shares nothing which a change may alter in place.
	clone() *T
}

func byPosition[T any, R record[T]](a, b R) int {
	return cmp.Compare(a.lifecycle().Position, b.lifecycle().Position)
}

// stampOf returns a record's stamp, and when it is due to be deleted. See liveStamp.
func stampOf(l *Lifecycle, live bool) (stamp int64, due sql.NullInt64) {
	if live {
		return liveStamp, due
	}
	return l.Version, millis(l.dueAt())
}

// visible visits the records of some layers. An entry hides those with its id in later layers, and nil stands for
// a record that was deleted.
func visible[T any](layers ...map[string]*T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for depth, layer := range layers {
			for id, item := range layer {
				if item != nil && !hidden(id, layers[:depth]) && !yield(item) {
					return
				}
			}
		}
	}
}

func hidden[T any](id string, above []map[string]*T) bool {
	for _, layer := range above {
		if _, found := layer[id]; found {
			return true
		}
	}
	return false
}

func anyOf[T any](matches func(*T) bool, layers ...map[string]*T) bool {
	for item := range visible(layers...) {
		if matches(item) {
			return true
		}
	}
	return false
}

// collect returns the visible records that match, oldest first.
func collect[T any, R record[T]](matches func(R) bool, layers ...map[string]*T) (found []R) {
	for item := range visible(layers...) {
		if matches(item) {
			found = append(found, item)
		}
	}
	slices.SortFunc(found, byPosition)
	return found
}

// recordColumns are what scanRecord reads.
const recordColumns = "version, state"

func scanRecord[T any, R record[T]](r row) (R, error) {
	item := R(new(T))
	var data []byte
	if err := r.Scan(&item.lifecycle().Version, &data); err != nil {
		return nil, err
	}
	return item, json.Unmarshal(data, item)
}
