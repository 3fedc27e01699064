package store

import (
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
	others   int32
	messages []Message
	size     int
}

// appended is a message that a commit adds to a thread.
type appended struct {
	Message
	thread string
}

// Window returns, in order, all of a run's messages and the last of the others on its thread, and the calls whose
// outcomes wait on that thread in the order in which they ended. The run must hold the thread. The caller must
// change none of it, and Fill a copy of the messages.
func (s *Store) Window(run *Run, others int32) (messages []Message, inbox []*Call, err error) {
	var epoch int
	held := false
	s.view(run.Conversation, func(c *conversation) {
		inbox = collect(func(call *Call) bool { return call.Inbox != 0 && call.Thread.ID == run.Thread.ID }, c.calls)
		epoch = c.windows.epoch
		if w := c.windows.byRun[run.ID]; w != nil && (w.others == others || w.others == anyLength) {
			messages, held = slices.Clip(w.messages), true
		}
	})
	slices.SortFunc(inbox, byInbox)
	if held {
		return messages, inbox, nil
	}
	if messages, err = s.Work.window(run, others); err != nil {
		return nil, nil, err
	}
	s.view(run.Conversation, func(c *conversation) {
		if c.windows.epoch == epoch && c.owned() {
			c.startWindow(run, others)
			c.extendWindow(run.ID, messages...)
		}
	})
	return messages, inbox, nil
}

func (c *conversation) startWindow(run *Run, others int32) {
	if c.windows.byRun == nil {
		c.windows.byRun = map[string]*window{}
	}
	c.dropWindow(run.ID)
	c.windows.byRun[run.ID] = &window{thread: run.Thread.ID, others: others}
}

// extendWindows brings the windows up to date with writes that the state has yet to take in.
func (c *conversation) extendWindows(w *writes) {
	for id, run := range w.runs {
		isNew := run != nil && c.runs[id] == nil && run.Steps == 0
		if isNew && (c.version == 0 || run.Thread.ID == id) {
			c.startWindow(run, anyLength)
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
