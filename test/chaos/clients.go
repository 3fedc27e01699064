package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

const retryDelay = 200 * time.Millisecond

var errRunFailed = errors.New("it ended early")

// clients are the users. They repeat any request whose reply they did not get.
type clients struct {
	*journal
	gateway   *client.Client
	cluster   kube.WithWatch
	namespace string
	patience  time.Duration
}

// converse plays a conversation to its end, or until patience runs out.
func (u *clients) converse(ctx context.Context, c *conversationRecord) {
	ctx, cancel := context.WithTimeout(ctx, u.patience)
	defer cancel()
	request := client.RunRequest{Agent: c.agent, RunID: c.id, Prompt: c.id, UntilIdle: true}
	request.Memory.Thread = c.id
	live, err := u.run(ctx, request)
	if errors.Is(err, errRunFailed) {
		// The review shows which outcomes that has left without an answer.
		u.find(Stuck, "run %s did not complete: %v", c.id, err)
		err = nil
	}
	var replay []client.Chunk
	if err == nil {
		replay, err = u.read(ctx, c.id, nil, func(client.Chunk) error { return nil })
	}
	if err == nil {
		err = u.readTasks(ctx, c.id)
	}
	if err == nil {
		request.RunID, request.Prompt = c.reviewID(), reviewPrompt
		_, err = u.run(ctx, request)
	}
	if err != nil {
		u.find(Stuck, "run %s did not complete: %v", request.RunID, err)
	}
	u.locked(func() { c.live, c.replay, c.done = live, replay, err == nil })
}

// readTasks notes what the gateway has of a run's tasks, whether or not they have objects.
func (u *clients) readTasks(ctx context.Context, run string) error {
	filter := client.TaskFilter{TaskScope: client.TaskScope{RunID: run}}
	list, err := retry(ctx, func() (wire.TaskList, error) { return u.gateway.ListTasks(ctx, filter) })
	for _, task := range list.Tasks {
		if j := u.job(task.ToolCallID); j != nil {
			u.locked(func() { j.record = task })
		}
	}
	return err
}

// run starts a run and follows it through its suspensions, until it has completed.
func (u *clients) run(ctx context.Context, request client.RunRequest) (chunks []client.Chunk, err error) {
	stream, err := retry(ctx, func() (*client.Stream, error) { return u.gateway.StartRun(ctx, request) })
	if err != nil {
		return nil, err
	}
	react := func(chunk client.Chunk) error { return u.react(ctx, chunk) }
	if chunks, err = collect(stream, nil, react); err != nil {
		return chunks, err
	}
	for {
		// The record is read first, so that the stream of a finished run is then read to its true end.
		record, err := retry(ctx, func() (wire.Run, error) { return u.gateway.GetRun(ctx, request.RunID) })
		if err != nil {
			return chunks, err
		}
		chunks, err = u.read(ctx, request.RunID, chunks, react)
		if err != nil || record.Status == "completed" {
			return chunks, err
		}
		if !record.CompletedAt.IsZero() {
			return chunks, fmt.Errorf("%w: it %s as %s: %s", errRunFailed, record.Status, record.Reason, record.Message)
		}
		sleep(ctx, retryDelay)
	}
}

// read adds the rest of a run's stream to the chunks that were read before.
func (u *clients) read(
	ctx context.Context, run string, chunks []client.Chunk, react func(client.Chunk) error,
) ([]client.Chunk, error) {
	cursor := ""
	if len(chunks) > 0 {
		cursor = chunks[len(chunks)-1].Cursor
	}
	stream, err := retry(ctx, func() (*client.Stream, error) { return u.gateway.StreamRun(ctx, run, cursor) })
	if err != nil {
		return chunks, err
	}
	return collect(stream, chunks, react)
}

func collect(stream *client.Stream, chunks []client.Chunk, react func(client.Chunk) error) ([]client.Chunk, error) {
	for chunk, err := range stream.Chunks() {
		if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
		if err := react(chunk); err != nil {
			return chunks, err
		}
	}
	return chunks, nil
}

// react answers or cancels a task, if the plan says that this chunk is the moment.
func (u *clients) react(ctx context.Context, chunk client.Chunk) (err error) {
	task := taskOf(chunk)
	j := u.job(task.ToolCallID)
	if j == nil {
		return nil
	}
	cancelAt := wire.ChunkTaskStarted
	if j.hangs {
		cancelAt = wire.ChunkTaskOutput
	}
	switch {
	case chunk.Type == wire.ChunkTaskSuspended && j.byAnnotation:
		return u.annotate(ctx, task.TaskID, v1alpha1.AnnotationResume, j.answer())
	case chunk.Type == wire.ChunkTaskSuspended:
		answer := wire.Resume{ResumeData: json.RawMessage(j.answer()), Suspension: task.Suspension}
		_, err = retry(ctx, func() (wire.Task, error) { return u.gateway.ResumeTask(ctx, task.TaskID, answer) })
	case chunk.Type == cancelAt && j.cancelled:
		u.locked(func() { setOnce(&j.cancelSent) })
		if j.byAnnotation {
			return u.annotate(ctx, task.TaskID, v1alpha1.AnnotationCancel, "true")
		}
		_, err = retry(ctx, func() (wire.Task, error) { return u.gateway.CancelTask(ctx, task.TaskID) })
	}
	if errors.Is(err, client.ErrConflict) {
		// An earlier try got through. If none did, the run is stuck.
		return nil
	}
	return err
}

func (u *clients) annotate(ctx context.Context, name, key, value string) error {
	task := &v1alpha1.BackgroundTask{ObjectMeta: metav1.ObjectMeta{Namespace: u.namespace, Name: name}}
	patch := kube.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value))
	// A chunk may name a task before its object is there.
	_, err := retry(ctx, func() (bool, error) { return true, u.cluster.Patch(ctx, task, patch) })
	return err
}

// followTasks reads the stream of all tasks until ctx ends.
func (u *clients) followTasks(ctx context.Context, stream *client.Stream) {
	for chunk, err := range stream.Chunks() {
		if j := u.job(taskOf(chunk).ToolCallID); j != nil {
			u.locked(func() { j.taskStream = append(j.taskStream, chunk) })
		} else if ctx.Err() == nil && (err != nil || chunk.Type == wire.ChunkResync) {
			u.find(StreamGap, "the stream of tasks broke: %s %v", chunk.Payload, err)
		}
	}
}

// retry repeats a request until it succeeds, or the gateway says that the request itself is wrong.
func retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for {
		reply, err := request()
		refusal, refused := errors.AsType[*client.StatusError](err)
		if err == nil || ctx.Err() != nil || refused && refusal.StatusCode < http.StatusInternalServerError {
			return reply, err
		}
		sleep(ctx, retryDelay)
	}
}
