package store

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
)

// clientID returns the id that a client gave a message, if any.
func clientID(message *chat.Message) string {
	if message.Role != chat.RoleUser {
		return ""
	}
	return message.ID
}

// Place is where a message is stored.
type Place struct {
	Position int64
	Run      string
}

// PlaceOf finds a user's message on a thread by the id that its client gave it.
func (r *Reader) PlaceOf(thread, id string) (Place, error) {
	return first(list(r, func(r row) (place Place, err error) {
		err = r.Scan(&place.Position, &place.Run)
		return place, err
	}, `SELECT position, run FROM messages WHERE thread = $1 AND client_id = $2 AND client_id <> ''
		ORDER BY position LIMIT 1`, thread, id))
}

// PlaceOf is the Reader's, with the messages that the database has yet to get.
func (tx *Tx) PlaceOf(thread, id string) (Place, error) {
	place, err := tx.conversation.store.Work.PlaceOf(thread, id)
	if !errors.Is(err, ErrNotFound) {
		return place, err
	}
	for _, message := range tx.unwritten(thread) {
		if clientID(&message.Message) == id {
			return Place{Position: message.Position, Run: message.Run}, nil
		}
	}
	return place, err
}

// unwritten returns the messages that the change's commit adds to a thread so far.
func (tx *Tx) unwritten(thread string) (messages []Message) {
	for _, added := range slices.Concat(tx.earlier.appends, tx.own.appends) {
		if added.thread == thread {
			messages = append(messages, added.Message)
		}
	}
	return messages
}

// Rewind takes the messages from a position on off a thread, and returns them, yet to be filled. Their large values
// stay for as long as the thread.
func (tx *Tx) Rewind(thread string, from int64) ([]Message, error) {
	removed, err := tx.conversation.store.Work.MessagesBetween(thread, from, math.MaxInt64, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	for _, message := range tx.unwritten(thread) {
		if message.Position >= from {
			removed = append(removed, message)
		}
	}
	bookmarks, err := tx.bookmarksOn(thread)
	if err != nil {
		return nil, err
	}
	// Such a window would begin after the thread's end, or its summary would tell of what is gone.
	reachesPast := func(b Bookmark) bool { return max(b.Start, b.Recent, b.Summarized) > from }
	if slices.ContainsFunc(bookmarks, reachesPast) {
		tx.own.add(deleteBookmarks, thread)
	}
	tx.own.add(rewindMessages, thread, from, tx.Next())
	tx.own.rewinds = true
	return removed, nil
}

// CurrentRuns returns the runs of a named thread that are open or have open tasks, the one that began last and the
// one that changed last, oldest first.
func (r *Reader) CurrentRuns(thread string) ([]*Run, error) {
	const own = `conversation = $1 AND thread = $2 AND gone_at IS NULL`
	return r.runsWhere(own+` AND (stamp = $3
		OR position = (SELECT max(position) FROM runs WHERE `+own+`)
		OR version = (SELECT max(version) FROM runs WHERE `+own+`)) ORDER BY position`,
		ConversationOf(thread), thread, int64(liveStamp))
}

// TaskOfThread returns the task of a named thread that has a name.
func (r *Reader) TaskOfThread(thread, name string) (*Call, error) {
	namespace, _, _ := strings.Cut(thread, "/")
	return first(r.callsWhere(`namespace = $1 AND name = $2 AND conversation = $3 AND mode <> 'Inline'`,
		namespace, name, ConversationOf(thread)))
}
