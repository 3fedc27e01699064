package mastra

import (
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/wire"
)

// TaskMetadata names the task behind a tool result. A call with no task has none.
func TaskMetadata(task, status string) *wire.ProviderMetadata {
	if task == "" {
		return nil
	}
	if status == "pending" {
		// Mastra's clients know an acknowledgement by this word.
		status = "running"
	}
	var metadata wire.ProviderMetadata
	metadata.Mastra.BackgroundTask.TaskID, metadata.Mastra.BackgroundTask.Status = task, status
	return &metadata
}

func (w *writer) taskMetadata(call *event.Call) {
	if metadata := TaskMetadata(call.Task, call.Status); metadata != nil {
		w.Value("providerMetadata", jsonvalue.Encode(metadata))
	}
}
