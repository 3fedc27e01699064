package store

import "github.com/offstage-dev/offstage/internal/payload"

// Range returns the bytes of a value from one offset up to another. It reads only the parts that hold them.
func (r *Reader) Range(value payload.Value, from, to int) ([]byte, error) {
	if value.Payload == 0 {
		return value.JSON[from:to], nil
	}
	skipped := from / partBytes * partBytes
	var read []byte
	err := r.each(func(r row) error {
		part, err := column[[]byte](r)
		read = append(read, part...)
		return err
	}, `SELECT value FROM payload_parts WHERE id = $1 AND part BETWEEN $2 AND $3 ORDER BY part`,
		value.Payload, from/partBytes, (to-1)/partBytes)
	switch {
	case err != nil:
		return nil, err
	case skipped+len(read) < to:
		return nil, ErrNotFound
	}
	return read[from-skipped : to-skipped], nil
}

// Range is that of a Reader, for a value that may not be stored yet.
func (tx *Tx) Range(value payload.Value, from, to int) ([]byte, error) {
	if pending, isPending := tx.pending(value.Payload); pending.data != nil {
		return pending.data[from:to], nil
	} else if isPending {
		value.Payload = pending.source
	}
	return tx.conversation.store.Work.Range(value, from, to)
}
