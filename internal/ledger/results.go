package ledger

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	maxShortenedInStatus = 20
	// acknowledgementStart is followed by the task's name.
	acknowledgementStart = "Background task "
)

// View is what a step showed its model of the thread.
type View struct {
	// Bookmark is nil if it has not changed.
	Bookmark  *store.Bookmark
	Shortened []v1alpha1.ShortenedResult
}

// noteView stores a step's view, and tells of each result that the run's model has not seen so short before.
func (c *change) noteView(run *store.Run, view View) error {
	if view.Bookmark != nil {
		c.SaveBookmark(run, *view.Bookmark)
	}
	if len(view.Shortened) == 0 {
		return nil
	}
	known := run.ShownBytes
	run.ShownBytes = map[string]int64{}
	var events []event.Event
	for _, result := range view.Shortened {
		run.ShownBytes[result.ID] = result.ShownBytes
		if shown, told := known[result.ID]; told && shown == result.ShownBytes {
			continue
		}
		events = append(events, event.Event{Type: event.ResultShortened, Shortened: &result})
		others := slices.DeleteFunc(slices.Clone(run.Shortened), func(other v1alpha1.ShortenedResult) bool {
			return other.ID == result.ID
		})
		others = append(others, result)
		run.Shortened = others[max(0, len(others)-maxShortenedInStatus):]
	}
	return c.emit(run, events...)
}

// keepShown stores the halves of a chat.Shown apart, so that the ends of a large result can be read alone.
func (c *change) keepShown(call *store.Call, shown json.RawMessage) {
	keep := func(member string) payload.Value {
		if found := gjson.GetBytes(shown, member); found.Exists() {
			return c.Keep(call.ID, json.RawMessage(found.Raw))
		}
		return payload.Value{}
	}
	call.Shown, call.Images = keep("result"), keep("images")
}

// AcknowledgedTask returns the name of the task that a tool result acknowledges, if any.
func AcknowledgedTask(result json.RawMessage) string {
	rest, acknowledges := bytes.CutPrefix(result, []byte(`"`+acknowledgementStart))
	if name, _, named := bytes.Cut(rest[:min(len(rest), 256)], []byte(" ")); acknowledges && named {
		return string(name)
	}
	return ""
}
