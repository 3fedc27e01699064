package schema

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// maxPrunings bounds the rounds in which keywords that are not valid are dropped.
const maxPrunings = 8

type object = map[string]any

// Normalize rewrites a schema that the user cannot correct, such as an MCP server's, as draft 2020-12.
// What older drafts and OpenAPI say in other words is translated. What has no meaning, such as a $ref to nothing,
// is dropped, and so left for the server to check. Compile reports whatever is still wrong.
func Normalize(source *apiextensionsv1.JSON) *apiextensionsv1.JSON {
	if source == nil {
		return nil
	}
	root, err := jsonschema.UnmarshalJSON(bytes.NewReader(source.Raw))
	if err != nil {
		return source
	}
	walk(root, translate)
	for range maxPrunings {
		walk(root, func(schema object) { dropDanglingRef(root, schema) })
		_, err := compile(root)
		invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err)
		if !ok {
			break
		}
		if violation, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			prune(root, violation)
		}
	}
	return &apiextensionsv1.JSON{Raw: jsonvalue.Encode(root)}
}

// walk visits a schema and then the schemas within it.
func walk(value any, visit func(object)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	case object:
		visit(value)
		for keyword, inner := range value {
			switch keyword {
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
				named, _ := inner.(object)
				walk(slices.Collect(maps.Values(named)), visit)
			case "items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "additionalProperties",
				"propertyNames", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				walk(inner, visit)
			}
		}
	}
}

func translate(schema object) {
	delete(schema, "$schema")
	// Generators write these as labels, and not as the base of references.
	delete(schema, "id")
	if id, _ := schema["$id"].(string); strings.HasPrefix(id, "#") {
		schema["$anchor"] = id[1:]
	}
	delete(schema, "$id")

	if tuple, ok := schema["items"].([]any); ok {
		schema["prefixItems"] = tuple
		delete(schema, "items")
		move(schema, "additionalItems", "items")
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if schema[exclusive] == true {
			move(schema, bound, exclusive)
		}
	}
	// The metaschema's verdict on such a key does not say where it is.
	patterned, _ := schema["patternProperties"].(object)
	for pattern := range patterned {
		if _, err := compilePattern(pattern); err != nil {
			delete(patterned, pattern)
			delete(schema, "additionalProperties")
		}
	}
	translateProperties(schema)
	translateType(schema)
}

func move(schema object, from, to string) {
	if value, ok := schema[from]; ok {
		schema[to] = value
		delete(schema, from)
	}
}

// translateProperties lists those that say of themselves that they are required, as in draft 3.
// One whose schema is only a word, or PHP's [] for {}, stays on offer.
func translateProperties(schema object) {
	required, _ := schema["required"].([]any)
	properties, _ := schema["properties"].(object)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		switch property := properties[name].(type) {
		case object:
			if property["required"] == true && !slices.Contains(required, any(name)) {
				required = append(required, name)
			}
		case string:
			properties[name] = object{"type": property}
		case []any, nil:
			properties[name] = object{}
		}
	}
	if required != nil {
		schema["required"] = required
	}
}

var typeAliases = map[string]string{
	"int": "integer", "float": "number", "double": "number", "str": "string",
	"bool": "boolean", "list": "array", "dict": "object",
}

func translateType(schema object) {
	if name, ok := schema["type"].(string); ok {
		name = strings.ToLower(name)
		schema["type"] = cmp.Or(typeAliases[name], name)
	}
	if schema["nullable"] != true {
		return
	}
	delete(schema, "nullable")
	if name, ok := schema["type"].(string); ok && name != "null" {
		schema["type"] = []any{name, "null"}
	}
	if values, ok := schema["enum"].([]any); ok && !slices.Contains(values, nil) {
		schema["enum"] = append(values, nil)
	}
}

func dropDanglingRef(root any, schema object) {
	if ref, ok := schema["$ref"].(string); ok && !resolves(root, ref) {
		delete(schema, "$ref")
	}
}

func resolves(root any, ref string) (found bool) {
	fragment, local := strings.CutPrefix(ref, "#")
	fragment, err := url.PathUnescape(fragment)
	if !local || err != nil {
		return false
	}
	if fragment != "" && fragment[0] != '/' {
		walk(root, func(schema object) { found = found || schema["$anchor"] == fragment })
		return found
	}
	target := root
	for _, token := range strings.Split(fragment, "/")[1:] {
		target = child(target, pointerEscapes.Replace(token))
	}
	switch target.(type) {
	case object, bool:
		return true
	}
	return false
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func child(parent any, key string) any {
	switch parent := parent.(type) {
	case object:
		return parent[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
			return parent[i]
		}
	}
	return nil
}

// prune drops the innermost keyword around each place that breaks the metaschema.
func prune(root any, violation *jsonschema.ValidationError) {
	for _, cause := range violation.Causes {
		prune(root, cause)
	}
	if len(violation.Causes) > 0 {
		return
	}
	var owner object
	var keyword string
	value := root
	for _, key := range violation.InstanceLocation {
		if value == nil {
			// An earlier violation has taken it.
			return
		}
		if parent, ok := value.(object); ok {
			owner, keyword = parent, key
		}
		value = child(value, key)
	}
	delete(owner, keyword)
}
