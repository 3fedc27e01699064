package model

import (
	"encoding/json"
	"reflect"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// providerFields is what chat.Part.Provider holds. It is stored, so its JSON names stay.
type providerFields struct {
	// Model is the provider/model that wrote the part. No other is shown these fields.
	Model string `json:"model"`

	// Signature and Redacted come from Anthropic, Bedrock and Gemini.
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`

	// GivenID says that a call's id is Gemini's own.
	GivenID bool `json:"givenId,omitempty"`

	// Item is a whole reasoning item of the Responses API, and Phase labels one of its messages.
	Item  *responsesItem `json:"item,omitempty"`
	Phase string         `json:"phase,omitempty"`

	// Field is where a chat completion had its reasoning, and Details are its reasoning_details.
	Field   string            `json:"field,omitempty"`
	Details []reasoningDetail `json:"details,omitempty"`
	// ExtraContent is where Gemini's chat completions have a call's signature.
	ExtraContent json.RawMessage `json:"extraContent,omitempty"`
}

func (k providerFields) encode(model string) json.RawMessage {
	if reflect.ValueOf(k).IsZero() {
		return nil
	}
	k.Model = model
	return jsonvalue.Encode(k)
}

// providerFieldsOf returns the part's provider fields if the model wrote them, and otherwise none.
func providerFieldsOf(model string, part chat.Part) providerFields {
	if len(part.Provider) == 0 {
		return providerFields{}
	}
	var k providerFields
	if json.Unmarshal(part.Provider, &k) != nil || k.Model != model {
		return providerFields{}
	}
	return k
}
