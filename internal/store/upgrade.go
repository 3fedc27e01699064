package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store/format1"
)

const (
	format2File      = "00002_conversations.sql"
	format2Separator = "-- After the data:"
	// upgradePage is how many rows are converted at a time. A row of the log or a value may be many megabytes.
	upgradePage = 200
)

// upgrade converts a database of format 1. Its SQL names the columns of format 2, whatever later formats do.
type upgrade struct {
	*Reader
	// version is the log's head, which is above every position.
	version int64
	// conversations holds the conversation of each run and call, by id.
	conversations map[string]string
	headers       map[string]*header
	slots         map[string]int64
}

func upgradeToFormat2(ctx context.Context, tx *sql.Tx) error {
	script, err := migrations.ReadFile("migrations/" + format2File)
	if err != nil {
		return err
	}
	before, after, _ := strings.Cut(string(script), format2Separator)
	if _, err := tx.ExecContext(ctx, before); err != nil {
		return err
	}
	u := &upgrade{
		Reader:        &Reader{querier: upgradeTx{ctx, tx}, background: ctx},
		conversations: map[string]string{}, headers: map[string]*header{}, slots: map[string]int64{},
	}
	bounds, err := u.Bounds()
	if err != nil {
		return err
	}
	u.version = max(bounds.Head, 1)
	for _, step := range []func() error{u.threads, u.records, u.summaries, u.values, u.log} {
		if err := step(); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, after); err != nil {
		return err
	}
	return createAsideTables(u.Reader)
}

// upgradeTx runs queries in the migration's transaction, with no time limit of their own.
type upgradeTx struct {
	ctx context.Context
	tx  *sql.Tx
}

func (u upgradeTx) query(_ context.Context, query string, args []any, visit func(row) error) error {
	rows, err := u.tx.QueryContext(u.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (u *upgrade) header(conversation, namespace string) *header {
	if u.headers[conversation] == nil {
		u.headers[conversation] = &header{namespace: namespace}
	}
	return u.headers[conversation]
}

func (u *upgrade) threads() error {
	return u.each(func(r row) error {
		var id, namespace string
		err := r.Scan(&id, &namespace)
		u.header(ConversationOf(id), namespace).thread = id
		return err
	}, `SELECT id, namespace FROM threads`)
}

// records converts runs and calls from the oldest on, since each takes its conversation from an older one.
func (u *upgrade) records() error {
	type stored struct {
		table, id string
	}
	all, err := list(u.Reader, func(r row) (s stored, err error) {
		err = r.Scan(&s.table, &s.id, new(int64))
		return s, err
	}, `SELECT 'runs', id, position FROM runs UNION ALL SELECT 'calls', id, position FROM calls ORDER BY 3`)
	runIDs := map[string]bool{}
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i].table == "runs" {
			err = u.run(all[i].id, runIDs)
		} else {
			err = u.call(all[i].id)
		}
	}
	return err
}

// conversationOf returns the conversation of a thread. relative is a record that is known to be in it.
func (u *upgrade) conversationOf(thread ThreadRef, relative string) string {
	if thread.Name != "" {
		return ConversationOf(thread.ID)
	}
	return cmp.Or(u.conversations[relative], u.conversations[thread.ID], thread.ID)
}

func (u *upgrade) run(id string, runIDs map[string]bool) error {
	run, err := u.Run(id)
	if err != nil {
		return err
	}
	run.Conversation, run.Version = u.conversationOf(run.Thread, run.Parent), u.version
	u.conversations[id] = run.Conversation
	h := u.header(run.Conversation, run.Namespace)
	h.open = h.open || run.Open()

	var rank int64
	if key := run.Namespace + "/" + escapeText(run.RunID); run.GoneAt.IsZero() {
		if run.SharesID, runIDs[key] = runIDs[key], true; run.SharesID {
			rank = run.Position
		}
	}
	stamp, due := stampOf(&run.Lifecycle, run.live())
	return u.exec(`UPDATE runs SET conversation = $2, resource = $3, version = $4, stamp = $5, id_rank = $6, due_at = $7,
		state = $8 WHERE id = $1`,
		id, run.Conversation, run.Thread.Resource, u.version, stamp, rank, due, []byte(jsonvalue.Encode(run)))
}

