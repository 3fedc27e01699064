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

// revisitInterval is how soon a session sees that somebody else has answered a suspended run, whose stream has ended.
const revisitInterval = time.Second

// errLeft means that the user closed the keyboard.
var errLeft = errors.New("left")

// session shows runs as they go, and takes the user's answers. Its fields belong to the goroutine in
// [session.runUntil]; the readers of streams send it functions to call.
type session struct {
	*app
	board
	updates chan func() error
	// interactive says that a person can answer, and waitsForAnswers that the session outlasts a suspension.
	interactive, waitsForAnswers bool

	// openStreams counts the streams that are being read.
	openStreams int
	// toRevisit holds the cursor of each run that may go on although its stream has ended. A run that the session
	// follows is either here or counted in openStreams, so the session is settled when both are empty.
	toRevisit map[string]string
	// last is the record of the run whose stream ended last.
	last wire.Run
	// shownCursors is set only in a chat, where two streams may bring the same chunk, because a run's stream continues
	// into the run that takes over.
	shownCursors map[string]bool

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
	var reply io.Writer = os.Stdout
	if a.output != "" {
		reply = io.Discard
	}
	screen := terminal.NewScreen(reply, os.Stderr)
	return &session{
		app: a, board: board{screen: screen, showNamespace: a.allNamespaces}, updates: make(chan func() error, 256),
		interactive: screen.CanListen(os.Stdin), waitsForAnswers: screen.CanListen(os.Stdin),
		toRevisit: map[string]string{}, asked: map[string]int32{}, prompt: " ",
	}
}

// settled reports whether no run is left to wait for.
func (s *session) settled() bool {
	return s.openStreams == 0 && (len(s.toRevisit) == 0 || !s.waitsForAnswers)
}

func never() bool { return false }

// runUntil handles updates and typed lines, and redraws the screen, until done returns true.
func (s *session) runUntil(ctx context.Context, done func() bool) (err error) {
	frames, revisits := time.Tick(spinnerStep), time.Tick(revisitInterval)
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
			s.handleLine(ctx, line)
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
	s.openStreams++
	go s.readRun(ctx, stream, "")
}

// revisit reopens the streams of the runs in toRevisit, to see whether they have gone on.
func (s *session) revisit(ctx context.Context) {
	for id, cursor := range s.toRevisit {
		delete(s.toRevisit, id)
		s.openStreams++
		go func() {
			stream, err := s.client.StreamRun(ctx, id, cursor)
			switch {
			case err == nil:
				s.readRun(ctx, stream, cursor)
			case isPermanent(err):
				s.post(ctx, func() error { return err })
			default:
				// An approval may take days, and outlast a manager.
				s.post(ctx, func() error {
					s.openStreams--
					s.toRevisit[id] = cursor
					return nil
				})
			}
		}()
	}
}

// isPermanent reports whether an error would be the same after the manager has come back.
func isPermanent(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrForbidden) || errors.Is(err, client.ErrUnauthorized)
}

// awaitLastRun is lastRun, but a session that waits for answers keeps trying while the manager is unavailable.
func (s *session) awaitLastRun(ctx context.Context, runID string) (wire.Run, error) {
	for {
		run, err := s.lastRun(ctx, runID)
		if err == nil || !s.waitsForAnswers || isPermanent(err) {
			return run, err
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(revisitInterval):
		}
	}
}

// readRun reads a run's stream from a cursor to its end, and then tells the session what state the run is in.
// A revisit that brings no chunk shows that the run is still suspended, so its record is not read again.
func (s *session) readRun(ctx context.Context, stream *client.Stream, from string) {
	cursor, err := s.read(ctx, stream, from)
	run := wire.Run{RunID: stream.RunID, Status: statusSuspended}
	if err == nil && (cursor != from || from == "") {
		run, err = s.awaitLastRun(ctx, stream.RunID)
		if run.Status == statusSuspended {
			s.findQuestions(ctx, run.RunID)
		}
	}
	s.post(ctx, func() error {
		s.openStreams--
		if err != nil {
			return fmt.Errorf("run %s: %w", stream.RunID, err)
		}
		s.streamEnded(run, cursor)
		if isOpen(run.Status) && run.Status != statusSuspended {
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
	if s.shownCursors != nil && chunk.Type != wire.ChunkResync {
		if s.shownCursors[chunk.Cursor] {
			return nil
		}
		s.shownCursors[chunk.Cursor] = true
	}
	s.dropAnswered(chunk)
	s.show(chunk)
	if s.output == formatChunks {
		return printJSONLine(chunk.Chunk)
	}
	return nil
}

func (s *session) streamEnded(run wire.Run, cursor string) {
	if isOpen(run.Status) {
		s.toRevisit[run.RunID] = cursor
	} else if run.Reason != v1alpha1.ReasonSucceeded && (run.RunID != s.last.RunID || isOpen(s.last.Status)) {
		note := terminal.Note{Colour: terminal.Yellow, Mark: "!", Text: describeRun(run)}
		if exitFor(run.Status) != nil {
			note.Colour, note.Mark = terminal.Red, "✗"
		}
		s.screen.Note(note)
	}
	if s.shownCursors != nil && run.ContinuedBy != "" {
		// A chat follows its thread, and so the run that replies to the tasks which this one had inherited.
		s.toRevisit[run.ContinuedBy] = cursor
	}
	s.last = run
	if s.openStreams == 0 && len(s.toRevisit) == 0 {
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
