package store

import (
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// Occasion is what a callback tells of.
type Occasion string

// The occasions.
const (
	TaskCompleted Occasion = "TaskCompleted"
	TaskFailed    Occasion = "TaskFailed"
	TaskSuspended Occasion = "TaskSuspended"
	TaskCancelled Occasion = "TaskCancelled"
	TurnFinished  Occasion = "TurnFinished"
	RunFinished   Occasion = "RunFinished"
)

// Delivery is a callback that has yet to be made.
type Delivery struct {
	ID string `json:"id"`
	// Owner is the id of the run or call that it tells of.
	Owner     string            `json:"owner"`
	Namespace string            `json:"namespace"`
	Callback  v1alpha1.Callback `json:"callback"`
	// FromManager says that a flag, and not a manifest, named the callback.
	FromManager bool      `json:"fromManager,omitempty"`
	CreatedAt   time.Time `json:"createdAt"`

	// Run or Call is the record as it was on the Occasion. The delivery owns its large values.
	Occasion Occasion `json:"occasion,omitempty"`
	Run      *Run     `json:"run,omitempty"`
	Call     *Call    `json:"call,omitempty"`
	// Body takes their place in a delivery from format 1, which is stored as it is to be sent.
	Body payload.Value `json:"body,omitzero"`
}

// AddDelivery puts a callback in the outbox.
func (tx *Tx) AddDelivery(delivery *Delivery) {
	tx.own.outbox = append(tx.own.outbox, delivery.ID)
	tx.own.add(addDelivery, delivery.ID, delivery.Owner, tx.Conversation(), []byte(jsonvalue.Encode(delivery)))
}

// DeleteDelivery takes a callback, and the values that it owns, out of the outbox.
func (s *Store) DeleteDelivery(id string) error {
	w := newWrites()
	w.add(deleteDelivery, id)
	w.add(deleteValues, id)
	return s.committer.commit(w).err
}

// Delivery returns a callback by id.
func (r *Reader) Delivery(id string) (*Delivery, error) {
	return first(list(r, scanJSON[*Delivery], `SELECT state FROM deliveries WHERE id = $1`, id))
}

// DeliveryIDs returns the ids of all callbacks in the outbox.
func (r *Reader) DeliveryIDs() ([]string, error) {
	return list(r, column[string], `SELECT id FROM deliveries`)
}

// HasDeliveries reports whether a run or call has callbacks in the outbox.
func (r *Reader) HasDeliveries(owner string) (bool, error) {
	return first(list(r, column[bool], `SELECT EXISTS (SELECT 1 FROM deliveries WHERE owner = $1)`, owner))
}
