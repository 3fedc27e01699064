package store

import (
	"bytes"
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

// uploadOwner is the SQL for the owner of an upload's parts.
const uploadOwner = `'upload:' || namespace || ':' || digest`

// AddUpload keeps a run's messages under their digest until the run is admitted.
func (s *Store) AddUpload(namespace, digest string, messages json.RawMessage) error {
	tx := &Tx{own: newWrites()}
	// The row holds the messages, which are a list, or else an object that refers to them.
	if kept := tx.Keep("upload:"+namespace+":"+digest, messages); kept.Payload != 0 {
		messages = jsonvalue.Encode(kept)
	}
	tx.own.add(addUpload, namespace, digest, s.options.Clock.Now().UnixMilli(), []byte(messages))
	return s.committer.commitWithin(tx.own, changeTimeout)
}

// Upload returns what AddUpload kept.
func (r *Reader) Upload(namespace, digest string) (messages payload.Value, err error) {
	stored, err := first(list(r, column[[]byte],
		`SELECT value FROM uploads WHERE namespace = $1 AND digest = $2`, namespace, digest))
	if !bytes.HasPrefix(stored, []byte("{")) {
		return payload.Of(stored), err
	}
	err = json.Unmarshal(stored, &messages)
	return messages, err
}

// ReleaseUpload undoes one AddUpload.
func (s *Store) ReleaseUpload(namespace, digest string) error {
	w := newWrites()
	for _, statement := range []*statement{releaseUpload, deleteUploadValues, deleteUpload} {
		w.add(statement, namespace, digest)
	}
	return s.committer.commitWithin(w, changeTimeout)
}

// sweepUploads removes the uploads from before a time in milliseconds.
func (s *Store) sweepUploads(before int64) error {
	const old = ` FROM uploads WHERE created_at < $1`
	if err := s.Work.exec(`DELETE FROM payload_parts WHERE owner IN (SELECT `+uploadOwner+old+`)`, before); err != nil {
		return err
	}
	return s.Work.exec(`DELETE`+old, before)
}
