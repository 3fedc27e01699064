package render

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

var eventTypes = map[store.Occasion]wire.EventType{
	store.TaskCompleted: wire.TaskCompleted, store.TaskFailed: wire.TaskFailed, store.TaskSuspended: wire.TaskSuspended,
	store.TaskCancelled: wire.TaskCancelled, store.TurnFinished: wire.TurnFinished, store.RunFinished: wire.RunFinished,
}

// Callback returns the body of a callback.
func Callback(db *store.Reader, delivery *store.Delivery) (json.RawMessage, error) {
	event := wire.Event{Type: eventTypes[delivery.Occasion], Timestamp: wire.Time{Time: delivery.CreatedAt}}
	switch {
	case delivery.Call != nil:
		task, err := WholeTask(db, delivery.Call)
		if err != nil {
			return nil, err
		}
		event.Data = jsonvalue.Encode(task)
	case delivery.Run != nil:
		run, err := WholeRun(db, delivery.Run)
		if err != nil {
			return nil, err
		}
		event.Data = jsonvalue.Encode(run)
	default:
		return db.Load(delivery.Body)
	}
	return jsonvalue.Encode(event), nil
}
