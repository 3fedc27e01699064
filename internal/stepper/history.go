package stepper

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// A window that is over defaultMostMessages goes back to half of that, so that requests share a prefix.
	defaultMostMessages = 80
	// minBlockWindow is the size below which a window slides, since it has too little to give up half.
	minBlockWindow        = 10
	defaultMaxResultBytes = 256 << 10
	// outcomeBudget bounds the outcomes of one step. The first always goes, whatever its size.
	outcomeBudget = 256 << 10
)

// window is the conversation as one step shows it to the model.
//
// Invariant: the stored messages and the bookmark determine what is shown. Each step thus repeats the request
// before it byte for byte, on any replica, until the bookmark moves. It moves only with a step that is stored.
type window struct {
	run   *store.Run
	agent *catalog.Agent
	// entries are the history, then new outcomes, then new messages, so that the model answers the person last.
	entries []*entry
	// input holds all new messages, shown or not.
	input []chat.Message
	// stored is the bookmark as it was read.
	bookmark, stored store.Bookmark
	maxResultBytes   int
	// summaryBytes bounds the summary.
	summaryBytes int
}

// entry is a message of a window. One that is not stored yet has no Position.
type entry struct {
	store.Message
	// call is the one whose new outcome this is.
	call *store.Call
	// needed says that the step makes no sense without the message, and fresh that the model has yet to see it.
	needed, fresh bool

	// shown is the message with its results shortened, and size its size in a request.
	shown     chat.Message
	shortened []v1alpha1.ShortenedResult
	size      int
}

// gather reads a step's conversation within the claim of ctx, or fails with needsRoom.
func gather(ctx context.Context, db *store.Store, run *store.Run, agent *catalog.Agent) (*window, error) {
	memory := agent.Spec.Memory
	most := defaultMostMessages
	if memory.LastMessages != nil {
		most = int(*memory.LastMessages)
	}
	// One more than the most shows that the window is full.
	seen, err := db.Window(run, int64(most)+1)
	if err != nil {
		return nil, err
	}
	w := &window{
		run: run, agent: agent, bookmark: seen.Bookmark, stored: seen.Bookmark, summaryBytes: maxSummaryBytes,
		maxResultBytes: cmp.Or(int(memory.MaxResultBytes), defaultMaxResultBytes),
	}
	w.bookmark.Shortened = maps.Clone(w.bookmark.Shortened)
	w.moveRecent(seen.Messages, most, memory.LastMessages != nil)
	calls, size := w.dueOutcomes(seen.Inbox)
	history, err := w.load(ctx, db.Work, w.recent(seen.Messages), size+run.Input.Size())
	if err != nil {
		return nil, err
	}
	for _, message := range history {
		w.entries = append(w.entries, &entry{Message: message})
	}
	w.input, err = ledger.Input(db.Work.Load, run)
	if err := errors.Join(err, w.addOutcomes(db.Work, calls)); err != nil {
		return nil, err
	}
	for _, message := range w.input {
		w.entries = append(w.entries, &entry{Message: store.Message{Message: message, Run: run.ID}})
	}
	w.markNeeded()
	for _, e := range w.entries {
		w.show(e)
	}
	return w, nil
}

// moveRecent drops a block of other runs' messages if there are more than the most.
func (w *window) moveRecent(messages []store.Message, most int, explicit bool) {
	b := &w.bookmark
	if b.Most != most {
		b.Recent, b.Most = 0, 0
	}
	var others []*store.Message
	for i := range messages {
		if message := &messages[i]; message.Run != w.run.ID && message.Position >= b.Recent {
			others = append(others, message)
		}
	}
	if len(others) <= most {
		return
	}
	lastDropped := len(others) - most - 1
	if !explicit || most >= minBlockWindow {
		// The window begins with a turn, if one begins not far before its middle.
		first := len(others) - most/2
		lastDropped = first - 1
		for i := first; i > first-most/4; i-- {
			if others[i].Role == chat.RoleUser {
				lastDropped = i - 1
				break
			}
		}
	}
	b.Recent, b.Most = others[lastDropped].Position+1, most
}

// recent returns the stored messages that are recent enough, except a tool result whose call is not.
func (w *window) recent(messages []store.Message) []store.Message {
	recent := make([]store.Message, 0, len(messages))
	var previous store.Message
	for _, message := range messages {
		if message.Run != w.run.ID && message.Position < w.bookmark.Recent {
			continue
		}
		if message.Role != chat.RoleTool || previous.Run == message.Run && previous.Role == chat.RoleAssistant {
			recent = append(recent, message)
		}
		previous = message
	}
	return recent
}

