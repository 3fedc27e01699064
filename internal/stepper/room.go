package stepper

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// stepCost is how many times its size a request takes: as it is stored, decoded and encoded for the provider.
	stepCost = 3
	// maxShownBytes bounds what one step shows the model. It is more than providers take.
	maxShownBytes = 48 << 20
	tooLarge      = "left out, because the conversation is too large to send"
)

// needsRoom is the error of a step that must wait until it can claim this many bytes.
type needsRoom int

func (n needsRoom) Error() string { return fmt.Sprintf("the step needs %d bytes", int(n)) }

// load fills messages with their large values, if the claim of ctx can have room for that and for fresh bytes
// more. It does not wait for room, since the rows that it holds meanwhile are not counted.
func (w *window) load(
	ctx context.Context, db *store.Reader, messages []store.Message, fresh int,
) ([]store.Message, error) {
	size := fresh
	var cuts []cut
	for i := range slices.Backward(messages) {
		message := &messages[i]
		for _, c := range takeCuts(message, func(index int) int {
			return min(w.readLimit(resultID(message.Position, index)), max(oldResultBytes, maxShownBytes-size))
		}) {
			cuts, size = append(cuts, c), size+c.limit+c.result.Images.Size()
		}
		shrink(message, maxShownBytes-size)
		size += message.Size()
	}
	if !memory.ClaimOf(ctx).TryResize(stepCost * size) {
		return nil, needsRoom(stepCost * size)
	}
	return messages, fill(db, messages, cuts)
}

// readLimit returns how many bytes of a result's JSON hold all that is shown of it.
func (w *window) readLimit(id string) int {
	const longestEscape = len(`\u0000`)
	if shown, found := w.bookmark.Shortened[id]; found {
		return min(w.maxResultBytes, longestEscape*(max(0, shown)+markerSize))
	}
	return w.maxResultBytes
}

// cut is a large result of which only the ends are to be read.
type cut struct {
	message      *store.Message
	index, limit int
	result       store.Result
}

// takeCuts takes the results that are over their limits out of those that Fill would read whole.
func takeCuts(message *store.Message, limitOf func(index int) int) (cuts []cut) {
	message.Large.Results = maps.Clone(message.Large.Results)
	for index, result := range message.Large.Results {
		if limit := limitOf(index); result.Value.Size() > limit {
			cuts = append(cuts, cut{message: message, index: index, limit: limit, result: result})
			delete(message.Large.Results, index)
		}
	}
	return cuts
}

// fill reads the large values of messages, and the ends of the results that were taken out of them.
func fill(db *store.Reader, messages []store.Message, cuts []cut) error {
	if err := db.Fill(messages, false); err != nil {
		return err
	}
	for _, c := range cuts {
		// shrink may have taken the parts away.
		if c.index < len(c.message.Parts) {
			c.message.Parts = slices.Clone(c.message.Parts)
			if err := db.ReadResult(&c.message.Parts[c.index], c.result, c.limit); err != nil {
				return err
			}
		}
	}
	return nil
}

// shrink puts notes in place of a message's large values, until it has at most some bytes or no such value.
func shrink(message *store.Message, room int) {
	if message.Size() <= room {
		return
	}
	if body := message.Large.Body; !body.IsZero() {
		message.Large = store.Large{}
		// The results of a tool message are filled in as for any call that has none.
		if message.Role != chat.RoleTool {
			message.Parts = chat.Say(message.Role, fmt.Sprintf("(A message of %d bytes is %s.)", body.Size(), tooLarge)).Parts
		}
		return
	}
	message.Parts, message.Large.Results = slices.Clone(message.Parts), maps.Clone(message.Large.Results)
	for i := range slices.Backward(message.Parts) {
		if result, large := message.Large.Results[i]; large && message.Size() > room {
			message.Parts[i].Result = jsonvalue.Encode(fmt.Sprintf("The result (%d bytes) is %s.", result.Size(), tooLarge))
			delete(message.Large.Results, i)
		}
	}
}
