package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

const (
	// rowBytes is how much one row of the log holds, and pageBytes one read, give or take an event or a row.
	rowBytes  = 32 << 10
	pageBytes = 128 << 10
	pageRows  = 256
)

var pageBounds = strings.NewReplacer("$rows", strconv.Itoa(pageRows), "$bytes", strconv.Itoa(pageBytes))

// Marker is an entry that tells readers about a run's stream, and is not sent to clients.
type Marker string

// The markers.
const (
	// MarkerEnd ends the stream, unless something comes after it.
	MarkerEnd Marker = "end"
	// MarkerOpen is what comes after it when a suspended run goes on.
	MarkerOpen Marker = "open"
	// MarkerFollow sends readers on to another run.
	MarkerFollow Marker = "follow"
)

// Segment is a marker, or events with consecutive ids. Readers share it, and must not change it.
type Segment struct {
	// LastID is that of the marker or of the last event.
	LastID int64
	Marker Marker
	// Next is the id of the run that a MarkerFollow leads to. On a MarkerEnd, it is where the readers go on who
	// came from another stream.
	Next   string
	Events []event.Event
}

// After visits the events that come after a cursor, with their ids.
func (s Segment) After(cursor int64) func(yield func(int64, *event.Event) bool) {
	return func(yield func(int64, *event.Event) bool) {
		for i := range s.Events {
			if id := s.LastID - int64(len(s.Events)-1-i); id > cursor && !yield(id, &s.Events[i]) {
				return
			}
		}
	}
}

// logRow is a Segment on its way into the log. The commit gives it its ids.
type logRow struct {
	Segment
	stream string
	scope  TaskScope
	// outputOf is the id of the task whose output the events are.
	outputOf string
	// attachment owns the large values of the row's events.
	attachment string
	// body holds one event on each line.
	body []byte
}

func (r *logRow) ids() int64 { return max(int64(len(r.Events)), 1) }

func (r *logRow) columns(id int64, conversation string, now time.Time) []any {
	scope := &r.scope
	return escape([]any{
		id, r.stream, string(r.Marker), scope.Task, scope.Namespace, scope.Agent, scope.RunID, scope.Thread,
		scope.Resource, conversation, r.attachment, now.UnixMilli(), r.body, r.outputOf,
	})
}

// addToLog appends a row, or adds its events to the row before if that goes to the same streams and has room.
func (w *writes) addToLog(next *logRow) {
	if n := len(w.log); n > 0 && next.Marker == "" && next.attachment == "" {
		last := w.log[n-1]
		sameStreams := last.stream == next.stream && last.scope.Task == next.scope.Task && last.outputOf == next.outputOf
		if sameStreams && last.Marker == "" && len(last.body)+len(next.body) <= rowBytes {
			last.Events = append(last.Events, next.Events...)
			last.body = append(append(last.body, '\n'), next.body...)
			return
		}
	}
	w.log = append(w.log, next)
}

// Emit adds events to a run's stream.
func (tx *Tx) Emit(stream string, events ...event.Event) { tx.EmitTask(stream, TaskScope{}, events...) }

// EmitTask adds events to the task stream and, unless stream is empty, to that run's. Each gets its own copy of
// its large values, since it may outlive the records that they came from.
func (tx *Tx) EmitTask(stream string, scope TaskScope, events ...event.Event) {
	tx.emit(logRow{stream: stream, scope: scope}, events)
}

// EmitOutput is EmitTask for a task's output, which then also lasts as long as the task.
func (tx *Tx) EmitOutput(call *Call, events ...event.Event) {
	tx.emit(logRow{stream: call.Follower, scope: call.Scope(), outputOf: call.ID}, events)
}

func (tx *Tx) emit(template logRow, events []event.Event) {
	for _, e := range events {
		row := new(template)
		if e.HasLargeValue() {
			row.attachment = "event-" + rand.Text()
			e = e.WithValues(func(value payload.Value) payload.Value { return tx.Copy(row.attachment, value) })
		}
		row.Events, row.body = []event.Event{e}, jsonvalue.Encode(&e)
		tx.own.size += len(row.body)
		tx.own.addToLog(row)
	}
}

// Mark adds a marker to a run's stream. next is its Segment's Next.
func (tx *Tx) Mark(stream string, marker Marker, next string) {
	tx.own.addToLog(&logRow{Segment: Segment{Marker: marker, Next: next}, stream: stream, body: []byte(next)})
}

