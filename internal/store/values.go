package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// partBytes is the size of the parts in which a large value is stored. The last part is shorter, if need be empty.
const partBytes = 128 << 10

// loadCost is how many times its size a value takes when a change reads, decodes and writes it.
const loadCost = 3

// pendingPayload is a large value that is not in the database yet: its bytes, or else the id of a stored one that
// it is a copy of.
type pendingPayload struct {
	data   json.RawMessage
	source int64
}

func (w *writes) addPayload(id int64, pending pendingPayload) {
	if w.payloads == nil {
		w.payloads = map[int64]pendingPayload{}
	}
	w.payloads[id] = pending
}

// parts visits the parts of a value with their numbers.
func parts(value []byte) func(yield func(int64, []byte) bool) {
	return func(yield func(int64, []byte) bool) {
		for start := 0; start <= len(value); start += partBytes {
			if !yield(int64(start/partBytes), value[start:min(start+partBytes, len(value))]) {
				return
			}
		}
	}
}

func newPayloadID() int64 { return rand.Int64N(1<<62) + 1<<62 }

// Keep makes a Value that lasts as long as the run, call or delivery with the id owner.
func (tx *Tx) Keep(owner string, value json.RawMessage) payload.Value {
	if len(value) <= payload.InlineBytes {
		return payload.Of(value)
	}
	if bytes.ContainsAny(value, "\r\n") {
		// It goes into streams as it is, where a line break would end a frame.
		value = jsonvalue.Encode(value)
	}
	kept := payload.Value{Payload: newPayloadID(), Preview: payload.PreviewOf(value)}
	tx.own.addPayload(kept.Payload, pendingPayload{data: value})
	for number, part := range parts(value) {
		tx.own.add(addPart, kept.Payload, number, owner, part)
	}
	return kept
}

// Copy gives a value a second owner, which may outlive the first. The database copies a stored one by itself.
func (tx *Tx) Copy(owner string, value payload.Value) payload.Value {
	if value.Payload == 0 {
		return tx.Keep(owner, value.JSON)
	}
	pending, isPending := tx.pending(value.Payload)
	if !isPending || pending.source == 0 {
		pending.source = value.Payload
	}
	value.Payload = newPayloadID()
	tx.own.addPayload(value.Payload, pending)
	// SQLite gathers all that one statement copies in memory.
	low := int64(0)
	for ; low+partsAtOnce <= int64(value.Size()/partBytes); low += partsAtOnce {
		tx.own.add(copyPart, value.Payload, owner, pending.source, low, low+partsAtOnce)
	}
	tx.own.add(copyPart, value.Payload, owner, pending.source, low, int64(math.MaxInt64))
	return value
}

func (tx *Tx) pending(id int64) (pendingPayload, bool) {
	if pending, found := tx.own.payloads[id]; found {
		return pending, true
	}
	pending, found := tx.earlier.payloads[id]
	return pending, found
}

// Load returns the whole of a Value.
func (tx *Tx) Load(value payload.Value) (json.RawMessage, error) {
	if pending, isPending := tx.pending(value.Payload); pending.data != nil {
		return pending.data, nil
	} else if isPending {
		value.Payload = pending.source
	}
	if err := tx.conversation.claimLoad(value); err != nil {
		return nil, err
	}
	return tx.conversation.store.Work.Load(value)
}

// claimLoad waits for the memory to read a value, and to write what is made of it.
func (c *conversation) claimLoad(value payload.Value) error {
	if value.Payload == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.store.background, queryTimeout)
	defer cancel()
	c.hasLoads = true
	if c.loads.Resize(ctx, c.loads.Size()+loadCost*value.Size()) != nil {
		return fmt.Errorf("%w: earlier changes of large values have yet to commit", ErrFailed)
	}
	return nil
}

func (c *conversation) releaseLoads() {
	if c.hasLoads {
		c.loads.Release()
		c.hasLoads = false
	}
}

// Load returns the whole of a Value.
func (r *Reader) Load(value payload.Value) (json.RawMessage, error) {
	if value.Payload == 0 {
		return value.JSON, nil
	}
	whole := make([]byte, 0, value.Size())
	err := r.each(func(r row) error {
		return r.Scan((*appender)(&whole))
	}, `SELECT value FROM payload_parts WHERE id = $1 ORDER BY part`, value.Payload)
	if err == nil && len(whole) == 0 {
		return nil, ErrNotFound
	}
	return whole, err
}

// appender scans bytes onto its end, which spares a copy of each part.
type appender []byte

func (a *appender) Scan(column any) error {
	part, _ := column.([]byte)
	*a = append(*a, part...)
	return nil
}

// Stream passes a large value to write, one part at a time. It holds no connection while write runs.
func (r *Reader) Stream(value payload.Value, write func([]byte) error) error {
	for number := 0; ; number++ {
		part, err := first(list(r, column[[]byte],
			`SELECT value FROM payload_parts WHERE id = $1 AND part = $2`, value.Payload, number))
		if err != nil {
			return err
		}
		if err := write(part); err != nil || len(part) < partBytes {
			return err
		}
	}
}

// Digest returns the name by which a run's object refers to its messages.
func Digest(messages json.RawMessage) string {
	sum := sha256.Sum256(messages)
	return hex.EncodeToString(sum[:])
}
