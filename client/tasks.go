package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"

	"github.com/offstage-dev/offstage/wire"
)

const tasksPath = "background-tasks"

// GetTask returns the record of a task, with its whole arguments and result.
func (c *Client) GetTask(ctx context.Context, name string) (wire.Task, error) {
	return fetch[wire.Task](ctx, c, get(nil, tasksPath, name))
}

// ListTasks returns one page of tasks.
func (c *Client) ListTasks(ctx context.Context, filter TaskFilter) (wire.TaskList, error) {
	return fetch[wire.TaskList](ctx, c, get(filter.query(), tasksPath))
}

// ResumeTask answers a suspension, and returns the task's record. Set answer.Suspension
// to be sure of which one is answered.
func (c *Client) ResumeTask(ctx context.Context, name string, answer wire.Resume) (wire.Task, error) {
	body, err := json.Marshal(answer)
	if err != nil {
		return wire.Task{}, fmt.Errorf("%w: ResumeData: %w", ErrInvalid, err)
	}
	return fetch[wire.Task](ctx, c, post(body, tasksPath, name, "resume"))
}

// CancelTask cancels a task, and returns its record.
func (c *Client) CancelTask(ctx context.Context, name string) (wire.Task, error) {
	return fetch[wire.Task](ctx, c, post(nil, tasksPath, name, "cancel"))
}

// RetryTask starts a task that makes a failed one's call again, and returns its record. It is safe to repeat.
// Without force, it fails with [ErrConflict] if the failed task's effect is unknown.
func (c *Client) RetryTask(ctx context.Context, name string, force bool) (wire.Task, error) {
	return fetch[wire.Task](ctx, c, post(fmt.Appendf(nil, `{"force":%t}`, force), tasksPath, name, "retry"))
}

// StreamTasks opens the stream of the tasks in a scope after a [Chunk.Cursor]. With none, it begins with
// a chunk for each running task. It has all that happens after StreamTasks returns, and never ends by itself.
func (c *Client) StreamTasks(ctx context.Context, scope TaskScope, cursor string) (*Stream, error) {
	r := get(scope.query(), tasksPath, "stream")
	r.lastEventID = cursor
	return c.open(ctx, "", r, r)
}

// StreamTask replays what the log has of one task. With follow, it goes on until the task is finished.
func (c *Client) StreamTask(ctx context.Context, name string, follow bool) (*Stream, error) {
	r := get(url.Values{"follow": {strconv.FormatBool(follow)}}, tasksPath, name, "stream")
	return c.open(ctx, "", r, r)
}
