package service

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// ChatRef names a chat: a thread of which a client keeps its own copy, with one message for all that a run says.
// The methods for chats return records as they are stored, since no id of theirs reaches the client.
type ChatRef struct {
	ThreadRef
	Agent string
}

// ChatRequest is what is new in the history that the client of a chat has sent.
type ChatRequest struct {
	// Run has the chat as its thread, and no ID. Its Chat terms are empty if Continues is set.
	Run RunRequest
	// Continues is the id of the agent's message that the client wants the rest of.
	Continues string
	Answers   []ChatAnswer
}

// ChatAnswer is an answer that a client has put into one of its messages.
type ChatAnswer struct {
	Answer
	Task, Message string
}

// Chat takes a request's answers, and returns the run whose message the client is to get. That is a new run, unless
// the request continues a message or repeats one that the thread has.
func (s *Service) Chat(
	ctx context.Context, caller Caller, namespace string, read Deferred[*ChatRequest],
) (*store.Run, error) {
	if err := authorizeOwn(ctx, caller, Action{"create", Runs, namespace, ""}); err != nil {
		return nil, err
	}
	request, err := read()
	if err != nil {
		return nil, err
	}
	start := request.Run
	thread := store.ThreadID(namespace, caller.EndUser().StoredID(start.Thread.Name))
	if err := s.takeAnswers(ctx, caller, thread, request); err != nil {
		return nil, err
	}
	if request.Continues != "" {
		return s.chatRun(ctx, caller, &start, thread, ledger.RunOfMessage(request.Continues))
	}

	last := start.Chat.MessageIDs[len(start.Chat.MessageIDs)-1]
	place, err := s.Store.Work.PlaceOf(thread, last)
	switch known := err == nil; {
	case !known && !errors.Is(err, store.ErrNotFound):
		return nil, err
	case start.Chat.Regenerates:
		if err := authorizeOwn(ctx, caller, Action{"patch", Threads, namespace, start.Thread.Name}); err != nil {
			return nil, err
		}
		start.ID = ledger.ObjectName(start.Agent, rand.Text())
	case known:
		return s.chatRun(ctx, caller, &start, thread, place.Run)
	default:
		// A request that is repeated before its message is stored finds its run by this id.
		start.ID = ledger.ObjectName(start.Agent, string(jsonvalue.Encode([]string{start.Thread.Name, last})))
	}
	start.UntilIdle = true
	return s.start(ctx, caller, &start)
}

// takeAnswers passes over an answer that comes too late, unless it is in the message that the request continues.
// A client sends the others again with every message.
func (s *Service) takeAnswers(ctx context.Context, caller Caller, thread string, request *ChatRequest) error {
	var refusal error
	for _, answer := range request.Answers {
		_, err := s.AnswerTask(ctx, caller, TaskRef{Namespace: request.Run.Namespace, Name: answer.Task},
			func() (Answer, error) {
				_, err := s.Store.TaskOfThread(thread, answer.Task)
				return answer.Answer, orNotFound(err, "task", answer.Task)
			})
		if err == nil {
			continue
		}
		if kind := AsError(err).Kind; kind != Conflict && kind != NotFound && kind != Forbidden {
			return err
		}
		if refusal == nil && answer.Message == request.Continues {
			refusal = err
		}
	}
	return refusal
}

// chatRun returns a run of a chat by the id of its record.
func (s *Service) chatRun(
	ctx context.Context, caller Caller, request *RunRequest, thread, id string,
) (*store.Run, error) {
	isOfChat := func(run *store.Run) bool {
		return run.Thread.ID == thread && !run.Discarded && run.GoneAt.IsZero() && caller.EndUser().OwnsRun(run)
	}
	run, err := s.Store.Run(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !isOfChat(run) {
		return nil, Errorf(Conflict,
			"chat %q has no run for this message any more: load its messages, or send a new one", request.Thread.Name)
	} else if err != nil {
		return nil, err
	}
	if err := s.mayRead(ctx, caller, run); err != nil {
		return nil, err
	}
	if run.Agent != request.Agent {
		return nil, Errorf(Conflict, "another agent has answered this message")
	}
	return run, ledger.CheckResource(run.Thread, StoredResource(caller, "", request.Thread.Resource))
}

func (s *Service) mayRead(ctx context.Context, caller Caller, run *store.Run) error {
	return authorizeOwn(ctx, caller, Action{"get", Runs, run.Namespace, run.Name})
}

// ChatThread returns the thread of a chat with its current runs, or nil if the chat has yet to begin.
func (s *Service) ChatThread(ctx context.Context, caller Caller, ref ChatRef) (*store.Thread, []*store.Run, error) {
	thread, err := s.thread(ctx, caller, "get", ref.ThreadRef)
	if err != nil {
		if AsError(err).Kind == NotFound {
			err = nil
		}
		return nil, nil, err
	}
	runs, err := s.Store.CurrentRuns(thread.ID)
	return thread, slices.DeleteFunc(runs, func(run *store.Run) bool {
		return run.Erased || run.Agent != ref.Agent || !caller.EndUser().OwnsRun(run)
	}), err
}

// ChatRuns returns the runs whose messages a client that has lost its stream may lack, oldest first.
func (s *Service) ChatRuns(ctx context.Context, caller Caller, ref ChatRef) ([]*store.Run, error) {
	_, runs, err := s.ChatThread(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return run.Discarded })
	for _, run := range runs {
		if err := s.mayRead(ctx, caller, run); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// CancelChat cancels the runs and tasks of a chat, and reports whether there were any.
func (s *Service) CancelChat(ctx context.Context, caller Caller, ref ChatRef) (stopped bool, err error) {
	_, runs, err := s.ChatThread(ctx, caller, ref)
	if err != nil {
		return false, err
	}
	runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return !run.Open() && !run.HasOpenTasks() })
	refs := make([]store.Ref, len(runs))
	for i, run := range runs {
		if err := authorizeOwn(ctx, caller, Action{"patch", Runs, run.Namespace, run.Name}); err != nil {
			return false, err
		}
		refs[i] = run.Ref()
	}
	return len(refs) > 0, s.Ledger.CancelRuns(refs, cancelledBy(caller))
}

// Question is the open suspension of a task, as a caller may see it.
type Question struct {
	Number   int32
	Approval bool
	// Answerable says that the caller may answer. Payload is set only then.
	Answerable bool
	Payload    payload.Value
}

// QuestionOf returns what a task of a chat's thread waits for, or nil.
func (s *Service) QuestionOf(ctx context.Context, caller Caller, thread, task string) (*Question, error) {
	call, err := s.Store.TaskOfThread(thread, task)
	if errors.Is(err, store.ErrNotFound) || err == nil && !call.Suspended() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	question := &Question{Number: call.Suspension.Number, Approval: call.Suspension.Approval}
	if user := caller.EndUser(); user != nil {
		// The thread may have tasks of staff, or of an agent that this token is not for.
		question.Answerable = call.Suspension.ForEndUser && user.OwnsCall(call)
	} else {
		question.Answerable, err = May(ctx, caller, Action{"patch", Tasks, call.Namespace, call.Name})
		if err != nil {
			return nil, err
		}
	}
	if question.Answerable {
		question.Payload = call.Suspension.Payload
	}
	return question, nil
}
