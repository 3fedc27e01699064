package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	format2File      = "00002_conversations.sql"
	format2Separator = "-- After the data:"
	// upgradePage is how many rows are read or written in one round trip.
	upgradePage = 500
)

var (
	upgradeRun = newStatement(
		"id text, conversation text, resource text, version bigint, stamp bigint, id_rank bigint, due_at bigint, state bytea",
		`UPDATE runs SET conversation = r.conversation, resource = r.resource, version = r.version, stamp = r.stamp,
			id_rank = r.id_rank, due_at = r.due_at, state = r.state FROM {rows} WHERE runs.id = r.id AND runs.id {is id}`)
	upgradeCall = newStatement("id text, conversation text, version bigint, stamp bigint, due_at bigint, state bytea",
		`UPDATE calls SET conversation = r.conversation, version = r.version, stamp = r.stamp, due_at = r.due_at,
			state = r.state FROM {rows} WHERE calls.id = r.id AND calls.id {is id}`)
	upgradeEvents = newStatement("id bigint, conversation text, attachment text, body bytea",
		`UPDATE events SET conversation = r.conversation, attachment = r.attachment, body = r.body
			FROM {rows} WHERE events.id = r.id AND events.id {is id}`)
	upgradeConversation = newStatement(
		"id text, namespace text, thread text, version bigint, open boolean, has_calls boolean",
		`INSERT INTO conversations ({columns}, reset, owner) SELECT *, 0, '' FROM {rows}`)
)

// upgrade converts a database of format 1. Its SQL names the columns of format 2, whatever later formats do.
type upgrade struct {
	*Reader
	postgres bool
	// pending holds the rows that have yet to be written.
	pending map[*statement][][]any
	// version is the log's head, which is above every position.
	version int64
	// conversations holds the conversation of each run and call, by id.
	conversations map[string]string
	// tasks holds that of each task, by its namespace and name.
	tasks   map[types.NamespacedName]string
	headers map[string]*header
	slots   map[string]int64
}

func upgradeToFormat2(ctx context.Context, tx *sql.Tx, postgres bool) error {
	script, err := migrations.ReadFile("migrations/" + format2File)
	if err != nil {
		return err
	}
	before, after, _ := strings.Cut(string(script), format2Separator)
	if _, err := tx.ExecContext(ctx, before); err != nil {
		return err
	}
	u := &upgrade{
		Reader: &Reader{querier: upgradeTx{ctx, tx}, background: ctx}, postgres: postgres,
		pending: map[*statement][][]any{}, tasks: map[types.NamespacedName]string{},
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
		for s := range u.pending {
			if err := u.flush(s); err != nil {
				return err
			}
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

// put writes a row, with others once there is a page of them.
func (u *upgrade) put(s *statement, args ...any) error {
	if !u.postgres {
		return u.exec(s.sqlite, args...)
	}
	if u.pending[s] = append(u.pending[s], escape(args)); len(u.pending[s]) < upgradePage {
		return nil
	}
	return u.flush(s)
}

func (u *upgrade) flush(s *statement) error {
	defer delete(u.pending, s)
	return u.exec(s.postgres, arrays(u.pending[s], s.columns)...)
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
	ids, err := list(u.Reader, column[string], `SELECT id FROM (
		SELECT id, position FROM runs UNION ALL SELECT id, position FROM calls
	) AS records ORDER BY position`)
	if err != nil {
		return err
	}
	type stored struct {
		isRun  bool
		thread string
		state  []byte
	}
	runIDs := map[string]bool{}
	for page := range slices.Chunk(ids, upgradePage) {
		var c conditions
		c.oneOf("id", page)
		records, err := list(u.Reader, func(r row) (s stored, err error) {
			err = r.Scan(&s.isRun, &s.thread, &s.state, new(int64))
			return s, err
		}, `SELECT TRUE, thread, state, position FROM runs`+c.where()+`
			UNION ALL SELECT FALSE, thread, state, position FROM calls`+c.where()+` ORDER BY position`, c.args...)
		for i := 0; i < len(records) && err == nil; i++ {
			if record := records[i]; record.isRun {
				err = u.run(record.state, runIDs)
			} else {
				err = u.call(record.state, record.thread)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// conversationOf returns the conversation of a thread. relative is a record that is known to be in it.
func (u *upgrade) conversationOf(thread ThreadRef, relative string) string {
	if thread.Name != "" {
		return ConversationOf(thread.ID)
	}
	return cmp.Or(u.conversations[relative], u.conversations[thread.ID], thread.ID)
}

func (u *upgrade) run(state []byte, runIDs map[string]bool) error {
	run := &Run{}
	if err := json.Unmarshal(state, run); err != nil {
		return err
	}
	id := run.ID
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
	return u.put(upgradeRun,
		id, run.Conversation, run.Thread.Resource, u.version, stamp, rank, due, []byte(jsonvalue.Encode(run)))
}

func (u *upgrade) call(state []byte, thread string) error {
	call := &Call{}
	if err := json.Unmarshal(state, call); err != nil {
		return err
	}
	id := call.ID
	call.Conversation = cmp.Or(u.conversationOf(call.Thread, call.Origin.Run), id)
	if thread == "" {
		// The deletion of a thread was noted in the columns alone.
		call.Inbox, call.Thread = 0, ThreadRef{Resource: call.Thread.Resource}
	}
	call.Version, call.LogStart = u.version, call.Position
	u.conversations[id], u.tasks[call.Key()] = call.Conversation, call.Conversation
	h := u.header(call.Conversation, call.Namespace)
	h.open, h.hasCalls = h.open || call.Open(), h.hasCalls || call.Open()
	if call.HoldsSlot() {
		for _, name := range call.Slots().all() {
			u.slots[name]++
		}
	}
	stamp, due := stampOf(&call.Lifecycle, call.live())
	due.Valid = due.Valid && call.Thread.Name == ""
	return u.put(upgradeCall,
		id, call.Conversation, u.version, stamp, due, []byte(jsonvalue.Encode(call)))
}

// summaries writes what follows from the records: conversations, slots, and where events and callbacks belong.
func (u *upgrade) summaries() error {
	for id, h := range u.headers {
		if err := u.put(upgradeConversation, id, h.namespace, h.thread, u.version, h.open, h.hasCalls); err != nil {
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
