package store

import (
	"encoding/json"
	"slices"
	"sync/atomic"
)

const (
	// maxWindowBytes bounds one window in memory, and maxWindowsBytes all of them. Others are read for each step.
	maxWindowBytes  = 256 << 10
	maxWindowsBytes = 32 << 20
	// anyLength is the length of a window that holds all of its thread.
	anyLength = -1
)

var windowsBytes atomic.Int64

// windows holds what the next step of each open run will show the model, so that it need not be read.
type windows struct {
	byRun map[string]*window
	// epoch counts the changes after which a window that was being read may be out of date.
	epoch int
}

type window struct {
	thread string
	// others is the number of other runs' messages that it was read with.
	others   int64
	bookmark Bookmark
	messages []Message
	size     int
}

// appended is a message that a commit adds to a thread.
type appended struct {
	Message
	thread string
}

// Window is what a step can show its model. The caller must change none of it, and Fill a copy of the messages.
type Window struct {
	// Messages are in order. They are the run's own and the last of the others on its thread, as far as the
	// Bookmark allows.
	Messages []Message
	Bookmark Bookmark
	// Inbox holds the calls whose outcomes wait on the thread, in the order in which they ended.
	Inbox []*Call
}

// Window returns the window of a run that holds its thread, with at least a number of other runs' messages.
func (s *Store) Window(run *Run, others int64) (seen Window, err error) {
	var epoch int
	held := false
	s.view(run.Conversation, func(c *conversation) {
		waits := func(call *Call) bool { return call.Inbox != 0 && call.Thread.ID == run.Thread.ID }
		seen.Inbox = collect(waits, c.calls)
		epoch = c.windows.epoch
		if w := c.windows.byRun[run.ID]; w != nil && (w.others == others || w.others == anyLength) {
			seen.Messages, seen.Bookmark, held = slices.Clip(w.messages), w.bookmark, true
		}
	})
	slices.SortFunc(seen.Inbox, byInbox)
	if held {
		return seen, nil
	}
	if seen.Messages, seen.Bookmark, err = s.Work.window(run, others); err != nil {
		return Window{}, err
	}
	s.view(run.Conversation, func(c *conversation) {
		if c.windows.epoch == epoch && c.owned() {
			c.startWindow(run, others)
			c.windows.byRun[run.ID].bookmark = seen.Bookmark
			c.extendWindow(run.ID, seen.Messages...)
		}
	})
	return seen, nil
}

// window reads messages and the bookmark in one query. The bookmark's row has no position, and so comes first.
func (r *Reader) window(run *Run, others int64) (messages []Message, bookmark Bookmark, err error) {
	const start = `COALESCE((SELECT start FROM bookmarks WHERE id = $4), 0)`
	err = r.each(func(r row) error {
		var message Message
		body, err := message.scan(r)
		if err != nil {
			return err
		} else if message.Position == 0 {
			return json.Unmarshal(body, &bookmark)
		}
		err = message.decode(body)
		messages = append(messages, message)
		return err
	}, `SELECT `+messageColumns+` FROM messages WHERE run = $2 AND position >= `+start+`
		UNION ALL
		SELECT `+messageColumns+` FROM messages, bookmarks
			WHERE id = $4 AND run = $2 AND position BETWEEN first_pinned AND last_pinned
		UNION ALL
		SELECT * FROM (
			SELECT `+messageColumns+` FROM messages WHERE thread = $1 AND run <> $2 AND position >= `+start+`
			ORDER BY position DESC LIMIT $3
		) AS latest
		UNION ALL
		SELECT 0, '', 0, state FROM bookmarks WHERE id = $4
		ORDER BY position`, run.Thread.ID, run.ID, others, bookmarkID(run))
	return messages, bookmark, err
}

func (c *conversation) startWindow(run *Run, others int64) {
	if c.windows.byRun == nil {
		c.windows.byRun = map[string]*window{}
	}
	c.dropWindow(run.ID)
	c.windows.byRun[run.ID] = &window{thread: run.Thread.ID, others: others}
}

// extendWindows brings the windows up to date with writes that the state has yet to take in.
func (c *conversation) extendWindows(w *writes) {
	if w.rewinds {
		c.dropWindows()
		return
	}
	for id, run := range w.runs {
		isNew := run != nil && c.runs[id] == nil && run.Steps == 0
		if isNew && (c.version == 0 || run.Thread.ID == id) {
			c.startWindow(run, anyLength)
		}
	}
	for _, saved := range w.bookmarks {
		c.windows.epoch++
		for id, window := range c.windows.byRun {
			if id == saved.run && window.bookmark.Start == saved.Start {
				window.bookmark = saved.Bookmark
			} else if window.thread == saved.thread {
				c.dropWindow(id)
			}
		}
	}
	for _, message := range w.appends {
		c.windows.epoch++
		for id, window := range c.windows.byRun {
			if id == message.Run {
				c.extendWindow(id, message.Message)
			} else if window.thread == message.thread {
				c.dropWindow(id)
			}
		}
	}
}

func (c *conversation) extendWindow(run string, messages ...Message) {
	w := c.windows.byRun[run]
	for _, message := range messages {
		// A read may have seen a commit before the state did.
		if n := len(w.messages); n == 0 || message.Position > w.messages[n-1].Position {
			w.messages, w.size = append(w.messages, message), w.size+message.size
			windowsBytes.Add(int64(message.size))
		}
	}
	if w.size > maxWindowBytes || windowsBytes.Load() > maxWindowsBytes {
		c.dropWindow(run)
	}
}

func (c *conversation) dropWindow(run string) {
	if w := c.windows.byRun[run]; w != nil {
		windowsBytes.Add(-int64(w.size))
		delete(c.windows.byRun, run)
	}
}

func (c *conversation) dropWindows() {
	c.windows.epoch++
	for run := range c.windows.byRun {
		c.dropWindow(run)
	}
}
