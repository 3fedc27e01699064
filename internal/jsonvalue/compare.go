package jsonvalue

import (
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
