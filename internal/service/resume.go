package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// ResumeRequest answers a task by way of its run.
type ResumeRequest struct {
	// Run names the run. It may repeat the run's options, context and thread, but not change them.
	// With UntilIdle, a new run takes over a background task that no run follows any more.
	Run RunRequest
	// ToolCallID or Task chooses among several suspended tasks.
	ToolCallID, Task string
	Answer           Answer
	// Key makes the request safe to repeat: a second one with the same key answers nothing. Its Resumed is not for
	// FollowResumed.
	Key string
}

// Resumed is a task that has been answered. FollowResumed delivers what comes of that.
type Resumed struct {
	Task *store.Call
	// stored is the task with its stored ids.
	stored *store.Call
	// cursor is where the log was just before the answer.
	cursor int64
}

// Resume answers a run's suspended task.
func (s *Service) Resume(ctx context.Context, caller Caller, request *ResumeRequest) (*Resumed, error) {
	run, err := s.run(ctx, caller, "get", request.Run.RunRef)
	if err != nil {
		return nil, err
	}
	user := caller.EndUser()
	if user != nil {
		// Otherwise they could learn the run's options by seeing which guesses are refused.
		if err := refuseOptions(&request.Run); err != nil {
			return nil, err
		}
		request.Run.Options = v1alpha1.RunOptions{}
	}
	if err := s.checkUnchanged(user.ShowRun(run), &request.Run); err != nil {
		return nil, err
	}
	// In this order, a repeat of the request either finds its key, or has yet to answer the suspension that was found.
	call, findErr := s.suspendedCall(caller, run, request)
	if earlier, err := s.answeredWith(run, request.Key); earlier != nil || err != nil {
		return &Resumed{Task: user.ShowCall(earlier)}, err
	}
	if findErr != nil {
		return nil, findErr
	}
	if err := authorizeOwn(ctx, caller, Action{"patch", Tasks, request.Run.Namespace, call.Name}); err != nil {
		return nil, err
	}
	answer := request.Answer
	if err := answer.complete(call); err != nil {
		return nil, err
	}
	// The suspension that was found is the one answered, even if another has opened since.
	open := call.Suspension.Number
	if cmp.Or(answer.Suspension, open) != open {
		return nil, Errorf(Conflict, "the open suspension of task %q is %d, not %d", call.Name, open, answer.Suspension)
	}
	if err := checkAnswerer(caller, call, &answer); err != nil {
		return nil, err
	}
	if err := ledger.CheckAnswer(call, answer.Data); err != nil {
		return nil, err
	}
	if request.Run.UntilIdle && call.Mode == store.ModeBackground && call.Follower == "" {
		if err := s.takeOverTask(ctx, caller, &request.Run, run, call); err != nil {
			return nil, err
		}
	}
	given := answer.given(caller)
	given.Key = request.Key
	answered, err := s.Ledger.Answer(call.Ref(), open, answer.Data, given)
	if err != nil {
		return nil, explainRefusal(caller, err)
	}
	return &Resumed{Task: user.ShowCall(answered.Call), stored: answered.Call, cursor: answered.Cursor}, nil
}

// checkUnchanged refuses an option that differs from the run's own, which would otherwise be ignored.
func (s *Service) checkUnchanged(run *store.Run, request *RunRequest) error {
	runContext, err := s.Store.Load(run.Context)
	if err != nil {
		return err
	}
	options := request.Options
	// The choice bound the first step alone, and the instructions may have had others added.
	options.ToolChoice = ""
	if strings.HasPrefix(run.Options.Instructions, options.Instructions) {
		options.Instructions = ""
	}
	changed := jsonvalue.FirstDifference(jsonvalue.Encode(options), jsonvalue.Encode(run.Options))
	switch thread := request.Thread; {
	case jsonvalue.FirstDifference(request.Context, runContext) != "":
		changed = "context"
	case thread.Name != "" && thread.Name != run.Thread.Name:
		changed = "memory.thread"
	case thread.Resource != "" && run.Thread.Resource != "" && thread.Resource != run.Thread.Resource:
		changed = "memory.resource"
	case changed == "":
		return nil
	}
	return invalid(changed,
		"differs from that of run %q, which keeps its own: leave it out, and put new data in resumeData", run.RunID)
}

