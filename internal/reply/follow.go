package reply

import (
	"context"

	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

// Follow tells a run's reply from its start, until the run has finished or can only wait for answers. If a later
// run takes over its tasks, the reply goes on with that one's.
func (c *Client) Follow(ctx context.Context, run *store.Run, to Listener) (*Result, error) {
	r := c.newReader(ctx, run, to)
	return r.readToEnd(func() error { return c.FollowRun(ctx, c.Caller, run, r.cursor, 0, r) })
}

// FollowOwn is Follow that ends where a later run takes over.
func (c *Client) FollowOwn(ctx context.Context, run *store.Run, to Listener) (*Result, error) {
	r := c.newReader(ctx, run, to)
	return r.readToEnd(func() (err error) {
		r.result.Continued, err = c.FollowAlone(ctx, c.Caller, run, r.cursor, r)
		return err
	})
}

func (c *Client) newReader(ctx context.Context, run *store.Run, to Listener) *reader {
	return &reader{to: to, waiting: func() ([]service.Waiting, error) { return c.WaitingTasks(ctx, c.Caller, run) }}
}

// readToEnd calls follow, which reads from the cursor to the end of the stream.
//
// A stream also ends when its run is suspended. If the answer comes just then, no task is found waiting and yet the
// run has not finished. So a stream that has had questions is read again, until one is open or nothing more comes.
func (r *reader) readToEnd(follow func() error) (*Result, error) {
	for {
		before := r.cursor
		err := follow()
		asking := len(r.asked) > 0 && r.result.Failure == nil
		if err == nil && asking {
			r.result.Waits, err = r.waits()
		}
		if err != nil {
			return nil, err
		}
		if !asking || len(r.result.Waits) > 0 || r.cursor == before {
			// A step whose call waits for an answer has its text, but has yet to finish.
			return &r.result, r.endParagraph(payload.Value{})
		}
	}
}
