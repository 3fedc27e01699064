package store

import (
	"errors"
	"time"
)

// Session is a thread's session with a tool's server. It lives in the memory of the replica that saves it.
type Session struct {
	// Tool is the name of a Tool. Name is empty if the thread has no session with it any more.
	Tool, Name string
	// Life is how long it stays open from now.
	Life time.Duration
}

// sessionHolder is the replica that holds a conversation's latest session, and until when, in Unix milliseconds.
type sessionHolder struct {
	replica string
	until   int64
}

func sessionID(thread, tool string) string { return tool + "/" + thread }

// SaveSession records a session of this replica's. While that lasts, the conversation's turns begin here.
func (tx *Tx) SaveSession(thread string, session Session) {
	until := tx.Now.Add(session.Life).UnixMilli()
	id := sessionID(thread, session.Tool)
	tx.own.add(saveSession, id, thread, tx.Conversation(), tx.Replica(), session.Name, until)
	if session.Name != "" {
		tx.own.holder = sessionHolder{replica: tx.Replica(), until: until}
	}
}

// SessionName returns the name of the session that a thread last had with a Tool, or nothing.
func (r *Reader) SessionName(thread, tool string) (string, error) {
	name, err := first(list(r, column[string], `SELECT name FROM sessions WHERE id = $1`, sessionID(thread, tool)))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return name, err
}

func (c *conversation) hasSession() bool {
	return c.holder.replica != "" && c.holder.until > c.store.options.Clock.Now().UnixMilli()
}

// hasSessionElsewhere reports whether another replica holds the conversation's sessions.
func (c *conversation) hasSessionElsewhere() bool {
	return c.hasSession() && c.holder.replica != c.store.id
}

// receive takes up a conversation that another replica has given to this one, or passes it on during a drain.
func (s *Store) receive(id string) {
	if s.workload.handedOver.Load() {
		s.enqueue(id, &request{refresh: true, apply: func(*Tx) error { return nil }})
		return
	}
	s.noteOrphans()
}
