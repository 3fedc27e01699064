package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

// revisitEvery is how soon a session sees that somebody else has answered a suspended run, whose stream has ended.
const revisitEvery = time.Second

// errLeft means that the user closed the keyboard.
var errLeft = errors.New("left")

// session shows runs as they go, and takes the user's answers. Its fields belong to the goroutine in
// [session.until]; the readers of streams send it functions to call.
type session struct {
	*app
	board
	updates chan func() error
	// interactive says that a person can answer, and patient that a suspended run is waited for.
	interactive, patient bool

	// following counts the streams that are being read.
	following int
	// parked holds the cursor of each suspended run.
	parked map[string]string
	// last is the record of the run whose stream ended last.
	last wire.Run
	// shown holds cursors, if two streams may bring the same chunk: that of a run goes on into the run that takes over.
	shown map[string]bool

	questions []wire.Task
	// asked holds the latest suspension of each task that has been put to the user. Its keys are record
	// ids, because a later task may take the same name.
	asked map[string]int32
	lines <-chan terminal.Entry
	// prompt is shown while nothing is asked, and onLine takes the lines that answer nothing.
	prompt string
	onLine func(context.Context, string) error
}

func (a *app) newSession() *session {
	var answer io.Writer = os.Stdout
	if a.output != "" {
		answer = io.Discard
	}
	screen := terminal.NewScreen(answer, os.Stderr)
	return &session{
		app: a, board: board{screen: screen, showNamespace: a.allNamespaces}, updates: make(chan func() error, 256),
		interactive: screen.CanListen(os.Stdin), patient: screen.CanListen(os.Stdin),
		parked: map[string]string{}, asked: map[string]int32{}, prompt: " ",
	}
}

// settled reports whether no run is left to wait for.
func (s *session) settled() bool { return s.following == 0 && (len(s.parked) == 0 || !s.patient) }

func never() bool { return false }

// until runs the session until it is done.
func (s *session) until(ctx context.Context, done func() bool) (err error) {
	frames, revisits := time.Tick(spinnerStep), time.Tick(revisitEvery)
	for err == nil && !done() {
		if len(s.updates) == 0 {
			s.draw()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case update := <-s.updates:
			err = update()
		case line, open := <-s.lines:
			if !open {
				return errLeft
			}
			s.take(ctx, line)
		case <-frames:
			s.draw()
		case <-revisits:
			s.revisit(ctx)
		}
	}
	return err
}

func (s *session) draw() {
	s.screen.SetPrompt(s.currentPrompt())
	s.screen.Draw(s.status())
}

func (s *session) post(ctx context.Context, update func() error) {
	select {
	case s.updates <- update:
	case <-ctx.Done():
	}
}

// follow shows a run's stream to its end.
func (s *session) follow(ctx context.Context, stream *client.Stream) {
	s.following++
	go s.readRun(ctx, stream, "")
}

// revisit looks whether the suspended runs have gone on.
func (s *session) revisit(ctx context.Context) {
	for id, cursor := range s.parked {
		delete(s.parked, id)
		s.following++
		go func() {
			stream, err := s.client.StreamRun(ctx, id, cursor)
			switch {
			case err == nil:
				s.readRun(ctx, stream, cursor)
			case lasting(err):
				s.post(ctx, func() error { return err })
			default:
				// An approval may take days, and outlast a manager.
				s.post(ctx, func() error { s.following--; s.parked[id] = cursor; return nil })
			}
		}()
	}
}

// lasting reports whether an error would be the same after the manager has come back.
func lasting(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrForbidden) || errors.Is(err, client.ErrUnauthorized)
}

// awaitLastRun is lastRun, but a patient session outlasts a manager that goes just as the stream has ended.
func (s *session) awaitLastRun(ctx context.Context, runID string) (wire.Run, error) {
	for {
		run, err := s.lastRun(ctx, runID)
		if err == nil || !s.patient || lasting(err) {
			return run, err
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(revisitEvery):
		}
	}
}

func (s *session) readRun(ctx context.Context, stream *client.Stream, from string) {
	cursor, err := s.read(ctx, stream, from)
	run := wire.Run{RunID: stream.RunID, Status: statusSuspended}
	if err == nil && (cursor != from || from == "") {
		if run, err = s.awaitLastRun(ctx, stream.RunID); run.Status == statusSuspended {
			s.findQuestions(ctx, run.RunID)
		}
	}
	s.post(ctx, func() error {
		s.following--
		if err != nil {
			return fmt.Errorf("run %s: %w", stream.RunID, err)
		}
		if s.ended(run, cursor); isOpen(run.Status) && run.Status != statusSuspended {
			// The answer came just after the stream's end.
			s.revisit(ctx)
		}
		return nil
	})
}

// read hands a stream's chunks to the session, and returns the last cursor.
func (s *session) read(ctx context.Context, stream *client.Stream, cursor string) (string, error) {
	for chunk, err := range stream.Chunks() {
		if err != nil {
			return cursor, err
		}
		cursor = chunk.Cursor
		s.post(ctx, func() error { return s.receive(chunk) })
		if chunk.Type == wire.ChunkTaskSuspended {
			change, _ := client.Payload[wire.TaskChange](chunk)
			s.findQuestion(ctx, change.Namespace, change.TaskID, change.Suspension)
		}
	}
	return cursor, nil
}

func (s *session) receive(chunk client.Chunk) error {
	if s.shown != nil && chunk.Type != wire.ChunkResync {
		if s.shown[chunk.Cursor] {
			return nil
		}
		s.shown[chunk.Cursor] = true
	}
	s.dropAnswered(chunk)
	s.show(chunk)
	if s.output == formatChunks {
		return printJSONLine(chunk.Chunk)
	}
	return nil
}

func (s *session) ended(run wire.Run, cursor string) {
	if isOpen(run.Status) {
		s.parked[run.RunID] = cursor
	} else if run.Reason != v1alpha1.ReasonSucceeded && (run.RunID != s.last.RunID || isOpen(s.last.Status)) {
		note := terminal.Note{Colour: terminal.Yellow, Mark: "!", Text: describeRun(run)}
		if outcome(run.Status) != nil {
			note.Colour, note.Mark = terminal.Red, "✗"
		}
		s.screen.Note(note)
	}
	if s.shown != nil && run.ContinuedBy != "" {
		// A chat follows its thread, and so the run that answers for the tasks which this one had inherited.
		s.parked[run.ContinuedBy] = cursor
	}
	s.last = run
	if s.following == 0 && len(s.parked) == 0 {
		s.rows, s.thinking = nil, false
	}
}

func describeRun(run wire.Run) string {
	return describe("run "+run.RunID, run.Status, run.Reason, run.Message)
}

func describe(what, status, reason, message string) string {
	if isOpen(status) {
		status = "is " + status
	}
	if message != "" {
		reason += ": " + message
	}
	return fmt.Sprintf("%s %s (%s)", what, status, reason)
}
