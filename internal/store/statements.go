package store

import (
	"fmt"
	"strings"
)

// statement writes any number of rows. Its SQL reads them from {rows}, a table with the alias r. PostgreSQL gets
// all rows of a commit at once, as an array for each column, and SQLite gets them one by one.
//
// A statement that looks rows up must test their key with {is COLUMN}, or {is one of} SUBQUERY {end}. PostgreSQL may
// plan a join alone as a scan of the whole table while that is small, and keep the plan as it grows.
type statement struct {
	// order is the statement's place in a commit.
	order   int
	columns int
	// names lists the columns.
	names            string
	postgres, sqlite string
	// upserts says that a row replaces the one with its id, which is its first column.
	upserts bool
}

// statements holds all statements in the order in which a commit runs them.
var statements []*statement

// define adds a statement to those of a commit.
func define(columns, sql string) *statement {
	s := newStatement(columns, sql)
	s.order, statements = len(statements), append(statements, s)
	return s
}

// newStatement takes a name and a type for each column, such as "id text, position bigint".
func newStatement(columns, sql string) *statement {
	var names, arrays, values []string
	postgres := []string{"{is one of}", "= ANY(ARRAY(", "{end}", "))"}
	sqlite := []string{"{is one of}", "IN (", "{end}", ")"}
	for i, column := range strings.Split(columns, ",") {
		name, kind, _ := strings.Cut(strings.TrimSpace(column), " ")
		parameter := fmt.Sprintf("$%d", i+1)
		array := parameter + "::" + kind + "[]"
		names, arrays, values = append(names, name), append(arrays, array), append(values, parameter+" AS "+name)
		postgres = append(postgres, "{is "+name+"}", "= ANY("+array+")")
		sqlite = append(sqlite, "{is "+name+"}", "= "+parameter)
	}
	list := strings.Join(names, ", ")
	render := func(rows string, tests []string) string {
		return strings.NewReplacer(append(tests, "{rows}", rows, "{columns}", list)...).Replace(sql)
	}
	return &statement{
		columns: len(names), names: list,
		postgres: render("unnest("+strings.Join(arrays, ", ")+") AS r ("+list+")", postgres),
		sqlite:   render("(SELECT "+strings.Join(values, ", ")+") AS r", sqlite),
	}
}

// insert defines a statement that adds rows to a table, and changes the columns updated of a row with a known id.
func insert(table, columns string, updated ...string) *statement {
	// Without the WHERE, SQLite would read ON CONFLICT as part of a join.
	sql := "INSERT INTO " + table + " ({columns}) SELECT * FROM {rows} WHERE TRUE"
	for i, column := range updated {
		updated[i] = column + " = excluded." + column
	}
	if len(updated) > 0 {
		sql += " ON CONFLICT (id) DO UPDATE SET " + strings.Join(updated, ", ")
	}
	s := define(columns, sql)
	s.upserts = len(updated) > 0
	return s
}

// insertOnce defines a statement that adds those rows to a table which it does not have yet.
func insertOnce(table, columns string) *statement {
	return define(columns, "INSERT INTO "+table+" ({columns}) SELECT * FROM {rows} WHERE TRUE ON CONFLICT DO NOTHING")
}

// remove defines a statement that deletes the rows of a table which have a key in a column, and meet a condition.
func remove(table, column, condition string) *statement {
	return define("key text", "DELETE FROM "+table+" WHERE "+column+" {is key} AND "+condition)
}

