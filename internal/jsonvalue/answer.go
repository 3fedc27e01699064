package jsonvalue

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Answer reads resume data as people type it. A bare word is a string, but what looks like broken JSON is an error.
func Answer(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch lower := strings.ToLower(text); lower {
	case "":
		return nil, errors.New("the value is empty; to answer with no data, write null")
	case "true", "false", "null":
		return json.RawMessage(lower), nil
	}
	data, err := Parse([]byte(text))
	switch {
	case err == nil:
		return data, nil
	case strings.IndexAny(text, `{["'“‘`) == 0:
		return nil, fmt.Errorf("the value starts like JSON but is not: %w; "+
			"JSON needs straight double quotes, and a shell needs single quotes around it", err)
	default:
		return Encode(text), nil
	}
}
