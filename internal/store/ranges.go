package store

import (
	"errors"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/payload"
)

// readRange returns the bytes of a stored value between two offsets. It reads only the parts that hold them.
func (r *Reader) readRange(value payload.Value, from, to int) ([]byte, error) {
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

// ReadResult puts a result into a part. Of a stored one over a limit it reads only the ends, as an excerpt.
func (r *Reader) ReadResult(part *chat.Part, result Result, limit int) error {
	if size := result.Value.Size(); size > limit && result.Payload != 0 {
		head, headErr := r.readRange(result.Value, 0, limit/2)
		tail, tailErr := r.readRange(result.Value, size-limit/2, size)
		if err := errors.Join(headErr, tailErr); err != nil {
			return err
		}
		part.Excerpt, result.Value = new(chat.ExcerptOfJSON(head, tail, size)), payload.Value{}
	}
	return result.putInto(part, r.Load)
}
