package model

import (
	"slices"
	"strings"
	"unicode"

	"github.com/offstage-dev/offstage/internal/chat"
)

// thinkingTags enclose the reasoning of models whose servers leave it in the text.
var thinkingTags = map[string]string{
	"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>", "<reasoning>": "</reasoning>",
	"<seed:think>": "</seed:think>", "[THINK]": "[/THINK]", "◁think▷": "◁/think▷",
}

// opening follows the start of a reply's text, to take a leading block of reasoning out of it.
// It holds back only what may be part of a tag, or the space around one.
type opening struct {
	// text is the block that held is from.
	text *block
	held string
	// thought is set once a tag has opened, and closer until that has closed.
	thought *block
	closer  string
	// over says that the answer itself has begun.
	over bool
}

// writeOpening is write for text, until the opening is over.
//
// Invariant: however the text is cut into pieces, the same reasoning and the same answer come out.
func (d *draft) writeOpening(b *block, more string) {
	o := &d.opening
	o.text, o.held = b, o.held+more
	if o.thought == nil && !d.openThought() {
		return
	}
	if o.closer != "" {
		thought, rest, closed := strings.Cut(o.held, o.closer)
		if !closed {
			sure := len(o.held) - partialSuffix(o.held, o.closer)
			d.emit(o.thought, o.held[:sure])
			o.held = o.held[sure:]
			return
		}
		d.emit(o.thought, thought)
		d.end(o.thought)
		o.held, o.closer = rest, ""
	}
	o.held = strings.TrimLeftFunc(o.held, unicode.IsSpace)
	if o.held != "" {
		d.endOpening()
	}
}

// openThought reports whether the held text starts with a tag. It ends the opening once that cannot be.
func (d *draft) openThought() bool {
	o := &d.opening
	start, possible := strings.TrimLeftFunc(o.held, unicode.IsSpace), false
	for opener, closer := range thinkingTags {
		if rest, opened := strings.CutPrefix(start, opener); opened {
			o.held, o.closer, o.thought = rest, closer, &block{kind: chat.PartReasoning, id: "reasoning-in-text"}
			d.blocks = slices.Insert(d.blocks, slices.Index(d.blocks, o.text), o.thought)
			return true
		}
		possible = possible || strings.HasPrefix(opener, start)
	}
	if !possible {
		d.endOpening()
	}
	return false
}

// endOpening releases what is held. A block that never closed is reasoning to its end.
func (d *draft) endOpening() {
	o := &d.opening
	if o.over || o.text == nil {
		return
	}
	o.over = true
	if o.closer != "" {
		d.emit(o.thought, o.held)
		d.end(o.thought)
	} else {
		d.emit(o.text, o.held)
	}
}

// partialSuffix returns the length of the longest end of text that is a start of tag.
func partialSuffix(text, tag string) int {
	n := min(len(text), len(tag))
	for !strings.HasSuffix(text, tag[:n]) {
		n--
	}
	return n
}
