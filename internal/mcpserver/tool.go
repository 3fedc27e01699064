package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/reply"
)

var inputSchema = &jsonschema.Schema{
	Type: "object",
	Properties: map[string]*jsonschema.Schema{
		"prompt": {Type: "string", Description: "The message for the agent."},
		"thread": {
			Type:        "string",
			Description: "A name for the conversation. The agent remembers earlier calls that gave the same one.",
		},
	},
	Required:             []string{"prompt"},
	AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
}

func toolOf(agent *v1alpha1.Agent) *mcp.Tool {
	description := cmp.Or(agent.Spec.Description, fmt.Sprintf("Ask the agent %s.", agent.Name))
	return &mcp.Tool{Name: agent.Name, Description: description, InputSchema: inputSchema}
}

type arguments struct {
	Prompt string `json:"prompt"`
	Thread string `json:"thread"`
}

func parseArguments(raw json.RawMessage) (args arguments, err error) {
	if len(raw) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&args)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return args, fmt.Errorf("%s: must be a string", wrong.Field)
	} else if ok {
		return args, errors.New("arguments: must be an object")
	} else if err != nil {
		cause := jsonvalue.Shorten(strings.TrimPrefix(err.Error(), "json: "), 100)
		return args, fmt.Errorf("arguments: %s; the tool takes prompt and thread", cause)
	}
	if strings.TrimSpace(args.Prompt) == "" {
		return args, errors.New("prompt: is required")
	}
	if err := reply.CheckID(args.Thread); err != nil {
		return args, fmt.Errorf("thread: %w", err)
	}
	return args, nil
}
