package watch

import (
	"sync"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// observeRecords runs on the way back from a commit, so it leaves all encoding to the watchers.
func (h *Hub) observeRecords(changes *store.Changes) {
	h.mutex.RLock()
	defer h.mutex.RUnlock()
	if len(h.watchers) == 0 {
		return
	}
	for _, run := range changes.Runs {
		h.offer(&run.Lifecycle, recordChange("run/"+run.ID, func() wire.RecordFrame { return runFrame(run) }),
			func(f *Filter) bool { return f.Runs != nil && f.Runs(run) })
	}
	for _, call := range changes.Calls {
		if call.Mode != store.ModeInline {
			h.offer(&call.Lifecycle, recordChange("task/"+call.ID, func() wire.RecordFrame { return taskFrame(call) }),
				func(f *Filter) bool { return f.Tasks != nil && f.Tasks(call) })
		}
	}
	if changes.Missed {
		for w := range h.watchers {
			if w.filter.wantsRecords() {
				w.mailbox.miss()
			}
		}
	}
}

func (h *Hub) offer(record *store.Lifecycle, change *Change, wanted func(*Filter) bool) {
	for w := range h.watchers {
		if w.filter.covers(record.Namespace) && wanted(&w.filter) {
			w.mailbox.add(change)
		}
	}
}

func recordChange(key string, frame func() wire.RecordFrame) *Change {
	return &Change{key: key, Frame: sync.OnceValue(func() []byte { return jsonvalue.Encode(frame()) })}
}

func runFrame(run *store.Run) wire.RecordFrame {
	return wire.RecordFrame{Type: wire.FrameRun, Run: new(render.Run(run)), Deleted: run.Erased || !run.GoneAt.IsZero()}
}

func taskFrame(call *store.Call) wire.RecordFrame {
	// A task with no object is gone as soon as it ends, but is kept, and so is any task of a named thread.
	dropped := !call.GoneAt.IsZero() && !call.Objectless() && call.Thread.Name == ""
	return wire.RecordFrame{Type: wire.FrameTask, Task: new(render.TaskWithHistory(call)), Deleted: call.Erased || dropped}
}
