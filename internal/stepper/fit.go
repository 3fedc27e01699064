package stepper

import (
	"encoding/json"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
)

const (
	// oldResultBytes is what remains of a large result that the model has seen, once room is short.
	oldResultBytes = 1 << 10
	// markerSize is about what a shortened result adds to its text.
	markerSize = 128
	// minFreshRoom is the room for new results below which the turn's own prompt and calls give way.
	minFreshRoom = 2 << 10
)

// size returns that of the entries which match.
func (w *window) size(matches func(*entry) bool) (size int) {
	for _, e := range w.entries {
		if matches(e) {
			size += e.size
		}
	}
	return size
}

func every(*entry) bool      { return true }
func isFresh(e *entry) bool  { return e.fresh }
func isNeeded(e *entry) bool { return e.needed }

// fit makes the entries take no more than room, as far as that can be done without touching a new message.
//
// New results give way first, but only down to half of the room: one huge result must not cost the conversation
// its history. If that is not enough, the history shrinks to well below the room, so that the steps which follow
// can add to the same request.
func (w *window) fit(room int) {
	fits := func() bool { return w.size(every) <= room }
	if fits() {
		return
	}
	freshRoom := func() int { return room - (w.size(isNeeded) - w.size(isFresh)) }
	if freshRoom() < min(w.size(isFresh), minFreshRoom) {
		w.squeeze(room / 2)
	}
	free, old := freshRoom(), w.size(every)-w.size(isNeeded)
	w.fitFresh(max(free/2, free*9/10-old))
	if fits() {
		return
	}

	needed := w.size(isNeeded)
	level := func(percent int) int { return needed + max(0, room-needed)*percent/100 }
	excess := w.size(every) - level(60)
	for _, r := range w.results(false) {
		if before := r.shownSize(); excess > 0 && before > 2*oldResultBytes {
			w.shorten(r, oldResultBytes)
			excess -= before - r.shownSize()
		}
	}
	if w.size(every) > level(80) {
		w.dropOldest(excess)
	}
}

// fitFresh leaves later outcomes for a later step, and then shortens the largest new results to one size.
func (w *window) fitFresh(room int) {
	excess := w.size(isFresh) - room
	for i := len(w.entries) - 1; i > 0 && excess > 0; i-- {
		if e := w.entries[i]; e.call != nil && w.entries[i-1].call != nil {
			excess -= e.size
			w.entries = slices.Delete(w.entries, i, i+1)
		}
	}
	if excess <= 0 {
		return
	}
	results := w.results(true)
	for left := len(results); left > 0; left-- {
		r, share := results[left-1], max(0, room/left)
		// Escapes and an outcome's frame add to the text, so the first limit may not do.
		for limit := max(0, share-markerSize); r.shownSize() > max(share, 2*markerSize); {
			w.shorten(r, limit)
			if limit == 0 {
				break
			}
			limit = max(0, limit*share/max(share, r.shownSize())-markerSize/4)
		}
		room -= r.shownSize()
	}
}

// dropOldest drops at least excess bytes if it can. It drops whole turns of other runs, and whole steps of this one.
func (w *window) dropOldest(excess int) {
	b := &w.bookmark
	done := false
	w.entries = slices.DeleteFunc(w.entries, func(e *entry) bool {
		continues := e.Role == chat.RoleTool || e.Role == chat.RoleAssistant && e.Run != w.run.ID
		done = done || excess <= 0 && !continues
		if done || e.needed {
			return false
		}
		excess -= e.size
		b.Start = max(b.Start, e.Position+1)
		return true
	})
	b.FirstPinned, b.LastPinned = 0, 0
	for _, e := range w.entries {
		if e.Position != 0 && e.Position < b.Start {
			b.LastPinned = e.Position
			if b.FirstPinned == 0 {
				b.FirstPinned = e.Position
			}
		}
	}
}

// squeeze cuts the stored prompt and the latest step of the turn to about room, for this step alone.
func (w *window) squeeze(room int) {
	var large []*chat.Part
	entries := slices.DeleteFunc(slices.Clone(w.entries), func(e *entry) bool {
		return !e.needed || e.fresh || e.Position == 0
	})
	for _, e := range entries {
		e.shown.Parts = slices.Clone(e.Parts)
		for i, part := range e.shown.Parts {
			if partSize(part) > 2*markerSize {
				large = append(large, &e.shown.Parts[i])
			}
		}
	}
	for _, part := range large {
		switch share := max(0, room/len(large)); {
		case partSize(*part) <= share:
		case part.Type == chat.PartToolCall:
			part.Args = json.RawMessage(`{"note":"The arguments are left out here, for their size."}`)
		case part.Type == chat.PartFile:
			*part = chat.Part{Type: chat.PartText, Text: "(A file is left out here, for its size.)"}
		default:
			// A signature is of the whole text.
			part.Text, part.Provider = ends(part.Text, share), nil
		}
	}
	for _, e := range entries {
		e.size = messageSize(e.shown)
	}
}

// ends returns a text, or its start and end if it is over limit.
func ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	excerpt := chat.ExcerptOfText(text, len(text)).Within(limit)
	return excerpt.Head + "\n[…]\n" + excerpt.Tail
}
