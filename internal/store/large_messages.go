package store

import (
	"encoding/json"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

const (
	// maxMessageRow bounds the row of a message. A larger message is stored in parts.
	maxMessageRow = 256 << 10
	// maxResultInRow is the size from which a tool's result stays in parts when it goes into a message.
	maxResultInRow = 64 << 10
)

// Large refers to what a message's row does not hold. The values belong to the message's thread.
type Large struct {
	// Body is the JSON of a list that holds the whole message. The row then has no parts.
	Body payload.Value `json:"large,omitzero"`
	// Results holds the results that are missing from the message's parts, by the part's index.
	Results map[int]Result `json:"largeResults,omitempty"`
}

// Result is what a tool returned, in the form that is meant for a model. Images is a list of chat.Image.
type Result struct {
	payload.Value
	Images payload.Value `json:"images,omitzero"`
}

// Size returns the length of the result with its images.
func (r Result) Size() int { return r.Value.Size() + r.Images.Size() }

type loader func(payload.Value) (json.RawMessage, error)

func (r Result) putInto(part *chat.Part, load loader) (err error) {
	if part.Result, err = load(r.Value); err != nil || r.Images.IsZero() {
		return err
	}
	images, err := load(r.Images)
	if err != nil {
		return err
	}
	return json.Unmarshal(images, &part.Images)
}

// messageRow is the body of a message's row.
type messageRow struct {
	chat.Message
	Large
}

// Size returns the length of the whole message as JSON.
func (m *Message) Size() int { return m.FilledSize(false) }

// FilledSize returns the length that the message has after [Reader.Fill].
func (m *Message) FilledSize(embed bool) int {
	size := m.size + m.Large.Body.Size()
	for _, result := range m.Large.Results {
		if !embed {
			size += result.Size()
		}
	}
	return size
}

// AppendResults adds a message whose parts get these results, in order. It does not read the large ones.
func (tx *Tx) AppendResults(run *Run, message chat.Message, results []Result) error {
	row := messageRow{Message: message, Large: Large{Results: map[int]Result{}}}
	for i, result := range results {
		if result.Size() > maxResultInRow {
			row.Results[i] = Result{tx.Copy(run.Thread.ID, result.Value), tx.Copy(run.Thread.ID, result.Images)}
		} else if err := result.putInto(&row.Parts[i], tx.Load); err != nil {
			return err
		}
	}
	tx.appendRow(run, row)
	return nil
}

// encodeRow returns a row as it is stored, and its JSON.
func (tx *Tx) encodeRow(thread string, row messageRow) (messageRow, []byte) {
	list := chat.Encode([]chat.Message{row.Message})
	if len(list) > maxMessageRow {
		row.Parts, row.Body = nil, tx.Keep(thread, list)
		row.Body.Preview.Start = ""
	} else if len(row.Results) == 0 {
		return row, list[1 : len(list)-1]
	}
	return row, jsonvalue.Encode(row)
}

// Fill reads what the rows of messages do not hold. With embed, large results become placeholders.
func (r *Reader) Fill(messages []Message, embed bool) error {
	for i := range messages {
		message := &messages[i]
		if !message.Large.Body.IsZero() {
			raw, err := r.Load(message.Large.Body)
			if err != nil {
				return err
			}
			var whole [1]chat.Message
			if err := json.Unmarshal(raw, &whole); err != nil {
				return err
			}
			message.Message = whole[0]
		} else if len(message.Large.Results) > 0 {
			// The parts may be those of a window in memory.
			message.Parts = slices.Clone(message.Parts)
		}
		for index, result := range message.Large.Results {
			if embed {
				message.Parts[index].Result = result.Embed()
			} else if err := result.putInto(&message.Parts[index], r.Load); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteMessages removes all messages of a thread, with their large values and all that was made of them.
func (tx *Tx) deleteMessages(thread string) {
	for _, s := range []*statement{deleteMessages, deleteValues, deleteBookmarks, deleteSessions} {
		tx.own.add(s, thread)
	}
}
