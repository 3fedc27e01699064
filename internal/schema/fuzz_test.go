package schema_test

import (
	"bytes"
	"encoding/json"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzRepair checks that repaired arguments fit the schema, and that those which fit already do not change.
func FuzzRepair(f *testing.F) {
	compiled, err := schema.Compile(&apiextensionsv1.JSON{Raw: []byte(`{"type": "object", "properties": {
		"n": {"type": "integer"}, "on": {"type": "boolean"}, "size": {"enum": ["Small", "Large"]},
		"tags": {"type": "array", "items": {"type": "string"}}, "a.b": {"anyOf": [{"type": "number"}, {"const": "X"}]},
		"inner": {"type": "object", "additionalProperties": {"type": "number"}}}}`)})
	if err != nil {
		f.Fatal(err)
	}
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		args, err := jsonvalue.Parse(input)
		if err != nil {
			return false
		}
		repaired, err := compiled.Repair(bytes.Clone(args))
		if err == nil && (!json.Valid(repaired) || compiled.Check(repaired) != nil) {
			t.Fatalf("%s became %s, which does not fit", args, repaired)
		}
		if compiled.Check(args) == nil && !bytes.Equal(repaired, args) {
			t.Fatalf("%s fits, but became %s", args, repaired)
		}
		return err == nil
	}, `{"n":"7","on":"True","size":" small","tags":"a","a.b":"x"}`, `{"inner":"{\"k:*\":\"1.5\"}","n":null}`, `{"n":1}`)
}

// FuzzNormalize checks that a server's schema stays JSON, and can be used if it compiles.
func FuzzNormalize(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		source, err := jsonvalue.Parse(input)
		if err != nil {
			return false
		}
		normal := schema.Normalize(&apiextensionsv1.JSON{Raw: source})
		if !json.Valid(normal.Raw) {
			t.Fatalf("%s became %s", source, normal.Raw)
		}
		if warnings := schema.Misspellings("schema", normal); len(warnings) > 8 {
			t.Fatalf("%s gave %d warnings", source, len(warnings))
		}
		compiled, err := schema.Compile(normal)
		if err != nil {
			return false
		}
		const args = `{"a":"1","b":[null]}`
		if repaired, err := compiled.Repair([]byte(args)); err == nil && compiled.Check(repaired) != nil {
			t.Fatalf("under %s, %s became %s", normal.Raw, args, repaired)
		}
		return true
	},
		`{"id":"x","properties":{"a":{"type":"int","required":true,"minimum":0,"exclusiveMinimum":true},"c":"str"}}`,
		`{"properties":{"b":{"items":[{"$ref":"#/nowhere"}],"nullable":true,"type":"list","maxItems":"3"}}}`,
		`{"$defs":{"d":{"$id":"#d","pattern":"(?=a)"}},"patternProperties":{"(":{},"a":{"$ref":"#d"}}}`)
}

// FuzzReadAnswer checks that an answer which is accepted is JSON that fits.
func FuzzReadAnswer(f *testing.F) {
	compiled, err := schema.Compile(&apiextensionsv1.JSON{Raw: []byte(`{"type":"object"}`)})
	if err != nil {
		f.Fatal(err)
	}
	fuzz.Parser(f, func(t testing.TB, text []byte) bool {
		value, err := compiled.ReadAnswer(string(text))
		if err == nil && (!json.Valid(value) || value[0] != '{') {
			t.Fatalf("%q became %q", text, value)
		}
		return err == nil
	}, " ```JSON\n{\"a\": 1}\n```\n", `{}`)
}
