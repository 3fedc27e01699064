package store

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/chat"
)

// Link names another record of the same kind and conversation.
type Link struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// LastRole returns who spoke in the last stored message of a run, or nothing if it has none.
func (tx *Tx) LastRole(run *Run) (chat.Role, error) {
	last, err := first(list(tx.conversation.store.Work, scanMessage,
		`SELECT `+messageColumns+` FROM messages WHERE run = $1 ORDER BY position DESC LIMIT 1`, run.ID))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return last.Role, err
}

// MoveMessages makes a run's messages those of another on its thread, whose model is then always shown them.
// CallsOf follows suit, since a thread's history finds the task behind a call by the run of its message.
func (tx *Tx) MoveMessages(from, to *Run) {
	tx.own.add(moveMessages, from.ID, to.ID)
	tx.own.add(moveCalls, from.ID, to.ID)
}

// StoredTask returns the latest task with a name, which may be of any conversation. It must not be saved.
func (tx *Tx) StoredTask(namespace, name string) (*Call, error) {
	stored, err := tx.conversation.store.Work.Task(types.NamespacedName{Namespace: namespace, Name: name})
	if err != nil || stored.Conversation != tx.Conversation() {
		return stored, err
	}
	return tx.Call(stored.ID)
}