// The statements, in the order in which they run: what a commit adds, and then what it removes.
var (
	saveThread = insert("threads",
		`id text, namespace text, name text, resource text, agent text, title text, metadata bytea,
		created_at bigint, updated_at bigint`,
		"resource", "title", "metadata", "updated_at")
	touchThread = define("id text, at bigint",
		`UPDATE threads SET updated_at = r.at FROM {rows} WHERE threads.id = r.id AND threads.id {is id}`)
	addMessage = insert("messages",
		"position bigint, thread text, run text, created_at bigint, body bytea, client_id text")

	saveBookmark = insert("bookmarks",
		"id text, thread text, start bigint, first_pinned bigint, last_pinned bigint, state bytea",
		"start", "first_pinned", "last_pinned", "state")
	saveSession = insert("sessions", "id text, thread text, conversation text, replica text, name text, ends_at bigint",
		"replica", "name", "ends_at")

	addPart  = insert("payload_parts", "id bigint, part bigint, owner text, value bytea")
	copyPart = define("id bigint, owner text, source bigint, low bigint, high bigint", `
		INSERT INTO payload_parts (id, part, owner, value) SELECT r.id, p.part, r.owner, p.value
		FROM {rows} JOIN payload_parts AS p ON p.id = r.source AND p.part >= r.low AND p.part < r.high
		WHERE p.id {is source}`)

	addPiece   = insertOnce("payload_parts", "id bigint, part bigint, owner text, value bytea")
	addRequest = insertOnce("requests", "id text, run text, position bigint, step bigint, state bytea")

	moveMessages = define("source text, target text",
		`UPDATE messages SET run = r.target FROM {rows} WHERE messages.run = r.source AND messages.run {is source}`)
	moveCalls = define("source text, target text",
		`UPDATE calls SET run = r.target FROM {rows} WHERE calls.run = r.source AND calls.run {is source}`)
	saveOutput = define("id bigint, owner text, value bytea", `INSERT INTO payload_parts (id, part, owner, value)
		SELECT r.id, 0, r.owner, r.value FROM {rows} WHERE TRUE ON CONFLICT (id, part) DO UPDATE SET value = excluded.value`)

	saveRun = insert("runs",
		`id text, position bigint, namespace text, name text, run_id text, id_rank bigint, thread text, resource text,
		agent text, conversation text, version bigint, stamp bigint, phase text, created_at bigint, gone_at bigint,
		due_at bigint, state bytea`,
		"thread", "resource", "version", "stamp", "phase", "gone_at", "due_at", "state")
	saveCall = insert("calls",
		`id text, position bigint, namespace text, name text, run text, agent text, run_id text, thread_name text,
		resource text, tool_name text, tool_call_id text, created_at bigint, conversation text, version bigint,
		stamp bigint, mode text, status text, open boolean, started_at bigint, suspended_at bigint,
		completed_at bigint, gone_at bigint, due_at bigint, state bytea`,
		"thread_name", "resource", "version", "stamp", "mode", "status", "open", "started_at", "suspended_at",
		"completed_at", "gone_at", "due_at", "state")
	addDelivery = insert("deliveries", "id text, owner text, conversation text, state bytea")
	saveTrigger = defineSaveTrigger()
	addFiring   = insert("firings", "run text, run_name text, triggered_by text, digest text, expires_at bigint")
	// Two uploads of the same messages may share a commit.
	addUpload = define("namespace text, digest text, created_at bigint, value bytea", `
		INSERT INTO uploads (namespace, digest, waiting, created_at, value)
		SELECT namespace, digest, waiting, created_at, value FROM (
			SELECT r.*, count(*) OVER same AS waiting, row_number() OVER same AS number FROM {rows}
			WINDOW same AS (PARTITION BY namespace, digest)
		) AS added WHERE number = 1 ON CONFLICT (namespace, digest)
		DO UPDATE SET waiting = uploads.waiting + excluded.waiting, created_at = excluded.created_at`)

	releaseUpload = define(uploadKey, `UPDATE uploads SET waiting = waiting - (SELECT count(*) FROM {rows}
		WHERE r.namespace = uploads.namespace AND r.digest = uploads.digest) WHERE `+isListedUpload)
	deleteUploadValues = define(uploadKey, `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT `+uploadOwner+` FROM uploads WHERE waiting <= 0 AND `+isListedUpload+` {end}`)
	deleteUpload = define(uploadKey, `DELETE FROM uploads WHERE waiting <= 0 AND `+isListedUpload)

	asideTables = defineAsideTables()

	deleteRun      = remove("runs", "id", "TRUE")
	deleteCall     = remove("calls", "id", "TRUE")
	deleteThread   = remove("threads", "id", "TRUE")
	deleteMessages = remove("messages", "thread", "TRUE")
	deleteDelivery = remove("deliveries", "id", "TRUE")
	deleteValues   = remove("payload_parts", "owner", "TRUE")

	rewindMessages = define("thread text, low bigint, high bigint", `DELETE FROM messages WHERE thread {is thread} AND
		EXISTS (SELECT 1 FROM {rows} WHERE r.thread = messages.thread AND position >= r.low AND position < r.high)`)

	deleteBookmarks = remove("bookmarks", "thread", "TRUE")
	deleteSessions  = remove("sessions", "thread", "TRUE")
	deleteRequests  = remove("requests", "run", "TRUE")

	// The events of a deleted run stay if they are on the task stream too, or are the output of a task.
	deleteStreamValues = define("stream text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE stream {is stream} AND `+onlyOnRunStream+` AND attachment <> '' {end}`)
	deleteStream = remove("events", "stream", onlyOnRunStream)
	leaveStream  = define("stream text", `UPDATE events SET stream = '' WHERE stream {is stream}`)

	// Likewise, the old events of tasks stay on the streams of their runs.
	deleteTaskEventValues = define("last bigint", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE `+oldTaskEvents+` AND `+onlyOnTaskStream+` AND attachment <> '' {end}`)
	deleteTaskEvents = define("last bigint", `DELETE FROM events WHERE `+oldTaskEvents+` AND `+onlyOnTaskStream)
	leaveTaskStream  = define("last bigint", `UPDATE events SET task = '' WHERE `+oldTaskEvents)

	// An erasure takes a task's output off both streams, before releaseOutput can hide whose it is.
	eraseOutputValues = define("key text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE `+isOutputOfKey+` AND attachment <> '' {end}`)
	eraseOutput = define("key text", `DELETE FROM events WHERE `+isOutputOfKey)

	// The output of a task that is merely deleted stays on both streams.
	deleteOutputValues = define("key text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE `+isOutputOfKey+` AND `+onNoStream+` AND attachment <> '' {end}`)
	deleteOutput  = define("key text", `DELETE FROM events WHERE `+isOutputOfKey+` AND `+onNoStream)
	releaseOutput = define("key text", `UPDATE events SET output_of = '' WHERE `+isOutputOfKey)

	eraseRunMessages  = remove("messages", "run", "TRUE")
	eraseStreamValues = define("stream text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE stream {is stream} AND attachment <> '' {end}`)
	eraseStream          = remove("events", "stream", "TRUE")
	eraseTaskEventValues = define("conversation text, resource text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT attachment FROM events WHERE `+erasedTaskEvents+` AND attachment <> '' {end}`)
	eraseTaskEvents     = define("conversation text, resource text", `DELETE FROM events WHERE `+erasedTaskEvents)
	eraseDeliveryValues = define("key text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT id FROM deliveries WHERE owner {is key} {end}`)
	eraseDeliveries   = remove("deliveries", "owner", "TRUE")
	eraseOutboxValues = define("key text", `DELETE FROM payload_parts WHERE owner {is one of}
		SELECT id FROM deliveries WHERE conversation {is key} {end}`)
	eraseOutbox = remove("deliveries", "conversation", "TRUE")

	deleteEmptyConversation = remove("conversations", "id", `
		NOT EXISTS (SELECT 1 FROM runs WHERE conversation = conversations.id)
		AND NOT EXISTS (SELECT 1 FROM calls WHERE conversation = conversations.id)
		AND NOT EXISTS (SELECT 1 FROM threads WHERE threads.id = conversations.thread)`)

	// The commits of a replica share the rows of usage, so those are locked late.
	countMinute = define("id text, namespace text, agent text, resource text, minute bigint, latest bigint, tokens bigint",
		`INSERT INTO usage_minutes AS u ({columns}) SELECT * FROM {rows} WHERE TRUE ON CONFLICT (id) DO UPDATE SET
		tokens = u.tokens + excluded.tokens,
		latest = CASE WHEN u.latest > excluded.latest THEN u.latest ELSE excluded.latest END`)
	countDay = define(`id text, namespace text, agent text, resource text, model text, day bigint, input_tokens bigint,
		output_tokens bigint, reasoning_tokens bigint, cached_tokens bigint, estimated_tokens bigint,
		subagent_tokens bigint`,
		`INSERT INTO usage_days AS u ({columns}) SELECT * FROM {rows} WHERE TRUE ON CONFLICT (id) DO UPDATE SET
		input_tokens = u.input_tokens + excluded.input_tokens,
		output_tokens = u.output_tokens + excluded.output_tokens,
		reasoning_tokens = u.reasoning_tokens + excluded.reasoning_tokens,
		cached_tokens = u.cached_tokens + excluded.cached_tokens,
		estimated_tokens = u.estimated_tokens + excluded.estimated_tokens,
		subagent_tokens = u.subagent_tokens + excluded.subagent_tokens`)
)

// These are run by the engines themselves, because a commit depends on what they return or refuse.
var (
	// countSlots is refused by the table's check if it takes a count past its limit.
	countSlots = define("name text, used bigint, most bigint", `INSERT INTO slots ({columns}) SELECT * FROM {rows} WHERE TRUE
		ON CONFLICT (name) DO UPDATE SET used = slots.used + excluded.used, most = excluded.most RETURNING name, used`)
	addEvents = insert("events", eventColumns)
)

const eventColumns = `id bigint, stream text, marker text, task text, namespace text, agent text, run_id text,
	thread_name text, resource text, conversation text, attachment text, created_at bigint, body bytea, output_of text`

const (
	uploadKey      = "namespace text, digest text"
	isListedUpload = `namespace {is namespace} AND digest {is digest}
		AND (namespace, digest) IN (SELECT r.namespace, r.digest FROM {rows})`
)

// A row of the log is kept for a run's stream, for the task stream, or as a task's output.
const (
	onlyOnRunStream  = `task = '' AND output_of = ''`
	onlyOnTaskStream = `stream = '' AND output_of = ''`
	onNoStream       = `stream = '' AND task = ''`
	// The second test lets the database use its partial index.
	isOutputOfKey = `output_of {is key} AND output_of <> ''`
)

const oldTaskEvents = `task <> '' AND id <= (SELECT max(last) FROM {rows})`

// erasedTaskEvents are those of a conversation, and of a resource unless that is empty.
const erasedTaskEvents = `task <> '' AND EXISTS (
	SELECT 1 FROM {rows} WHERE r.conversation = events.conversation AND r.resource IN ('', events.resource))`
