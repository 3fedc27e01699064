package store

import (
	"encoding/json"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// JobAbandoned is the occasion of a delivery that stops its Call's job. It has no Callback.
const JobAbandoned Occasion = "JobAbandoned"

// AddJobStop puts the request to stop a job in the outbox. It belongs to no record and no conversation, so that it
// outlasts their erasure, and must therefore hold nothing of a thread.
func (tx *Tx) AddJobStop(delivery *Delivery) {
	tx.own.outbox = append(tx.own.outbox, delivery.ID)
	tx.own.add(addDelivery, delivery.ID, delivery.ID, delivery.ID, []byte(jsonvalue.Encode(delivery)))
}

// Job is work that a call has started in a service. A call has one for as long as that may be alive, and starts no
// other meanwhile. Copies of a call share it, so it is replaced and never changed.
type Job struct {
	// Address is the runner's own.
	Address     json.RawMessage `json:"address"`
	Description string          `json:"description"`
	// Tool holds the http or mcp of the Tool as it was, for when that is deleted or points elsewhere.
	Tool v1alpha1.ToolSpec `json:"tool"`
	// Attempt is the one that started it.
	Attempt int32 `json:"attempt"`

	// PollAt is the earliest time for the next poll. Most polls store nothing, so it may be long past.
	PollAt time.Time `json:"pollAt,omitzero"`
	// Progress is a digest of the latest output, and OutputBytes the size of all of it.
	Progress    string `json:"progress,omitempty"`
	OutputBytes int    `json:"outputBytes,omitempty"`
	// FailingSince is when polls began to fail, if the latest did.
	FailingSince time.Time `json:"failingSince,omitzero"`
	// Stopping says that the outbox holds a request to stop it.
	Stopping bool `json:"stopping,omitempty"`
}
