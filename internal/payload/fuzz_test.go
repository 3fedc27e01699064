package payload_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// source holds large values by their ids.
type source map[int64]json.RawMessage

func (s source) Stream(value payload.Value, write func([]byte) error) error {
	return write(s[value.Payload])
}

// FuzzExpand puts the same JSON beside placeholders and behind them. Neither may pose as a placeholder.
func FuzzExpand(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		if !json.Valid(input) {
			return false
		}
		value := jsonvalue.Encode(json.RawMessage(input))
		large := payload.Value{Payload: 1<<62 + int64(len(input))}
		outline := jsonvalue.Encode([]json.RawMessage{large.Embed(), value, large.Embed()})
		var whole bytes.Buffer
		err := payload.Expand(outline, source{large.Payload: value}, func(piece []byte) error {
			_, err := whole.Write(piece)
			return err
		})
		expected := jsonvalue.Encode([]json.RawMessage{value, value, value})
		if err != nil || !bytes.Equal(whole.Bytes(), expected) {
			t.Fatalf("%s became %s: %v", outline, whole.Bytes(), err)
		}
		return true
	}, `"text"`, `{"a":[1,null]}`, `":1"`, `"\""`)
}