// dueOutcomes returns the calls whose outcomes the step brings, and the size of what is read of them.
func (w *window) dueOutcomes(inbox []*store.Call) (calls []*store.Call, size int) {
	for _, call := range inbox {
		if call.Follower != "" && call.Follower != w.run.ID {
			continue
		}
		more := min(resultOf(call).Value.Size(), w.maxResultBytes) + call.Images.Size() + len(call.Message)
		if size+more > outcomeBudget && len(calls) > 0 {
			break
		}
		calls, size = append(calls, call), size+more
	}
	return calls, size
}

func resultOf(call *store.Call) store.Result {
	return ledger.ResultShown(call.Result, call.Shown, call.Images)
}

func (w *window) addOutcomes(db *store.Reader, calls []*store.Call) error {
	for _, call := range calls {
		var part chat.Part
		if err := db.ReadResult(&part, resultOf(call), w.maxResultBytes); err != nil {
			return err
		}
		message := store.Message{Message: outcomeMessage(call, part), Run: w.run.ID}
		w.entries = append(w.entries, &entry{Message: message, call: call, needed: true, fresh: true})
	}
	return nil
}

// markNeeded marks the run's prompt with the instructions that came with it, and its latest step if that made calls.
func (w *window) markNeeded() {
	prompt := -1
	for i, e := range w.entries {
		if e.Run == w.run.ID && e.Role == chat.RoleUser && e.Outcome == "" {
			prompt = i
		}
		if e.Position == 0 {
			e.needed = e.needed || e.Role == chat.RoleSystem
		}
		isLastStored := e.Position != 0 && (i+1 == len(w.entries) || w.entries[i+1].Position == 0)
		if isLastStored && e.Role == chat.RoleTool && w.run.Turn.Steps > 0 {
			w.entries[i-1].needed, e.needed, e.fresh = true, true, true
		}
	}
	for i := prompt; i >= 0 && w.entries[i].Run == w.run.ID; i-- {
		if i < prompt && w.entries[i].Role != chat.RoleSystem {
			break
		}
		w.entries[i].needed = true
	}
	for _, e := range w.entries[prompt+1:] {
		e.needed = e.needed || e.Position == 0
	}
}

// owesAnswer reports whether a person waits for this step's reply, having had no word and no task from the run.
func (w *window) owesAnswer() bool {
	run := w.run
	if !run.Input.IsZero() {
		return true
	}
	prompted := slices.ContainsFunc(w.entries, func(e *entry) bool {
		return e.needed && e.Role == chat.RoleUser && e.Outcome == ""
	})
	return prompted && run.Turns == 1 && !run.Turn.StartedTasks && run.Turn.Text.Size() <= len(`""`)
}

// messages returns those of the request.
func (w *window) messages() []chat.Message {
	messages := make([]chat.Message, 0, len(w.entries)+1)
	if summary := w.summary(); summary != "" {
		messages = append(messages, summaryMessage(summary))
	} else if len(w.entries) > 0 && w.entries[0].Role == chat.RoleAssistant {
		messages = append(messages, chat.Say(chat.RoleUser, "(The start of this conversation is not shown.)"))
	}
	acknowledged := map[string]bool{}
	for _, e := range w.entries {
		message := e.shown
		for _, part := range message.Parts {
			if task := ledger.AcknowledgedTask(part.Result); task != "" {
				acknowledged[task] = true
			}
		}
		if message.Outcome != "" && !acknowledged[message.Outcome] {
			message = withQuestion(message)
		}
		messages = append(messages, message)
	}
	return messages
}

// outcomes returns the new outcomes that the model was shown, as the thread is to hold them.
func (w *window) outcomes() (outcomes []ledger.Outcome) {
	for _, e := range w.entries {
		if e.call != nil {
			outcomes = append(outcomes, ledger.Outcome{Call: e.call.ID, Message: e.Message.Message})
		}
	}
	return outcomes
}

// view returns what is to be stored of the window with its step.
func (w *window) view() ledger.View {
	var view ledger.View
	bookmark := w.bookmark
	bookmark.Shortened = nil
	for _, e := range w.entries {
		view.Shortened = append(view.Shortened, e.shortened...)
		for _, result := range e.shortened {
			if limit, found := w.bookmark.Shortened[result.ID]; found && limit != rejectedOnce {
				bookmark.Shortened = put(bookmark.Shortened, result.ID, limit)
			}
		}
	}
	if !reflect.DeepEqual(bookmark, w.stored) {
		view.Bookmark = &bookmark
	}
	return view
}

// put sets a key of a map that may be nil.
func put[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
