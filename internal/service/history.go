package service

import (
	"context"
	"errors"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

// Visit takes an event of the log with its id. It must not change it.
type Visit func(id int64, e *event.Event) error

// errEnough ends a read early.
var errEnough = errors.New("enough has been read")

// readLog visits all events that read finds after a cursor, and moves the cursor past each.
func readLog(
	ctx context.Context, cursor *int64, read func(after int64) ([]store.Segment, bool, error), visit Visit,
) error {
	defer memory.ClaimOf(ctx).Release()
	for more := true; more; {
		var segments []store.Segment
		var err error
		if segments, more, err = readPage(ctx, func() ([]store.Segment, bool, error) { return read(*cursor) }); err != nil {
			return err
		}
		for _, segment := range segments {
			for id, e := range segment.After(*cursor) {
				if err := visit(id, e); errors.Is(err, errEnough) {
					return nil
				} else if err != nil {
					return err
				}
				*cursor = id
			}
		}
	}
	return nil
}

// Prompt returns the last message of a user that a run was started with. It is empty if there was none.
func (s *Service) Prompt(ctx context.Context, run *store.Run) (chat.Message, error) {
	prompt, err := s.Store.Prompt(ctx, run)
	if errors.Is(err, store.ErrNotFound) {
		return chat.Message{}, nil
	}
	return prompt, err
}

// ReadTurns visits the events that a run's own turns have had so far.
func (s *Service) ReadTurns(ctx context.Context, run *store.Run, visit Visit) error {
	return readLog(ctx, new(int64), func(after int64) ([]store.Segment, bool, error) {
		return s.Store.TurnEvents(run.ID, after)
	}, visit)
}

// ReadOutput visits a task's output after a cursor, for as long as visit asks for more, and reports whether any
// is left.
func (s *Service) ReadOutput(
	ctx context.Context, call *store.Call, after int64, visit func(int64, *event.Event) (more bool, err error),
) (left bool, err error) {
	wanted := true
	err = s.readOutput(ctx, call, &after, func(id int64, e *event.Event) (err error) {
		if !wanted {
			left = true
			return errEnough
		}
		wanted, err = visit(id, e)
		return err
	})
	return left, err
}

func (s *Service) readOutput(ctx context.Context, call *store.Call, cursor *int64, visit Visit) error {
	read := func(after int64) ([]store.Segment, bool, error) { return s.Store.OutputEvents(call, after) }
	return readLog(ctx, cursor, read, func(id int64, e *event.Event) error {
		if e.Type != event.TaskOutput {
			return nil
		}
		return visit(id, e)
	})
}

// ThreadRuns returns a page of a thread's runs. The thread need not exist yet.
func (s *Service) ThreadRuns(
	ctx context.Context, caller Caller, ref ThreadRef, page store.Page,
) (*store.Listing[*store.Run], error) {
	if err := s.checkThreadRuns(ctx, caller, ref); err != nil {
		return nil, err
	}
	search := store.RunSearch{Namespace: ref.Namespace, ThreadName: ref.Name, Resource: ref.Resource}
	return s.Store.SearchRuns(search, page)
}

// checkThreadRuns returns nil if the caller may read a thread, and any run that it has or gets.
func (s *Service) checkThreadRuns(ctx context.Context, caller Caller, ref ThreadRef) error {
	if err := caller.Authorize(ctx, Action{"get", Threads, ref.Namespace, ref.Name}); err != nil {
		return err
	}
	return caller.Authorize(ctx, Action{"get", Runs, ref.Namespace, ""})
}
