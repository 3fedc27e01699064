package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// ReadAnswer returns the JSON in a model's answer, or why that does not fit the schema.
func (s *Schema) ReadAnswer(text string) (json.RawMessage, error) {
	value, err := jsonvalue.Parse([]byte(unfence(text)))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return value, s.Check(value)
}

// unfence takes off the Markdown code fence that models like to put around JSON.
func unfence(text string) string {
	text = strings.TrimSpace(text)
	if inner, fenced := strings.CutPrefix(text, "```"); fenced {
		if strings.HasPrefix(strings.ToLower(inner), "json") {
			inner = strings.TrimLeftFunc(inner, unicode.IsLetter)
		}
		return strings.TrimSuffix(inner, "```")
	}
	return text
}
