// Package payload holds JSON of any size: a small value in place, and a large one by reference to the database.
package payload

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	// InlineBytes is the most that a record, an event or an object holds of one value.
	InlineBytes  = 16 << 10
	previewBytes = 1 << 10
)

// Value is JSON, or a reference to JSON that the database holds.
type Value struct {
	JSON    json.RawMessage   `json:"json,omitempty"`
	Payload int64             `json:"payload,omitempty"`
	Preview *v1alpha1.Preview `json:"preview,omitempty"`
}

// Of returns a Value that holds JSON in place.
func Of(value json.RawMessage) Value { return Value{JSON: value} }

// OfText returns a Value that holds text as a JSON string.
func OfText(text string) Value { return Value{JSON: jsonvalue.Encode(text)} }

// IsZero reports whether there is no value at all.
func (v Value) IsZero() bool { return v.JSON == nil && v.Payload == 0 }

// Size returns the length of the whole JSON.
func (v Value) Size() int {
	if v.Preview != nil {
		return int(v.Preview.Bytes)
	}
	return len(v.JSON)
}

// PreviewOf returns the stand-in for a large value.
func PreviewOf(value []byte) *v1alpha1.Preview {
	start := string(value[:min(len(value), previewBytes+1)])
	return &v1alpha1.Preview{Start: jsonvalue.Head(start, previewBytes), Bytes: int64(len(value))}
}
