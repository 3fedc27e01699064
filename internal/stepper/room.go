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

// loadWindow returns a window with its large values, if the claim of ctx can have room for it and for fresh bytes
// more. It does not wait for room, since the rows that it holds meanwhile are not counted.
func loadWindow(ctx context.Context, db *store.Reader, window []store.Message, fresh int) ([]store.Message, error) {
	window = slices.Clone(window)
	size := fresh
	for i := range slices.Backward(window) {
		shrink(&window[i], maxShownBytes-size)
		size += window[i].Size()
	}
	if !memory.ClaimOf(ctx).TryResize(stepCost * size) {
		return nil, needsRoom(stepCost * size)
	}
	return window, db.Fill(window, false)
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