// RunEvents returns the next segments of a run's stream, and whether there are more.
// A marker at the very end is returned wherever the cursor is.
func (r *Reader) RunEvents(stream string, after int64) (segments []Segment, more bool, err error) {
	return r.segments(`stream = $1 AND id >= coalesce((SELECT id FROM events
		WHERE id = (SELECT max(id) FROM events WHERE stream = $1) AND marker <> '' AND id <= $2), $2 + 1)`, stream, after)
}

// TurnEvents is RunEvents without the events of tasks, as far as the log still tells those apart.
func (r *Reader) TurnEvents(stream string, after int64) (segments []Segment, more bool, err error) {
	return r.segments(`stream = $1 AND id > $2 AND marker = '' AND `+onlyOnRunStream, stream, after)
}

// ConversationEvents returns the next segments of all of a conversation's runs and tasks, and whether there are
// more. It looks through all of the log after the cursor, which must therefore be recent.
func (r *Reader) ConversationEvents(conversation string, after int64) (segments []Segment, more bool, err error) {
	return r.segments(`conversation = $1 AND id > $2 AND marker = ''`, conversation, after)
}

// ConversationTopic returns the key to subscribe to for ConversationEvents.
func ConversationTopic(conversation string) string { return "@" + conversation }

// TaskEvents returns the next segments of the tasks in a scope, up to an id, and whether there are more.
func (r *Reader) TaskEvents(scope TaskScope, after, upTo int64) (segments []Segment, more bool, err error) {
	c := scope.conditions("task")
	c.add("task <> '' AND id > ? AND id <= ?", after, upTo)
	return r.segments(c.all(), c.args...)
}

// segments reads one page. The database cuts it by the rows' lengths, so that it sends no row in vain.
func (r *Reader) segments(condition string, args ...any) (segments []Segment, more bool, err error) {
	query := `SELECT id, marker, body FROM events WHERE id IN (
		SELECT id FROM (
			SELECT id, sum(size) OVER (ORDER BY id) - size AS preceding_size FROM (
				SELECT id, coalesce(length(body), 0) AS size FROM events WHERE ` + condition + ` ORDER BY id LIMIT $rows
			) AS candidates
		) AS sized WHERE preceding_size < $bytes
	) ORDER BY id`
	type stored struct {
		Segment
		body []byte
	}
	rows, err := list(r, func(r row) (s stored, err error) {
		err = r.Scan(&s.LastID, (*string)(&s.Marker), &s.body)
		return s, err
	}, pageBounds.Replace(query), args...)
	size := 0
	for i := 0; i < len(rows) && err == nil; i++ {
		size += len(rows[i].body)
		err = rows[i].decode(rows[i].body)
		segments = append(segments, rows[i].Segment)
	}
	return segments, size >= pageBytes || len(rows) == pageRows, err
}

func (s *Segment) decode(body []byte) error {
	if s.Marker != "" {
		s.Next = string(body)
		return nil
	}
	// One array decodes faster than its lines do one by one. JSON has no raw line break within a value.
	elements := bytes.ReplaceAll(body, []byte("\n"), []byte(","))
	return json.Unmarshal(slices.Concat([]byte("["), elements, []byte("]")), &s.Events)
}

// Bounds are the ids between which the task stream is whole.
type Bounds struct {
	Trimmed, Head int64
}

// Bounds returns the committed bounds of the log.
func (r *Reader) Bounds() (Bounds, error) {
	return first(list(r, func(r row) (bounds Bounds, err error) {
		err = r.Scan(&bounds.Trimmed, &bounds.Head)
		return bounds, err
	}, `SELECT trimmed, sequence FROM head`))
}

// Issued reports whether a cursor is a place in this database's log.
//
// Each manager that starts moves the log's head forward to its clock in microseconds, and notes the ids that it
// skipped. Ids grow far more slowly than that clock. So any id that was given out after a backup was taken is,
// once the backup is restored, among the skipped ones, however far the log grows.
func (r *Reader) Issued(cursor int64) (bool, error) {
	return first(list(r, column[bool], `SELECT $1 <= sequence AND NOT EXISTS (
		SELECT 1 FROM skipped_ids WHERE after_id < $1 AND before_id > $1) FROM head`, cursor))
}
