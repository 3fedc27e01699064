package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/chat"
)

// ThreadRef is the thread that a run or call belongs to. A private thread has no Name, and the id of its run.
type ThreadRef struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	Resource string `json:"resource,omitempty"`
}

// ThreadID returns the id of a named thread.
func ThreadID(namespace, name string) string { return namespace + "/" + name }

// Thread is a named conversation.
type Thread struct {
	ThreadRef
	Namespace string
	// Agent is the one that the thread began with.
	Agent                string
	Title                string
	Metadata             json.RawMessage
	CreatedAt, UpdatedAt time.Time
}

const threadColumns = "id, namespace, name, resource, agent, title, metadata, created_at, updated_at"

func scanThread(r row) (*Thread, error) {
	var t Thread
	var created, updated int64
	err := r.Scan(&t.ID, &t.Namespace, &t.Name, &t.Resource, &t.Agent, &t.Title, (*[]byte)(&t.Metadata), &created, &updated)
	unescape(&t.ID, &t.Name, &t.Resource, &t.Title)
	t.CreatedAt, t.UpdatedAt = time.UnixMilli(created), time.UnixMilli(updated)
	return &t, err
}

// columns returns the arguments of saveThread.
func (t *Thread) columns() []any {
	return []any{
		t.ID, t.Namespace, t.Name, t.Resource, t.Agent, t.Title, []byte(t.Metadata),
		t.CreatedAt.UnixMilli(), t.UpdatedAt.UnixMilli(),
	}
}

// SaveThread writes the conversation's named thread, which may be new.
func (tx *Tx) SaveThread(t *Thread) { tx.own.thread = t }

// ThreadResource returns the resource of the conversation's named thread, if that exists. It costs no read.
func (tx *Tx) ThreadResource() (resource string, exists bool) {
	if saved := cmp.Or(tx.own.thread, tx.earlier.thread); saved != nil {
		return saved.Resource, true
	}
	return ptr.Deref(tx.conversation.resource, ""), tx.conversation.resource != nil
}

// Thread returns a copy of the conversation's named thread.
func (tx *Tx) Thread() (*Thread, error) {
	if saved := cmp.Or(tx.own.thread, tx.earlier.thread); saved != nil {
		return new(*saved), nil
	}
	if c := tx.conversation; c.resource != nil {
		return c.store.Work.Thread(c.thread)
	}
	return nil, ErrNotFound
}

// Thread returns a thread by id.
func (r *Reader) Thread(id string) (*Thread, error) {
	return first(list(r, scanThread, `SELECT `+threadColumns+` FROM threads WHERE id = $1`, id))
}

// ThreadFilter selects threads. An empty field matches all.
type ThreadFilter struct {
	Namespace, Resource string
	// Among narrows the filter to some namespaces.
	Among []string
	Owner *Owner
	// ByUpdate orders threads by their latest message in place of their age.
	ByUpdate bool
	// Agent is the one that the thread began with, and Text is part of its title or name.
	Agent, Text string
	// FirstResource has its threads listed before all others.
	FirstResource string
}

// ListThreads returns a page of threads, and the number of all that match.
func (r *Reader) ListThreads(filter ThreadFilter, p Page) (*Listing[*Thread], error) {
	var c conditions
	c.equal("namespace", filter.Namespace)
	c.oneOf("namespace", filter.Among)
	c.equal("resource", filter.Resource)
	c.ownedBy(filter.Owner, "name")
	order := "created_at"
	if filter.ByUpdate {
		order = "updated_at"
	}
	c.equal("agent", filter.Agent)
	c.contains(filter.Text, "title", "name")
	listing, err := newListing(r, threadSource, c, p, order, "id")
	if filter.FirstResource != "" {
		listing.putFirst("resource", filter.FirstResource)
	}
	return listing, err
}

// Message is a chat message in its place on a thread. One with large values is whole only after [Reader.Fill].
type Message struct {
	chat.Message
	Position  int64
	Run       string
	CreatedAt time.Time
	Large     Large
	// size is that of the message's row.
	size int
}

const messageColumns = "position, run, created_at, body"

func scanMessage(r row) (message Message, err error) {
	body, err := message.scan(r)
	if err == nil {
		err = message.decode(body)
	}
	return message, err
}

