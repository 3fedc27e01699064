package render

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

var eventTypes = map[store.Occasion]wire.EventType{
	store.TaskCompleted: wire.TaskCompleted, store.TaskFailed: wire.TaskFailed, store.TaskSuspended: wire.TaskSuspended,
	store.TurnFinished: wire.TurnFinished, store.RunFinished: wire.RunFinished,
}

// Callback returns the body of a callback, with placeholders for payload.Expand, and the size of their values.
func Callback(delivery *store.Delivery) (body json.RawMessage, largeBytes int) {
	event := wire.Event{Type: eventTypes[delivery.Occasion], Timestamp: wire.Time{Time: delivery.CreatedAt}}
	switch call := delivery.Call; {
	case call != nil:
		event.Data, largeBytes = jsonvalue.Encode(WholeTask(call)), call.Args.Size()+call.Result.Size()
		if call.Suspension != nil {
			largeBytes += call.Suspension.Payload.Size()
		}
	case delivery.Run != nil:
		event.Data, largeBytes = jsonvalue.Encode(WholeRun(delivery.Run)), delivery.Run.Text.Size()
	default:
		return delivery.Body.Embed(), delivery.Body.Size()
	}
	return jsonvalue.Encode(event), largeBytes
}
