package gateway

import (
	"github.com/offstage-dev/offstage/internal/store"
)

func (x *exchange) taskScope() store.TaskScope {
	query := x.URL.Query()
	return store.TaskScope{
		Namespace: x.namespace, Among: x.among, Task: query.Get("taskId"),
		Agent: query.Get("agentId"), RunID: query.Get("runId"), Thread: query.Get("threadId"), Resource: x.resourceFilter(),
	}
}

func (g *Gateway) streamTasks(x *exchange) error {
	readCursor := func() (*int64, error) {
		cursor, named, err := x.cursor()
		if !named {
			return nil, err
		}
		return &cursor, nil
	}
	return x.serveEvents(0, func(to *eventStream) error {
		return g.Service.WatchTasks(x.Context(), x.caller, x.taskScope(), readCursor, to)
	})
}

// replayTask serves what the log has of one task, and follows it to its end.
func (g *Gateway) replayTask(x *exchange) error {
	call, err := g.task(x)
	if err != nil {
		return err
	}
	cursor, _, err := x.cursor()
	if err != nil {
		return err
	}
	follows, err := x.flag("follow", true)
	if err != nil {
		return err
	}
	return x.serveEvents(0, func(to *eventStream) error {
		return g.Service.FollowTask(x.Context(), x.caller, call, cursor, follows, to)
	})
}