// scan reads messageColumns, and leaves the body to the caller.
func (m *Message) scan(r row) (body []byte, err error) {
	var created int64
	err = r.Scan(&m.Position, &m.Run, &created, &body)
	m.CreatedAt, m.size = time.UnixMilli(created), len(body)
	return body, err
}

func (m *Message) decode(body []byte) error {
	var stored messageRow
	err := json.Unmarshal(body, &stored)
	m.Message, m.Large = stored.Message, stored.Large
	return err
}

// Append adds a run's messages to its thread.
func (tx *Tx) Append(run *Run, messages ...chat.Message) {
	for _, message := range messages {
		tx.appendRow(run, messageRow{Message: message})
	}
}

func (tx *Tx) appendRow(run *Run, row messageRow) {
	row, body := tx.encodeRow(run.Thread.ID, row)
	stored := Message{
		Message: row.Message, Large: row.Large, Position: tx.Next(), Run: run.ID, CreatedAt: tx.Now, size: len(body),
	}
	tx.own.add(addMessage, stored.Position, run.Thread.ID, run.ID, tx.Now.UnixMilli(), body, clientID(&row.Message))
	tx.own.appends = append(tx.own.appends, appended{stored, run.Thread.ID})
}

// ListMessages returns a page of a thread's messages, whole, and the number of all of them.
func (r *Reader) ListMessages(thread string, p Page) ([]Message, int, error) {
	var c conditions
	c.equal("thread", thread)
	total, countErr := count(r, "messages", c)
	messages, err := pageRowsOf(r, scanMessage, messageColumns, "messages", c, p, "position")
	return messages, total, cmp.Or(countErr, err, r.Fill(messages, false))
}

// Entry is what a reader of a thread sees as one message: what somebody said, or all the steps of a turn.
type Entry struct {
	// First and Last are positions.
	First, Last int64
	CreatedAt   time.Time
	// Run is the id of the run that added it.
	Run string
	// Bytes is the size of its rows.
	Bytes int
	// Reply is the ID of its first message, if that is an agent's and has one.
	Reply string
}

// ThreadEntries returns the entries of a thread in order. System messages are left out.
func (r *Reader) ThreadEntries(thread string) ([]Entry, error) { return r.entries("thread", thread) }

// RunEntries returns the entries that a run added to its thread.
func (r *Reader) RunEntries(run string) ([]Entry, error) { return r.entries("run", run) }

func (r *Reader) entries(column, id string) (entries []Entry, err error) {
	var lastRun string
	var lastRole chat.Role
	// A body starts with {"role":"NAME" and any id, which spares decoding the messages of other pages.
	err = r.each(func(r row) error {
		var position, created int64
		var run string
		var head []byte
		var size int
		if err := r.Scan(&position, &run, &created, &head, &size); err != nil {
			return err
		}
		name, rest, _ := bytes.Cut(head, []byte(`"`))
		role := chat.Role(name)
		isNextStep := role == chat.RoleAssistant && lastRole == chat.RoleTool && lastRun == run
		switch {
		case len(entries) > 0 && (role == chat.RoleTool || isNextStep):
			entries[len(entries)-1].Last = position
			entries[len(entries)-1].Bytes += size
		case role != chat.RoleSystem:
			entries = append(entries, Entry{
				First: position, Last: position, CreatedAt: time.UnixMilli(created), Run: run, Bytes: size,
			})
			if id, named := bytes.CutPrefix(rest, []byte(`,"id":"`)); named && role == chat.RoleAssistant {
				id, _, _ = bytes.Cut(id, []byte(`"`))
				entries[len(entries)-1].Reply = string(id)
			}
		}
		lastRun, lastRole = run, role
		return nil
	}, `SELECT position, run, created_at, substr(body, 10, 96), length(body) FROM messages
		WHERE `+column+` = $1 ORDER BY position`, id)
	return entries, err
}

// EntryMessages returns the messages that make up an entry of a thread.
func (r *Reader) EntryMessages(thread string, entry Entry) ([]Message, error) {
	return list(r, scanMessage, `SELECT `+messageColumns+` FROM messages WHERE thread = $1 AND position BETWEEN $2 AND $3 ORDER BY position`,
		thread, entry.First, entry.Last)
}
