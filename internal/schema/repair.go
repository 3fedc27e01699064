package schema

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	// maxRepairRounds allows for mistakes within a value that was itself sent as text.
	maxRepairRounds = 4
	maxEdits        = 256
)

// Repair returns a model's arguments in a form that fits the schema, or else what is wrong with them as they were.
// Arguments that fit are returned as they are. Otherwise only mistakes with one reading are corrected, and every
// other byte stays: no number changes, and no value is supplied.
func (s *Schema) Repair(args json.RawMessage) (json.RawMessage, error) {
	original := s.validate(args)
	problem := original
	for range maxRepairRounds {
		violation, ok := errors.AsType[*jsonschema.ValidationError](problem)
		if !ok {
			break
		}
		edits := editsFor(args, violation)
		if len(edits) == 0 || len(edits) > maxEdits {
			break
		}
		args, problem = apply(args, edits)
		if problem == nil {
			problem = s.validate(args)
		}
	}
	if problem != nil {
		return nil, describe(original)
	}
	return args, nil
}

// edit replaces the value at a gjson path, or removes it if the replacement is empty.
type edit struct{ path, replacement string }

func apply(args []byte, edits []edit) (_ json.RawMessage, err error) {
	for _, e := range edits {
		if e.replacement == "" {
			args, err = sjson.DeleteBytes(args, e.path)
		} else {
			args, err = sjson.SetRawBytes(args, e.path, []byte(e.replacement))
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

// editsFor returns the edits that correct all of a violation, or nil.
func editsFor(args []byte, violation *jsonschema.ValidationError) []edit {
	switch violation.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return editsForUnion(args, violation.Causes)
	}
	if len(violation.Causes) == 0 {
		return editFor(args, violation)
	}
	var all []edit
	for _, cause := range violation.Causes {
		edits := editsFor(args, cause)
		if edits == nil || len(all) > maxEdits {
			return nil
		}
		all = append(all, edits...)
	}
	// The validator visits properties in no fixed order.
	slices.SortStableFunc(all, func(a, b edit) int { return strings.Compare(a.path, b.path) })
	return slices.Compact(all)
}

// editsForUnion returns the edits for a union, unless its branches suggest different ones.
func editsForUnion(args []byte, branches []*jsonschema.ValidationError) []edit {
	var reading []edit
	for _, branch := range branches {
		switch edits := editsFor(args, branch); {
		case edits == nil:
		case reading == nil:
			reading = edits
		case !reflect.DeepEqual(reading, edits):
			return nil
		}
	}
	return reading
}

func editFor(args []byte, violation *jsonschema.ValidationError) []edit {
	location := violation.InstanceLocation
	if len(location) == 0 || slices.Contains(location, "") {
		return nil
	}
	value := gjson.ParseBytes(args)
	var parent gjson.Result
	keys := make([]string, len(location))
	for i, key := range location {
		keys[i] = strings.ReplaceAll(gjson.Escape(key), ":", `\:`)
		parent, value = value, value.Get(keys[i])
	}
	path := strings.Join(keys, ".")
	if value.Type == gjson.Null {
		// Null for a property means that it was left out. If it is required, the next round says so.
		if parent.IsObject() {
			return []edit{{path: path}}
		}
		return nil
	}
	var readings []string
	switch broken := violation.ErrorKind.(type) {
	case *kind.Type:
		readings = readAs(value, broken.Want)
	case *kind.Enum:
		readings = readAsOneOf(value, broken.Want)
	case *kind.Const:
		readings = readAsOneOf(value, []any{broken.Want})
	}
	if len(readings) != 1 {
		return nil
	}
	return []edit{{path, readings[0]}}
}

// typeNames gives the types of JSON by its first byte. Any other begins a number.
var typeNames = map[byte][]string{
	'{': {"object"}, '[': {"array"}, 't': {"boolean"}, 'f': {"boolean"}, '"': nil, 'n': nil,
}

// readAs returns the ways to read a value as one of the types: as JSON that was sent as text,
// or as the only item of a list.
func readAs(value gjson.Result, types []string) (readings []string) {
	if inner := unquote(value); inner != "" {
		names, known := typeNames[inner[0]]
		if !known {
			names = []string{"integer", "number"}
		}
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(types, name) }) {
			readings = append(readings, inner)
		}
	}
	// Text such as "a, b" may be one item or several, and "" may be none.
	unclear := strings.ContainsAny(value.Str, ",;|[ \n") || slices.Contains([]string{`""`, `"null"`, "{}"}, value.Raw)
	if slices.Contains(types, "array") && !unclear {
		readings = append(readings, "["+value.Raw+"]")
	}
	return readings
}

// readAsOneOf returns the allowed values that differ from a text only in case, outer space or quotes.
func readAsOneOf(value gjson.Result, allowed []any) (readings []string) {
	if value.Type != gjson.String {
		return nil
	}
	for _, candidate := range allowed {
		encoded := jsonvalue.Encode(candidate)
		if candidate != nil && strings.EqualFold(jsonvalue.Text(encoded), strings.TrimSpace(value.Str)) {
			readings = append(readings, string(encoded))
		}
	}
	return readings
}

// unquote returns the JSON that a string holds, or "". Python's True and False count.
func unquote(value gjson.Result) string {
	text := strings.TrimSpace(value.Str)
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower
	}
	inner, _ := jsonvalue.Parse([]byte(text))
	return string(jsonvalue.ToValidUnicode(inner))
}
