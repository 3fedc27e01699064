package a2aserver

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/store"
)

var states = map[v1alpha1.Phase]a2a.TaskState{
	v1alpha1.PhasePending:   a2a.TaskStateSubmitted,
	v1alpha1.PhaseRunning:   a2a.TaskStateWorking,
	v1alpha1.PhaseSuspended: a2a.TaskStateInputRequired,
	v1alpha1.PhaseCompleted: a2a.TaskStateCompleted,
	v1alpha1.PhaseFailed:    a2a.TaskStateFailed,
	v1alpha1.PhaseCancelled: a2a.TaskStateCanceled,
}

// task is a run, under the ids that the client knows.
type task struct {
	client *reply.Client
	run    *store.Run
	info   a2a.TaskInfo
}

var errCaughtUp = errors.New("the run goes on")

// glance is a Listener that takes what has happened, and does not wait for more.
type glance struct{ *reply.Transcript }

func (glance) Flush(bool) error { return errCaughtUp }

// read returns the task as it is now, or with wait, when it has finished or needs input.
func (t *task) read(ctx context.Context, wait bool) (*a2a.Task, error) {
	transcript := &reply.Transcript{}
	var listener reply.Listener = transcript
	if !wait {
		listener = glance{transcript}
	}
	result, err := t.client.FollowOwn(ctx, t.run, listener)
	if err != nil && !errors.Is(err, errCaughtUp) {
		return nil, explain(ctx, err)
	}
	whole, err := t.whole(ctx, transcript, t.status(result))
	if err != nil {
		return nil, explain(ctx, err)
	}
	return whole, nil
}

// whole returns the task with one artifact for each paragraph so far.
func (t *task) whole(ctx context.Context, transcript *reply.Transcript, status a2a.TaskStatus) (*a2a.Task, error) {
	paragraphs, err := transcript.Paragraphs(ctx, t.client.Store)
	whole := &a2a.Task{ID: t.info.TaskID, ContextID: t.info.ContextID, Status: status}
	for i, text := range paragraphs {
		whole.Artifacts = append(whole.Artifacts, artifact(i, text))
	}
	return whole, err
}

func artifact(index int, text string) *a2a.Artifact {
	return &a2a.Artifact{
		ID: a2a.ArtifactID("text-" + strconv.Itoa(index+1)), Parts: a2a.ContentParts{a2a.NewTextPart(text)},
	}
}

// status returns that of a reply which has ended, or for nil, of one that goes on.
func (t *task) status(result *reply.Result) a2a.TaskStatus {
	state := a2a.TaskStateCompleted
	switch {
	case result == nil && t.run.Phase == v1alpha1.PhasePending:
		return t.statusOf(a2a.TaskStateSubmitted, "")
	case result == nil:
		return t.statusOf(a2a.TaskStateWorking, "")
	case result.Cancelled:
		state = a2a.TaskStateCanceled
	case result.Failure != nil:
		state = a2a.TaskStateFailed
	case len(result.Waits) > 0:
		state = a2a.TaskStateInputRequired
	}
	return t.statusOf(state, result.Remarks(), result.Waits...)
}

// question is the data part that describes a wait.
type question struct {
	Task     string `json:"task"`
	Tool     string `json:"tool"`
	Approval bool   `json:"approval"`
	// Question is left out if it is large, or not for this caller.
	Question json.RawMessage `json:"question,omitempty"`
}

func (t *task) statusOf(state a2a.TaskState, remarks string, waits ...reply.Wait) a2a.TaskStatus {
	status := a2a.TaskStatus{State: state, Timestamp: new(time.Now())}
	if state == states[t.run.Phase] && t.run.Phase.Final() {
		status.Timestamp = &t.run.PhaseAt
	}
	if remarks == "" {
		return status
	}
	status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, t.info, a2a.NewTextPart(remarks))
	for _, wait := range waits {
		described := question{Task: wait.Task, Tool: wait.Tool, Approval: wait.Approval, Question: wait.Question.JSON}
		status.Message.Parts = append(status.Message.Parts, a2a.NewDataPart(described))
	}
	return status
}
