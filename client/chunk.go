package client

import (
	"encoding/json"
	"fmt"

	"github.com/offstage-dev/offstage/wire"
)

// Chunk is one frame of a stream. Package wire gives the payload of each Type.
type Chunk struct {
	wire.Chunk[json.RawMessage]
	// Cursor is the place from which a later stream goes on, missing nothing after this chunk.
	Cursor string `json:"-"`
}

// Payload decodes a chunk's payload, as in Payload[wire.TaskChange](chunk).
func Payload[T any](chunk Chunk) (payload T, err error) {
	if err := json.Unmarshal(chunk.Payload, &payload); err != nil {
		return payload, fmt.Errorf("the payload of a %s chunk: %w", chunk.Type, err)
	}
	return payload, nil
}

// Text returns the piece of the reply that a text-delta chunk holds, and "" for any other chunk.
func (c Chunk) Text() string {
	if c.Type != wire.ChunkTextDelta {
		return ""
	}
	delta, _ := Payload[wire.Text](c)
	return delta.Text
}
