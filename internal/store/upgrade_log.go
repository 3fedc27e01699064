package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store/format1"
)

func (u *upgrade) values() error {
	ids, err := list(u.Reader, column[int64], `SELECT id FROM payloads`)
	for i := 0; i < len(ids) && err == nil; i++ {
		var owner string
		var value []byte
		scan := func(r row) error { return r.Scan(&owner, &value) }
		err = u.each(scan, `SELECT owner, value FROM payloads WHERE id = $1`, ids[i])
		err = errors.Join(err, u.addValue(ids[i], owner, value))
	}
	return err
}

func (u *upgrade) addValue(id int64, owner string, value []byte) error {
	// A value goes into streams as it is, where a line break would end a frame. In JSON a space does as well.
	for i, b := range value {
		if b == '\r' || b == '\n' {
			value[i] = ' '
		}
	}
	for number, part := range parts(value) {
		err := u.exec(`INSERT INTO payload_parts (id, part, owner, value) VALUES ($1, $2, $3, $4)`, id, number, owner, part)
		if err != nil {
			return err
		}
	}
	return nil
}

// olderRow is a row of the log, which holds Mastra's chunks, one a line.
type olderRow struct {
	id                                      int64
	stream, marker, task, namespace, thread string
	// body is nil if it is large.
	body []byte
}

// log turns each chunk into one event, which keeps its id.
func (u *upgrade) log() error {
	for after := int64(0); ; {
		rows, err := list(u.Reader, func(r row) (o olderRow, err error) {
			err = r.Scan(&o.id, &o.stream, &o.marker, &o.task, &o.namespace, &o.thread, &o.body)
			return o, err
		}, `SELECT id, stream, marker, task, namespace, thread_name, CASE WHEN length(body) <= $3 THEN body END
			FROM events WHERE id > $1 ORDER BY id LIMIT $2`, after, upgradePage, rowBytes)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, older := range rows {
			if err := u.logRow(older); err != nil {
				return fmt.Errorf("converting event %d: %w", older.id, err)
			}
		}
		after = rows[len(rows)-1].id
	}
}

func (u *upgrade) logRow(older olderRow) (err error) {
	conversation := u.conversations[older.stream]
	switch {
	case conversation != "":
	case older.thread != "":
		conversation = ConversationOf(ThreadID(older.namespace, older.thread))
	default:
		conversation = u.tasks[types.NamespacedName{Namespace: older.namespace, Name: older.task}]
	}
	if older.marker != "" {
		return u.put(upgradeEvents, older.id, conversation, "", older.body)
	}
	if older.body == nil {
		older.body, err = first(list(u.Reader, column[[]byte], `SELECT body FROM events WHERE id = $1`, older.id))
	}
	if err != nil {
		return err
	}

	// A row may be far larger than those of format 2. Its last piece takes its place, and the others get new rows.
	chunks := bytes.Split(older.body, []byte("\n"))
	var lines [][]byte
	attachment, size := "", 0
	for i, chunk := range chunks {
		id := older.id - int64(len(chunks)-1-i)
		line, err := u.event(chunk, id, &attachment)
		if err != nil {
			return err
		}
		if lines, size = append(lines, line), size+len(line); size < rowBytes && id < older.id {
			continue
		}
		if body := bytes.Join(lines, []byte("\n")); id == older.id {
			err = u.put(upgradeEvents, id, conversation, attachment, body)
		} else {
			err = u.exec(`INSERT INTO events (id, conversation, attachment, body, stream, marker, task, namespace, agent,
					run_id, thread_name, resource, created_at)
				SELECT $2, $3, $4, $5, stream, marker, task, namespace, agent, run_id, thread_name, resource, created_at
				FROM events WHERE id = $1`, older.id, id, conversation, attachment, body)
		}
		if err != nil {
			return err
		}
		lines, attachment, size = nil, "", 0
	}
	return nil
}

// event converts one chunk. It stores large values under attachment, which it sets if that is empty.
func (u *upgrade) event(chunk []byte, id int64, attachment *string) ([]byte, error) {
	converted, err := format1.Event(chunk)
	converted = converted.WithValues(func(value payload.Value) payload.Value {
		if value.Size() <= payload.InlineBytes {
			return value
		}
		*attachment = cmp.Or(*attachment, "event-"+strconv.FormatInt(id, 10))
		kept := payload.Value{Payload: newPayloadID(), Preview: payload.PreviewOf(value.JSON)}
		err = errors.Join(err, u.addValue(kept.Payload, *attachment, value.JSON))
		return kept
	})
	return jsonvalue.Encode(converted), err
}