func (u *upgrade) call(id string) error {
	call := &Call{}
	var thread string
	if err := u.each(func(r row) error {
		var state []byte
		err := r.Scan(&thread, &state)
		return errors.Join(err, json.Unmarshal(state, call))
	}, `SELECT thread, state FROM calls WHERE id = $1`, id); err != nil {
		return err
	}
	call.Conversation = cmp.Or(u.conversationOf(call.Thread, call.Origin.Run), id)
	if thread == "" {
		// The deletion of a thread was noted in the columns alone.
		call.Inbox, call.Thread = 0, ThreadRef{Resource: call.Thread.Resource}
	}
	call.Version, call.LogStart = u.version, call.Position
	u.conversations[id] = call.Conversation
	h := u.header(call.Conversation, call.Namespace)
	h.open, h.hasCalls = h.open || call.Open(), h.hasCalls || call.Open()
	if call.HoldsSlot() {
		for _, name := range call.Slots().all() {
			u.slots[name]++
		}
	}
	stamp, due := stampOf(&call.Lifecycle, call.live())
	due.Valid = due.Valid && call.Thread.Name == ""
	return u.exec(`UPDATE calls SET conversation = $2, version = $3, stamp = $4, due_at = $5, state = $6 WHERE id = $1`,
		id, call.Conversation, u.version, stamp, due, []byte(jsonvalue.Encode(call)))
}

// summaries writes what follows from the records: conversations, slots, and where events and callbacks belong.
func (u *upgrade) summaries() error {
	for id, h := range u.headers {
		if err := u.exec(`INSERT INTO conversations (id, namespace, thread, version, reset, owner, open, has_calls)
			VALUES ($1, $2, $3, $4, 0, '', $5, $6)`, id, h.namespace, h.thread, u.version, h.open, h.hasCalls); err != nil {
			return err
		}
	}
	for name, used := range u.slots {
		if err := u.exec(`INSERT INTO slots (name, used, most) VALUES ($1, $2, $3)`, name, used, math.MaxInt32); err != nil {
			return err
		}
	}
	return u.exec(`UPDATE deliveries SET conversation = coalesce(
		(SELECT conversation FROM runs WHERE id = deliveries.owner),
		(SELECT conversation FROM calls WHERE id = deliveries.owner), '')`)
}

func (u *upgrade) values() error {
	ids, err := list(u.Reader, column[int64], `SELECT id FROM payloads`)
	for i := 0; i < len(ids) && err == nil; i++ {
		var owner string
		var value []byte
		err = u.each(func(r row) error { return r.Scan(&owner, &value) }, `SELECT owner, value FROM payloads WHERE id = $1`, ids[i])
		err = errors.Join(err, u.addValue(ids[i], owner, value))
	}
	return err
}

func (u *upgrade) addValue(id int64, owner string, value []byte) error {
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
		conversation, err = first(list(u.Reader, column[string], `SELECT coalesce(max(conversation), '') FROM calls
			WHERE namespace = $1 AND name = $2`, older.namespace, older.task))
	}
	if older.marker != "" {
		return errors.Join(err, u.exec(`UPDATE events SET conversation = $2 WHERE id = $1`, older.id, conversation))
	}
	if older.body == nil && err == nil {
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
		query := `UPDATE events SET conversation = $3, attachment = $4, body = $5 WHERE id = $1 AND id = $2`
		if id < older.id {
			query = `INSERT INTO events (id, conversation, attachment, body, stream, marker, task, namespace, agent, run_id,
					thread_name, resource, created_at)
				SELECT $2, $3, $4, $5, stream, marker, task, namespace, agent, run_id, thread_name, resource, created_at
				FROM events WHERE id = $1`
		}
		if err := u.exec(query, older.id, id, conversation, attachment, bytes.Join(lines, []byte("\n"))); err != nil {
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
