package model

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Proxies repeat a call in many ways: whole after its pieces, in pieces after the whole, with other spacing,
// or with all the arguments so far in every piece. None of these may run the tool twice.

// duplicate marks a call that may repeat another. The Listener is not told of it until the stream has ended.
type duplicate struct {
	// tool is empty for arguments that came without a name.
	tool string
	// of is the call that the server says this is, if it does. Otherwise only blocks with the same key can be.
	of *block
	// apart says that the server gave it an index of its own. Some give all calls one id.
	apart bool
}

// hold begins a call that may turn out to be an earlier one.
func (d *draft) hold(key string, e duplicate) *block {
	call := d.call("", "")
	call.key, call.duplicate = key, &e
	return call
}

// mergeDuplicates drops each held call that says nothing new, and announces the others.
func (d *draft) mergeDuplicates() {
	var settled []*block
	for _, b := range d.blocks {
		if b.duplicate == nil {
			settled = append(settled, b)
		} else if !b.mergeInto(settled) {
			tool := b.duplicate.tool
			b.duplicate = nil
			d.name(b, tool)
			settled = append(settled, b)
		}
	}
	d.blocks = settled
}

// mergeInto folds a held call into the earlier one that it repeats or continues, and reports whether there was one.
//
// Invariant: a call is dropped only if its arguments are those of the earlier call, a start of them, or were added
// to them.
func (b *block) mergeInto(earlier []*block) bool {
	args := b.arguments()
	original := b.duplicate.of
	for original != nil && original.mergedInto != nil {
		original = original.mergedInto
	}
	if i := slices.IndexFunc(earlier, b.repeats); i >= 0 {
		original = earlier[i]
	} else {
		switch {
		case original == nil:
			return false
		case isStartOf(args, original.arguments()) && len(args) <= len(original.arguments()):
			// It adds nothing.
		case isStartOf(original.arguments(), args):
			original.text, original.starts = args, nil
		case b.duplicate.tool == "":
			// Two sets of arguments for one call: the model is told that they are broken.
			original.text = append(original.text, args...)
		default:
			return false
		}
	}
	b.mergedInto = original
	if original.fields.encode("") == nil {
		original.fields = b.fields
	}
	return true
}

// repeats reports whether a held call has the key, the tool and the arguments of another.
func (b *block) repeats(other *block) bool {
	namesOtherTool := b.duplicate.tool != "" && b.duplicate.tool != other.tool
	if other.key != b.key || namesOtherTool {
		return false
	}
	// A second call would come in pieces if the first did.
	if b.duplicate.apart && (b.pieces != 1 || other.pieces <= 1) {
		return false
	}
	return len(b.text) == 0 || jsonvalue.Same(b.arguments(), orEmpty(other.arguments()))
}

func orEmpty(args []byte) []byte {
	if len(args) == 0 {
		return []byte("{}")
	}
	return args
}

// isStartOf also holds for a start that a proxy has closed to make it valid JSON.
func isStartOf(start, whole []byte) bool {
	return bytes.HasPrefix(withoutSpace(whole), bytes.TrimRight(withoutSpace(start), `"]}`))
}

func withoutSpace(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }

// arguments returns a call's text, less what it says more than once.
func (b *block) arguments() []byte {
	text := bytes.TrimSpace(b.text)
	if !bytes.HasSuffix(text, []byte("}")) || json.Valid(text) {
		return text
	}
	if once := withoutRepeats(text); once != nil {
		return once
	}
	for i, start := range slices.Backward(b.starts) {
		if last := b.text[start:]; json.Valid(last) && b.leadsUpTo(i) {
			return bytes.TrimSpace(last)
		}
	}
	return text
}

// withoutRepeats returns the one object that a row of objects repeats, {} aside, or nil.
func withoutRepeats(text []byte) []byte {
	var only json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	for decoder.InputOffset() < int64(len(text)) {
		var next json.RawMessage
		switch err := decoder.Decode(&next); {
		case err != nil:
			return nil
		case only == nil, string(only) == "{}":
			only = next
		case string(next) != "{}" && !jsonvalue.Same(only, next):
			return nil
		}
	}
	return only
}

// leadsUpTo reports whether all the text before one of the starts only spells out the beginning of what follows it.
func (b *block) leadsUpTo(last int) bool {
	whole := withoutSpace(b.text[b.starts[last]:])
	rest, from := whole, 0
	for _, to := range b.starts[:last+1] {
		piece := withoutSpace(b.text[from:to])
		var follows bool
		if rest, follows = bytes.CutPrefix(rest, piece); !follows {
			// The server may have begun again from the start.
			rest, follows = bytes.CutPrefix(whole, piece)
		}
		if !follows {
			return false
		}
		from = to
	}
	return true
}

// whole reports whether a call's arguments are a complete JSON object.
func (b *block) whole() bool {
	args := b.arguments()
	return bytes.HasSuffix(args, []byte("}")) && json.Valid(args)
}
