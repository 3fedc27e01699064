package format1

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/mastra"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzEvent checks that any chunk which is accepted can be stored as an event, and reaches clients as JSON.
func FuzzEvent(f *testing.F) {
	recorded, err := os.ReadFile("testdata/chunks.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	fuzz.Parser(f, func(t testing.TB, chunk []byte) bool {
		converted, err := Event(chunk)
		if err != nil {
			return false
		}
		var stored event.Event
		if err := json.Unmarshal(jsonvalue.Encode(converted), &stored); err != nil {
			t.Fatalf("%s cannot be stored: %v", chunk, err)
		}
		for _, frame := range mastra.Chunks(&stored) {
			if !json.Valid(frame) {
				t.Fatalf("%s became %s", chunk, frame)
			}
		}
		return true
	}, strings.Split(strings.TrimSpace(string(recorded)), "\n")...)
}
