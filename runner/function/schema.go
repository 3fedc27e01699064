package function

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

func inputSchema(t reflect.Type) (*apiextensionsv1.JSON, error) {
	schema, err := schemaOf(t)
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" && !slices.Contains(schema.Types, "object") {
		return nil, fmt.Errorf("arguments are a JSON object, so their type must be a struct or a map, not %s", t)
	}
	schema.Type, schema.Types = "object", nil
	return &apiextensionsv1.JSON{Raw: jsonvalue.Encode(schema)}, nil
}

// outputSchema returns nil for a type that no schema describes, such as an interface or a recursive type.
func outputSchema(t reflect.Type) *apiextensionsv1.JSON {
	schema, err := schemaOf(t)
	if err != nil || (schema.Type == "" && schema.Types == nil) {
		return nil
	}
	return &apiextensionsv1.JSON{Raw: jsonvalue.Encode(schema)}
}

func schemaOf(t reflect.Type) (*jsonschema.Schema, error) {
	known := corrections{}
	known.visit(t, map[reflect.Type]bool{})
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
}

// corrections holds schemas for the types that encoding/json writes in another
// way than their structure suggests. Without them, a sound result would be refused.
type corrections map[reflect.Type]*jsonschema.Schema

func (c corrections) visit(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] || t == reflect.TypeFor[time.Time]() {
		return
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case implements[json.Marshaler](t), implements[json.Unmarshaler](t):
		c[t] = &jsonschema.Schema{Types: []string{"null", "boolean", "number", "string", "array", "object"}}
	case implements[encoding.TextMarshaler](t), implements[encoding.TextUnmarshaler](t):
		c[t] = &jsonschema.Schema{Type: "string"}
	case t == reflect.TypeFor[json.Number]():
		c[t] = &jsonschema.Schema{Type: "number"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		c[t] = &jsonschema.Schema{Types: []string{"null", "string"}, ContentEncoding: "base64"}
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		c.visit(t.Elem(), seen)
	case kind == reflect.Map:
		c.visit(t.Elem(), seen)
		// An element that has no schema fails again for the whole type, which reports it.
		if element, err := jsonschema.ForType(t.Elem(), &jsonschema.ForOptions{TypeSchemas: c}); err == nil {
			c[t] = &jsonschema.Schema{Types: []string{"null", "object"}, AdditionalProperties: element}
		}
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if changesShape(field) {
				c[t] = &jsonschema.Schema{Type: "object"}
				return
			}
			c.visit(field.Type, seen)
		}
	}
}

// changesShape says whether a field is quoted, or embedded but named or optional.
func changesShape(field reflect.StructField) bool {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	if slices.Contains(strings.Split(options, ","), "string") {
		return true
	}
	return field.Anonymous && (name != "" || field.Type.Kind() != reflect.Struct)
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}
