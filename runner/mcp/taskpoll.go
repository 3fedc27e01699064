package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

const (
	methodGet    = "tasks/get"
	methodResult = "tasks/result"
	methodUpdate = "tasks/update"
	methodCancel = "tasks/cancel"
	methodElicit = "elicitation/create"

	// questionTimeout is how long a poll waits for the question of a task that says that it has one.
	questionTimeout = 5 * time.Second
	// afterAnswerDelay is the time from an answer to the next poll.
	afterAnswerDelay = 100 * time.Millisecond
)

// Poll gets the state of a task, or gives it the answers that it waits for.
func (r *Runner) Poll(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	t, err := r.taskOf(attempt)
	if err != nil {
		return runner.Outcome{}, err
	}
	outcome, err := t.poll(ctx)
	if errors.Is(err, errSessionLost) {
		outcome, err = t.moveToNewSession(ctx)
	}
	return outcome, t.explain(err)
}

func (t *task) poll(ctx context.Context) (runner.Outcome, error) {
	if t.Asking {
		return t.answer(ctx)
	}
	state, err := t.get(ctx)
	if err != nil {
		return runner.Outcome{}, err
	}
	switch state.Status {
	case "input_required":
		return t.ask(ctx, state)
	case "completed", "failed":
		return t.finish(ctx, state)
	case "cancelled":
		failure := t.target.Errorf("the server cancelled the task: %s", cmp.Or(state.Message, "it gave no reason"))
		failure.Permanent = true
		return runner.Outcome{}, &runner.JobError{Failure: failure}
	default:
		return t.stillRunning(state), nil
	}
}

func (t *task) get(ctx context.Context) (*taskState, error) {
	reply, err := t.exchange(ctx, t.newRequest(methodGet, nil))
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return nil, runner.JobGone(refusalOf(t.target, refusal))
	} else if err != nil {
		return nil, err
	}
	state := &taskState{}
	if json.Unmarshal(reply.Result, state) != nil || state.Status == "" {
		return nil, t.target.Errorf("no valid MCP answer from %s: the task has no status", t.target)
	}
	return state, nil
}

// moveToNewSession finds a task whose server has restarted, if that keeps its tasks apart from its sessions.
func (t *task) moveToNewSession(ctx context.Context) (runner.Outcome, error) {
	s, err := connect(ctx, t.client, t.target, sdk.ClientOptions{})
	if err != nil {
		return runner.Outcome{}, err
	}
	defer s.close()
	// A question was a request within the old session.
	t.taskAddress = s.addressOf(t.ID)
	state, err := t.get(ctx)
	if err != nil {
		return runner.Outcome{}, err
	}
	s.keepOpen.Store(true)
	return t.stillRunning(state), nil
}

func (t *task) stillRunning(state *taskState) runner.Outcome {
	job := &runner.Job{Address: jsonvalue.Encode(t.taskAddress), PollAfter: state.pollAfter()}
	if state.Message != "" {
		job.Progress = jsonvalue.Encode(map[string]string{"message": state.Message})
	}
	return runner.Outcome{Job: job}
}

// finish returns the result or the error of a task that has ended.
func (t *task) finish(ctx context.Context, state *taskState) (runner.Outcome, error) {
	raw, cause := state.Result, cmp.Or(state.Error.Message, state.Message)
	if !t.isExtension() {
		reply, err := t.exchange(ctx, t.newRequest(methodResult, nil))
		switch refusal, refused := errors.AsType[*jsonrpc.Error](err); {
		case refused && state.Status == "failed":
			cause = cmp.Or(cause, refusal.Message)
		case err != nil:
			return runner.Outcome{}, err
		case reply.Result == nil:
			return runner.Outcome{}, t.target.Errorf("%s sent no result for a task that has ended", t.target)
		default:
			raw = reply.Result
		}
	}
	result, isValid := decodeResult(raw)
	if state.Status == "failed" && !result.IsError {
		return runner.Outcome{}, &runner.JobError{Failure: t.target.Errorf("%s", cmp.Or(cause, "the task failed"))}
	}
	if !isValid {
		return runner.Outcome{}, &runner.JobError{
			Failure: permanent(v1alpha1.ReasonInvalidResult, "the task has completed, but its result is malformed"),
		}
	}
	outcome, err := outcomeOf(t.target, &result, raw, false)
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return runner.Outcome{}, &runner.JobError{Failure: failure}
	}
	return outcome, err
}

