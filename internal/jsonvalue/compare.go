package jsonvalue

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/tidwall/gjson"
)

// FirstDifference returns the first key of the object wanted that the object have lacks or has with another
// value.
func FirstDifference(wanted, have json.RawMessage) string {
	had := gjson.ParseBytes(have).Map()
	for key, value := range gjson.ParseBytes(wanted).ForEach {
		if !reflect.DeepEqual(value.Value(), had[key.Str].Value()) {
			return key.Str
		}
	}
	return ""
}

// Same reports whether two texts are one JSON value, as a program in JavaScript might have rewritten it:
// with other spacing, escapes or order of keys, and with numbers as floats.
func Same(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// Equal is Same for values whose numbers must agree in every digit.
func Equal(a, b json.RawMessage) bool {
	decode := func(data json.RawMessage) (value any, ok bool) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err := decoder.Decode(&value)
		return value, err == nil
	}
	first, firstOK := decode(a)
	second, secondOK := decode(b)
	return firstOK && secondOK && reflect.DeepEqual(first, second)
}
