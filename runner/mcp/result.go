package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// decodeResult decodes a result that did not come through the SDK's session.
func decodeResult(raw json.RawMessage) (result sdk.CallToolResult, isValid bool) {
	// The SDK panics on some malformed results, such as an input request that is null.
	defer func() { _ = recover() }()
	isValid = json.Unmarshal(raw, &result) == nil
	return result, isValid
}

// outcomeOf takes a result as the SDK decoded it and, if that is known, as the server wrote it.
func outcomeOf(
	target *endpoint.Endpoint, result *sdk.CallToolResult, raw json.RawMessage, stateLost bool,
) (runner.Outcome, error) {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	var structure json.RawMessage
	if result.StructuredContent != nil {
		var err error
		if structure, err = jsonvalue.Parse([]byte(gjson.GetBytes(raw, "structuredContent").Raw)); err != nil {
			structure = jsonvalue.Encode(result.StructuredContent)
		}
	}
	if result.IsError {
		message := cmp.Or(strings.Join(texts, "\n"), string(structure), "the tool reported an error with no message")
		return runner.Outcome{}, target.Errorf("%s", message)
	}
	value := valueOf(result, structure, texts)
	if len(value) > runner.MaxResultBytes {
		return runner.Outcome{}, runner.TooLarge()
	}
	return runner.Outcome{Value: value, Shown: shownOf(result, value, stateLost)}, nil
}

func valueOf(result *sdk.CallToolResult, structure json.RawMessage, texts []string) json.RawMessage {
	switch {
	case structure != nil:
		// The server's own SDK may have rounded large integers, which the copy in text keeps whole.
		allFloats := bytes.Equal(jsonvalue.Encode(result.StructuredContent), []byte(canonical(string(structure))))
		for _, text := range texts {
			if allFloats && jsonvalue.Same([]byte(text), structure) {
				return jsonvalue.OrText([]byte(text))
			}
		}
		return structure
	case len(result.Content) == 0:
		return json.RawMessage("null")
	case len(texts) < len(result.Content):
		return jsonvalue.Encode(result.Content)
	default:
		return endpoint.TextResult([]byte(strings.Join(texts, "\n")))
	}
}
