package store

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The threads of a namespace that is gone are set aside: their rows move to tables that no other query reads.
// Each has the columns of its original, and those of asideKey. A migration must alter both alike.

// asideKey names a thread that was set aside, by the UID that its namespace had.
const asideKey = "aside_uid text, aside_conversation text"

const matchesAside = "(aside_uid, aside_conversation) IN (SELECT aside_uid, aside_conversation FROM {rows})"

// asideTable moves the rows of one table.
type asideTable struct {
	name                string
	save, restore, drop *statement
}

// defineAside takes the statement that fills a table, and the join of its rows t to a conversation's thread r.
func defineAside(name string, fill *statement, join string) asideTable {
	aside := "aside_" + name
	return asideTable{
		name: name,
		save: define(asideKey+", aside_at bigint, thread text", fmt.Sprintf(
			"INSERT INTO %s SELECT r.aside_uid, r.aside_conversation, r.aside_at, t.* FROM {rows} JOIN %s AS t ON %s",
			aside, name, join)),
		restore: define(asideKey, fmt.Sprintf(
			"INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE %s", name, fill.names, aside, matchesAside)),
		drop: define(asideKey, "DELETE FROM "+aside+" WHERE "+matchesAside),
	}
}

func defineAsideTables() []asideTable {
	const ofThread = "conversation = r.aside_conversation AND thread_name <> ''"
	return []asideTable{
		defineAside("threads", saveThread, "t.id = r.thread"),
		defineAside("messages", addMessage, "t.thread = r.thread"),
		defineAside("calls", saveCall, ofThread),
		defineAside("payload_parts", addPart,
			"t.owner IN (SELECT id FROM calls WHERE "+ofThread+" UNION ALL SELECT r.thread)"),
	}
}

// createAsideTables comes last in the migration, when the originals have all their columns.
func createAsideTables(db *Reader) error {
	for _, table := range asideTables {
		if err := errors.Join(
			db.exec(fmt.Sprintf(`CREATE TABLE aside_%s AS SELECT CAST('' AS TEXT) AS aside_uid,
				CAST('' AS TEXT) AS aside_conversation, CAST(0 AS BIGINT) AS aside_at, t.* FROM %[1]s AS t WHERE FALSE`,
				table.name)),
			db.exec(fmt.Sprintf(`CREATE INDEX aside_%s_by_key ON aside_%[1]s (aside_uid, aside_conversation)`, table.name)),
		); err != nil {
			return err
		}
	}
	return nil
}

// SetThreadAside copies the conversation's named thread, if it has one, before the change erases it.
func (tx *Tx) SetThreadAside(uid types.UID) {
	if _, named := tx.ThreadResource(); !named {
		return
	}
	for _, table := range asideTables {
		tx.own.add(table.save, string(uid), tx.Conversation(), tx.Now.UnixMilli(), tx.conversation.thread)
	}
}

// AsideThread is a thread that was set aside.
type AsideThread struct {
	// UID is the one that its namespace had.
	UID                types.UID
	Conversation, Name string
}

func (r *Reader) asideWhere(clause string, args ...any) ([]AsideThread, error) {
	return list(r, func(r row) (t AsideThread, err error) {
		err = r.Scan((*string)(&t.UID), &t.Conversation, &t.Name)
		unescape(&t.Name)
		return t, err
	}, `SELECT aside_uid, aside_conversation, name FROM aside_threads WHERE `+clause, args...)
}

// AsideThreads returns what was set aside of the namespaces that had a name, the latest first.
func (r *Reader) AsideThreads(namespace string) ([]AsideThread, error) {
	return r.asideWhere(`namespace = $1 ORDER BY aside_at DESC`, namespace)
}

// RestoreThread brings back a thread that was set aside. It fails with ErrNameTaken if another has its name now.
func (s *Store) RestoreThread(aside AsideThread) error {
	return s.ChangeAlone(aside.Conversation, func(tx *Tx) error {
		if _, exists := tx.ThreadResource(); exists {
			return ErrNameTaken
		}
		thread, err := first(list(s.Work, scanThread, `SELECT `+threadColumns+` FROM aside_threads
			WHERE aside_uid = $1 AND aside_conversation = $2`, string(aside.UID), aside.Conversation))
		if err != nil {
			return err
		}
		// Saved in the usual way, it fills in the conversation's own row too.
		tx.SaveThread(thread)
		for _, table := range asideTables {
			if table.name != "threads" {
				tx.own.add(table.restore, string(aside.UID), aside.Conversation)
			}
			tx.own.add(table.drop, string(aside.UID), aside.Conversation)
		}
		tx.own.final = true
		return nil
	})
}

// EraseAside erases the threads that were set aside before a time.
func (s *Store) EraseAside(before time.Time) error {
	expired, err := s.Work.asideWhere(`aside_at < $1`, before.UnixMilli())
	if err != nil || len(expired) == 0 {
		return err
	}
	for _, thread := range expired {
		w := newWrites()
		for _, table := range asideTables {
			w.add(table.drop, string(thread.UID), thread.Conversation)
		}
		if err := s.committer.commit(w).err; err != nil {
			return err
		}
	}
	return s.Checkpoint()
}
