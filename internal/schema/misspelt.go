package schema

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/santhosh-tekuri/jsonschema/v6"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const (
	maxWarnings = 8
	// maxKeywordBytes spares the comparison of a name that is far longer than any keyword.
	maxKeywordBytes = 32
	// A keyword of this length or more is still recognisable with two letters wrong.
	longKeyword = 8
)

// keywords are those of every draft of JSON Schema.
var keywords = strings.Fields(`
	$anchor $comment $defs $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef $ref $schema $vocabulary
	additionalItems additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema
	default definitions dependencies dependentRequired dependentSchemas deprecated description else enum examples
	exclusiveMaximum exclusiveMinimum format id if items maxContains maximum maxItems maxLength maxProperties
	minContains minimum minItems minLength minProperties multipleOf not oneOf pattern patternProperties prefixItems
	properties propertyNames readOnly required then title type unevaluatedItems unevaluatedProperties uniqueItems
	writeOnly`)

// deliberate are close to a keyword, but are written on purpose.
var deliberate = []string{"example", "note", "enumNames"}

// Misspellings returns a warning for each unknown keyword in a schema that is close to a known one. JSON Schema
// ignores unknown keywords, so such a schema compiles and checks less than its author meant. Each warning starts
// with field.
func Misspellings(field string, source *apiextensionsv1.JSON) []string {
	if source == nil {
		return nil
	}
	root, err := jsonschema.UnmarshalJSON(bytes.NewReader(source.Raw))
	if err != nil {
		return nil
	}
	used := map[string]bool{}
	walk(root, func(schema object) {
		for name := range schema {
			used[name] = true
		}
	})
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if meant := intendedKeyword(name); meant != "" {
			warnings = append(warnings,
				fmt.Sprintf("%s: the unknown keyword %q is ignored; did you mean %q?", field, name, meant))
		}
		if len(warnings) == maxWarnings {
			break
		}
	}
	return warnings
}

// intendedKeyword returns the closest keyword to a name that seems to be a misspelling, and otherwise "".
func intendedKeyword(name string) (closest string) {
	if len(name) > maxKeywordBytes || slices.Contains(keywords, name) {
		return ""
	}
	if strings.HasPrefix(name, "x-") || slices.Contains(deliberate, name) {
		return ""
	}
	written, least := fold(name), maxKeywordBytes
	for _, keyword := range keywords {
		known := fold(keyword)
		distance := levenshtein.ComputeDistance(written, known)
		if distance < least && isTypo(written, known, distance) {
			closest, least = keyword, distance
		}
	}
	return closest
}

func isTypo(written, keyword string, distance int) bool {
	switch {
	case len(keyword) <= len("if"):
		return distance == 0
	case distance <= 1:
		return true
	case distance == 2 && sameLetters(written, keyword):
		return true
	case strings.HasSuffix(keyword, "ies"):
		// "property" and "propertys" are three edits from "properties".
		return distance <= 3
	default:
		return distance == 2 && len(keyword) >= longKeyword
	}
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes max_length, max-length and MaxLength the same as maxLength.
func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
