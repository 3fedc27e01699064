package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

func isApproval(task wire.Task) bool { return task.Reason == v1alpha1.ReasonAwaitingApproval }

// findQuestions finds the suspensions that a run's stream has no chunk for.
func (s *session) findQuestions(ctx context.Context, runID string) {
	// A user who may not list tasks could not answer them either.
	list, _ := s.client.ListTasks(ctx, client.TaskFilter{TaskScope: client.TaskScope{RunID: runID}, Statuses: []string{statusSuspended}})
	for _, task := range list.Tasks {
		s.findQuestion(ctx, task.Namespace, task.ID, task.Suspension)
	}
}

// findQuestion asks the task itself, because a replayed chunk may have been answered long ago.
func (s *session) findQuestion(ctx context.Context, namespace, name string, suspension int32) {
	task, err := s.client.In(namespace).GetTask(ctx, name)
	if err == nil && task.Status == statusSuspended && task.Suspension == suspension {
		s.post(ctx, func() error { return s.ask(ctx, task) })
	}
}

func (s *session) ask(ctx context.Context, task wire.Task) (err error) {
	if s.asked[task.RecordID] >= task.Suspension {
		return nil
	}
	s.asked[task.RecordID] = task.Suspension
	if !s.interactive {
		s.screen.Note(questionNote(task))
		s.screen.Note(terminal.Note{Mark: " ", Detail: s.answerHint(task)})
		return nil
	}
	s.questions = append(s.questions, task)
	if len(s.questions) == 1 {
		s.screen.Note(questionNote(task))
	}
	if s.lines == nil {
		s.lines, err = s.screen.Listen(ctx, os.Stdin, s.prompt)
	}
	return err
}

// questionNote shows the whole payload, since what is approved must be what was seen.
func questionNote(task wire.Task) terminal.Note {
	verb := " asks:"
	if isApproval(task) {
		verb = " needs approval:"
	}
	body := strings.ReplaceAll("\n"+indented(task.SuspendPayload), "\n", "\n  ")
	return terminal.Note{Colour: terminal.Yellow, Mark: "?", Text: task.ID + verb + body}
}

func (a *app) answerHint(task wire.Task) string {
	namespace := ""
	if a.allNamespaces {
		namespace = task.Namespace
	}
	if isApproval(task) {
		return a.hint(namespace, "approve", task.ID) + "   # or deny"
	}
	return a.hint(namespace, "resume", task.ID, "DATA")
}

// question is the one that the user has been shown. Its note waits for the end of the agent's text.
func (s *session) question() (wire.Task, bool) {
	if len(s.questions) == 0 || s.screen.HoldsNotes() {
		return wire.Task{}, false
	}
	return s.questions[0], true
}

func (s *session) currentPrompt() string {
	switch task, open := s.question(); {
	case !open:
		return s.prompt
	case isApproval(task):
		return "Approve " + task.ID + "? [y/n] "
	case s.onLine != nil:
		return "(/answer for " + task.ID + ") " + s.prompt
	default:
		return "Answer " + task.ID + ": "
	}
}

// handleLine acts on a line. Whatever goes wrong is only a note, so that the user can try again.
func (s *session) handleLine(ctx context.Context, entry terminal.Entry) {
	if err := s.interpret(ctx, strings.TrimSpace(entry.Text), entry.Prompt); err != nil {
		s.screen.Note(terminal.Note{Colour: terminal.Red, Mark: "!", Text: describeError(err)})
	}
}

// interpret decides whether a line answers the open question or goes to onLine. The line answers only if the prompt
// under which it was begun is still shown, so that nobody approves a call which they have not seen.
func (s *session) interpret(ctx context.Context, line, prompt string) error {
	task, open := s.question()
	promptChanged := open && prompt != s.currentPrompt()
	open = open && !promptChanged
	word, rest, _ := strings.Cut(line, " ")
	word = strings.ToLower(strings.TrimRight(word, ",.!:"))
	switch {
	case line == "":
		return nil
	case promptChanged && (s.onLine == nil || rest == "" || word == "/answer"):
		return errors.New("a question came while you typed, so nothing was sent; read it and type again")
	case open && isApproval(task) && (word == "y" || word == "yes") && rest == "":
		return s.answer(ctx, task, verdict(true, ""))
	case open && isApproval(task) && (word == "n" || word == "no"):
		return s.answer(ctx, task, verdict(false, strings.TrimSpace(rest)))
	case open && word == "/answer":
		line = rest
	case s.onLine != nil:
		return s.onLine(ctx, line)
	case !open:
		return nil
	case isApproval(task):
		return errors.New("type y, n, or n and a reason; Ctrl-C leaves it for later")
	}
	data, err := jsonvalue.Answer(line)
	if err != nil {
		return err
	}
	return s.answer(ctx, task, data)
}

func (s *session) answer(ctx context.Context, task wire.Task, data []byte) error {
	answer := wire.Resume{ResumeData: data, Suspension: task.Suspension, RecordID: task.RecordID}
	_, err := s.client.In(task.Namespace).ResumeTask(ctx, task.ID, answer)
	if err == nil || errors.Is(err, client.ErrConflict) || errors.Is(err, client.ErrNotFound) {
		s.dropQuestion(task.Namespace, task.ID)
		s.revisit(ctx)
	}
	if err != nil {
		return fmt.Errorf("not answered: %w", err)
	}
	return nil
}

// dropAnswered withdraws a question that has been settled elsewhere.
func (s *session) dropAnswered(chunk client.Chunk) {
	switch chunk.Type {
	case wire.ChunkTaskRunning, wire.ChunkTaskResumed, wire.ChunkTaskCompleted, wire.ChunkTaskFailed, wire.ChunkTaskCancelled:
	default:
		return
	}
	if len(s.questions) == 0 {
		return
	}
	change, _ := client.Payload[wire.TaskChange](chunk)
	s.dropQuestion(change.Namespace, change.TaskID)
}

func (s *session) dropQuestion(namespace, name string) {
	at := slices.IndexFunc(s.questions, func(task wire.Task) bool { return task.Namespace == namespace && task.ID == name })
	if at < 0 {
		return
	}
	s.questions = slices.Delete(s.questions, at, at+1)
	if at == 0 && len(s.questions) > 0 {
		s.screen.Note(questionNote(s.questions[0]))
	}
}
