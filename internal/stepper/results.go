package stepper

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// In place of a number of bytes, these say that a result is left out because a request with it was rejected.
const (
	// rejected is remembered. It is for a result that was new in that request, and so is the likely cause.
	rejected = -1
	// rejectedOnce holds for one step.
	rejectedOnce = -2
)

const leftOut = "left out, because the model's provider rejected a request that held it"

// result is a tool result or an outcome in a window.
type result struct {
	*entry
	index int
}

func (e *entry) results() iter.Seq[result] {
	return func(yield func(result) bool) {
		for i, part := range e.Parts {
			if (part.Type == chat.PartToolResult || e.Outcome != "") && !yield(result{e, i}) {
				return
			}
		}
	}
}

// results returns the fresh results of the window, or the others, with the largest first.
func (w *window) results(fresh bool) (results []result) {
	for _, e := range w.entries {
		if e.fresh == fresh {
			results = slices.AppendSeq(results, e.results())
		}
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.shownSize(), a.shownSize()) })
	return results
}

// id is the name of an outcome's task, or else says where on the thread the result is.
func (r result) id() string {
	if r.Outcome != "" {
		return r.Outcome
	}
	return resultID(r.Position, r.index)
}

func resultID(position int64, index int) string {
	return "r." + strconv.FormatInt(position, 36) + "." + strconv.Itoa(index)
}

// parseResultID undoes resultID.
func parseResultID(id string) (position int64, index int, ok bool) {
	words := strings.Split(id, ".")
	if len(words) != 3 || words[0] != "r" {
		return 0, 0, false
	}
	position, positionErr := strconv.ParseInt(words[1], 36, 64)
	index, indexErr := strconv.Atoi(words[2])
	return position, index, positionErr == nil && indexErr == nil && index >= 0
}

func (r result) shownSize() int { return partSize(r.shown.Parts[r.index]) }

// shorten has a result shown with at most limit bytes from now on.
func (w *window) shorten(r result, limit int) {
	id := r.id()
	if former, found := w.bookmark.Shortened[id]; !found || limit < former && former >= 0 {
		w.bookmark.Shortened = put(w.bookmark.Shortened, id, limit)
		w.show(r.entry)
	}
}

// show works out how an entry is shown.
func (w *window) show(e *entry) {
	e.shown, e.shortened = e.Message.Message, nil
	for r := range e.results() {
		limit, keepImages := w.maxResultBytes, true
		if lower, found := w.bookmark.Shortened[r.id()]; found {
			limit = min(limit, lower)
			if images := len(e.Parts[r.index].Images) * imageSize; images <= lower*3/4 {
				limit = min(limit, lower-images)
			} else {
				keepImages = false
			}
		}
		part, report := r.within(limit, keepImages)
		if report == nil {
			continue
		}
		if e.shortened == nil {
			// The store shares the parts with later steps.
			e.shown.Parts = slices.Clone(e.Parts)
		}
		e.shown.Parts[r.index], e.shortened = part, append(e.shortened, *report)
	}
	e.size = messageSize(e.shown)
}

// within returns a result with at most limit bytes of its text, and a report unless that is all there is.
func (r result) within(limit int, keepImages bool) (chat.Part, *v1alpha1.ShortenedResult) {
	part := r.Parts[r.index]
	keepImages = keepImages || len(part.Images) == 0
	if part.Excerpt == nil && keepImages && len(part.Result)+len(part.Text) <= limit {
		return part, nil
	}
	body := outcome{Result: part.Result}
	if r.Outcome != "" {
		body = parseOutcome(part.Text)
		part.CallID, part.Tool = body.ToolCallID, body.ToolName
	}
	size := len(body.Result) + len(body.Error)
	excerpt := chat.ExcerptOfText(jsonvalue.Text(body.Result)+body.Error, size)
	if part.Excerpt != nil {
		excerpt, size = *part.Excerpt, part.Excerpt.Bytes
	}
	isCut := part.Excerpt != nil || size > limit
	if !isCut && keepImages {
		return part, nil
	}

	text, shown := excerpt.Head+excerpt.Tail, size
	switch {
	case limit < 0:
		text, shown = fmt.Sprintf("The result (%d bytes) is %s.", size, leftOut), 0
	case isCut:
		excerpt = excerpt.Within(limit)
		shown = len(excerpt.Head) + len(excerpt.Tail)
		text = fmt.Sprintf("%s\n[… cut from %d bytes. The rest: %s with id %s, offset %d …]\n%s",
			excerpt.Head, size, readResultName, r.id(), len(excerpt.Head), excerpt.Tail)
	}
	images := 0
	for _, image := range part.Images {
		images += len(image.Data)
	}
	if keepImages {
		shown += images
	} else {
		text, part.Images = text+"\n[Its images are left out.]", nil
	}

	part.Excerpt, body.Note = nil, ""
	switch {
	case r.Outcome == "":
		part.Result = jsonvalue.Encode(text)
		return part, r.report(part, size+images, shown)
	case limit < 0:
		body.Result, body.Error, body.Note = nil, "", text
	case body.Error != "":
		body.Error = text
	default:
		body.Result = jsonvalue.Encode(text)
	}
	part.Text = body.text()
	return part, r.report(part, size+images, shown)
}

func (r result) report(part chat.Part, size, shown int) *v1alpha1.ShortenedResult {
	return &v1alpha1.ShortenedResult{
		ID: r.id(), ToolCallID: part.CallID, ToolName: part.Tool, Bytes: int64(size), ShownBytes: int64(shown),
	}
}

// stubAbove is the size from which results are the first to be left out of a request that was rejected.
const stubAbove = 4 << 10

// stubStages say what to leave out of a request that was rejected for what it holds. Each is tried after the one
// before has failed. Old results go before fresh ones, which the model has yet to see.
var stubStages = []struct {
	fresh bool
	above int
}{{false, stubAbove}, {true, stubAbove}, {false, 0}, {true, 0}}

// stub leaves out the results of the first stage that has any left, and reports whether there was one.
func (w *window) stub() (changed bool) {
	for _, stage := range stubStages {
		mark := rejectedOnce
		if stage.fresh {
			mark = rejected
		}
		for _, r := range w.results(stage.fresh) {
			if r.shownSize() > stage.above && w.bookmark.Shortened[r.id()] >= 0 {
				w.shorten(r, mark)
				changed = true
			}
		}
		if changed {
			break
		}
	}
	return changed
}