// ask suspends the call with the task's questions.
func (t *task) ask(ctx context.Context, state *taskState) (runner.Outcome, error) {
	requests := map[string]message{}
	if !t.isExtension() {
		question, err := t.fetchQuestion(ctx)
		if err != nil {
			return runner.Outcome{}, err
		} else if question != nil {
			requests[string(question.ID)] = *question
		}
	} else if state.InputRequests != nil && json.Unmarshal(state.InputRequests, &requests) != nil {
		return runner.Outcome{}, t.target.Errorf("no valid MCP answer from %s: inputRequests is malformed", t.target)
	}
	dialog := &dialogue{history: history{OfTask: true, Round: map[string]question{}}}
	for key, request := range requests {
		var params sdk.ElicitParams
		if request.Method != methodElicit || json.Unmarshal(request.Params, &params) != nil {
			return runner.Outcome{}, &runner.JobError{Live: true, Failure: permanent(v1alpha1.ReasonToolError,
				"the MCP server's task waits for something other than an answer, which Offstage does not offer")}
		}
		// A server may go on showing a question for a while after its answer.
		if !slices.Contains(t.Answered, key) {
			dialog.Round[key] = questionOf(&params)
		}
	}
	if outcome, waiting := t.suspension(dialog); waiting {
		return outcome, nil
	}
	return t.stillRunning(state), nil
}

func (t *task) suspension(dialog *dialogue) (runner.Outcome, bool) {
	outcome, waiting := dialog.suspension()
	asking := t.taskAddress
	asking.Asking = true
	outcome.Job = &runner.Job{Address: jsonvalue.Encode(asking)}
	return outcome, waiting
}

// fetchQuestion returns the question of a task that is not of the extension, or nil if none comes. Its server sends
// that in reply to a request for the result.
func (t *task) fetchQuestion(ctx context.Context) (*message, error) {
	waiting, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	request := t.newRequest(methodResult, nil)
	reply, err := t.exchange(waiting, request)
	if err == nil && reply.Method == "" {
		return nil, nil
	}
	// Otherwise the server would send the next question on the stream that nobody reads any more.
	notice := jsonvalue.Encode(map[string]json.RawMessage{"requestId": request.ID})
	_ = t.notify(ctx, &message{Method: "notifications/cancelled", Params: notice})
	if err != nil && waiting.Err() != nil {
		return nil, ctx.Err()
	}
	return reply, err
}

// answer sends the answers once every question has one that fits, and until then suspends again.
func (t *task) answer(ctx context.Context) (runner.Outcome, error) {
	dialog, err := resumeDialogue(t.attempt.Resume)
	if err != nil {
		return runner.Outcome{}, err
	}
	if outcome, waiting := t.suspension(dialog); waiting {
		return outcome, nil
	}
	responses, _ := dialog.responses()
	if t.isExtension() {
		_, err = t.exchange(ctx, t.newRequest(methodUpdate, responses))
	} else {
		for id, response := range responses {
			err = cmp.Or(err, t.notify(ctx, &message{ID: json.RawMessage(id), Result: jsonvalue.Encode(response)}))
		}
	}
	// A server refuses answers that it has had already, or no longer waits for. The next poll shows which.
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		t.Answered = slices.Sorted(maps.Keys(responses))
	case !refused || refusal.Code == jsonrpc.CodeInternalError:
		return runner.Outcome{}, err
	}
	t.Asking = false
	return runner.Outcome{Job: &runner.Job{Address: jsonvalue.Encode(t.taskAddress), PollAfter: afterAnswerDelay}}, nil
}

// StopJob cancels a task, and ends its session.
func (r *Runner) StopJob(ctx context.Context, attempt *runner.Attempt) error {
	t, err := r.taskOf(attempt)
	if err != nil {
		return err
	}
	_, err = t.exchange(ctx, t.newRequest(methodCancel, nil))
	if errors.Is(err, errSessionLost) {
		if _, err = t.moveToNewSession(ctx); err == nil {
			_, err = t.exchange(ctx, t.newRequest(methodCancel, nil))
		}
	}
	_, isGone := errors.AsType[*runner.JobError](err)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case refused && refusal.Code == jsonrpc.CodeMethodNotFound:
		return runner.ErrUnstoppable
	// Invalid params is the answer for a task that is unknown or has ended.
	case err == nil, isGone, refused && refusal.Code == jsonrpc.CodeInvalidParams:
		t.endSession(ctx)
		return nil
	default:
		return t.explain(err)
	}
}

// CloseJob ends a task's session.
func (r *Runner) CloseJob(ctx context.Context, attempt *runner.Attempt) {
	if t, err := r.taskOf(attempt); err == nil {
		t.endSession(ctx)
	}
}

func (t *task) endSession(ctx context.Context) {
	if t.Session != "" {
		// A server that misses this request expires the session by itself.
		_ = t.notify(ctx, nil)
	}
}
