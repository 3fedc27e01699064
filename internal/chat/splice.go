package chat

import (
	"encoding/json"
	"slices"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Marked returns the message with a splicer's markers in place of its large texts, results and files.
func (m Message) Marked(splicer *jsonvalue.Splicer) Message {
	shared := true
	for i, part := range m.Parts {
		marked := part
		marked.Result, marked.Data = splicer.JSON(part.Result), splicer.Bytes(part.Data)
		if part.Type == PartText {
			marked.Text = splicer.Text(part.Text)
		}
		if marked.size() == part.size() {
			continue
		}
		if shared {
			m.Parts, shared = slices.Clone(m.Parts), false
		}
		m.Parts[i] = marked
	}
	return m
}

func (p Part) size() int { return len(p.Text) + len(p.Result) + len(p.Data) }

// Encode returns messages as JSON, and makes only that one copy of their large parts.
func Encode(messages []Message) json.RawMessage {
	var splicer jsonvalue.Splicer
	marked := slices.Clone(messages)
	for i, message := range marked {
		marked[i] = message.Marked(&splicer)
	}
	return splicer.Splice(jsonvalue.Encode(marked))
}
