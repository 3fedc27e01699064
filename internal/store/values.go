package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// partBytes is the size of the parts in which a large value is stored. The last part is shorter, if need be empty.
const partBytes = 128 << 10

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
	tx.own.add(copyPart, value.Payload, owner, pending.source)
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
	return tx.conversation.store.Work.Load(value)
}

// Load returns the whole of a Value.
func (r *Reader) Load(value payload.Value) (json.RawMessage, error) {
	if value.Payload == 0 {
		return value.JSON, nil
	}
	whole := make([]byte, 0, value.Size())
	err := r.each(func(r row) error {
		part, err := column[[]byte](r)
		whole = append(whole, part...)
		return err
	}, `SELECT value FROM payload_parts WHERE id = $1 ORDER BY part`, value.Payload)
	if err == nil && len(whole) == 0 {
		return nil, ErrNotFound
	}
	return whole, err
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

// AddUpload keeps a run's messages under their digest until the run is admitted.
func (s *Store) AddUpload(namespace, digest string, messages json.RawMessage) error {
	return s.Work.exec(`INSERT INTO uploads (namespace, digest, waiting, created_at, value) VALUES ($1, $2, 1, $3, $4)
		ON CONFLICT (namespace, digest) DO UPDATE SET waiting = uploads.waiting + 1, created_at = excluded.created_at`,
		namespace, digest, s.options.Clock.Now().UnixMilli(), []byte(messages))
}

// Upload returns what AddUpload kept.
func (r *Reader) Upload(namespace, digest string) (json.RawMessage, error) {
	return first(list(r, column[[]byte], `SELECT value FROM uploads WHERE namespace = $1 AND digest = $2`, namespace, digest))
}

// ReleaseUpload undoes one AddUpload.
func (s *Store) ReleaseUpload(namespace, digest string) error {
	const upload = ` WHERE namespace = $1 AND digest = $2`
	if err := s.Work.exec(`UPDATE uploads SET waiting = waiting - 1`+upload, namespace, digest); err != nil {
		return err
	}
	return s.Work.exec(`DELETE FROM uploads`+upload+` AND waiting <= 0`, namespace, digest)
}