// suspendedCalls returns the suspended tasks that a run made or follows.
func (s *Service) suspendedCalls(run *store.Run) ([]*store.Call, error) {
	calls, err := s.Store.SuspendedCalls(run.Conversation)
	return slices.DeleteFunc(calls, func(call *store.Call) bool {
		return call.Origin.Run != run.ID && call.Follower != run.ID
	}), err
}

// suspendedCall returns the one suspended task that a request means.
func (s *Service) suspendedCall(caller Caller, run *store.Run, request *ResumeRequest) (*store.Call, error) {
	calls, err := s.suspendedCalls(run)
	calls = slices.DeleteFunc(calls, func(call *store.Call) bool {
		otherCall := request.ToolCallID != "" && call.ToolCallID != request.ToolCallID
		otherTask := request.Task != "" && call.Name != request.Task
		return otherCall || otherTask || !caller.EndUser().OwnsCall(call)
	})
	switch {
	case err != nil:
		return nil, err
	case len(calls) == 0:
		return nil, Errorf(Conflict, "run %q has no suspended task that fits the request", request.Run.ID)
	case len(calls) > 1:
		return nil, invalid("toolCallId",
			"run %q has %d suspended tasks: name one with toolCallId or taskId", request.Run.ID, len(calls))
	}
	return calls[0], nil
}

// takeOverTask starts a run that follows a task of a finished one, with that one's options.
func (s *Service) takeOverTask(
	ctx context.Context, caller Caller, request *RunRequest, finished *store.Run, call *store.Call,
) error {
	if err := authorizeOwn(ctx, caller, Action{"create", Runs, request.Namespace, ""}); err != nil {
		return err
	}
	spec := v1alpha1.AgentRunSpec{
		Agent: v1alpha1.ObjectName(finished.Agent), FollowTask: v1alpha1.ObjectName(call.Name),
		UntilIdle: new(true), RunOptions: finished.Options,
	}
	spec.ToolChoice = ""
	if call.Thread.Name != "" {
		spec.Memory = &v1alpha1.RunMemory{Thread: call.Thread.Name, Resource: call.Thread.Resource}
	} else {
		spec.Resource = call.Thread.Resource
	}
	runContext, err := s.Store.Load(finished.Context)
	if err != nil {
		return err
	} else if runContext != nil {
		spec.Context = &apiextensionsv1.JSON{Raw: runContext}
	}
	// It does not count against an end user's open runs, since that could keep an outcome from its turn.
	own := &RunRequest{RunRef: request.RunRef, Traceparent: request.Traceparent, user: caller.EndUser()}
	_, err = s.createRun(ctx, ledger.Admission{Object: runObject(own, spec), Delay: finished.ObjectDelay})
	return err
}

// answeredWith returns the task that a run made or took over and that took an answer with a key, or nil.
func (s *Service) answeredWith(run *store.Run, key string) (*store.Call, error) {
	if key == "" {
		return nil, nil
	}
	calls, err := s.Store.CallsOf(run.ID)
	if err != nil {
		return nil, err
	}
	for _, name := range run.Inherited {
		call, err := s.Store.Task(TaskRef{Namespace: run.Namespace, Name: name})
		if err == nil {
			calls = append(calls, call)
		} else if AsError(err).Kind != NotFound {
			return nil, err
		}
	}
	index := slices.IndexFunc(calls, func(call *store.Call) bool { return call.AnsweredWith(key) })
	if index < 0 {
		return nil, nil
	}
	return calls[index], nil
}
