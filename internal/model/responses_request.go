package model

import (
	"encoding/json"
	"net/url"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var responsesAPI = protocol{
	name:  "the Responses API",
	route: func(t *target, base *url.URL) { routeOpenAI(t, base, responsesPath) },
	check: func(t *target) error {
		return t.refuse(topK, presencePenalty, frequencyPenalty, stopSequences, seed, reasoningBudget)
	},
	rules: func(*target) historyRules { return historyRules{callID: plainCallID, imagesInResults: true} },
	carries: func(file chat.Part) bool {
		return isWebImage(file) || documentFormats[file.MediaType] != ""
	},
	encode: encodeResponses,
	read:   readResponses,
}

type responsesRequest struct {
	Model        string          `json:"model"`
	Instructions string          `json:"instructions,omitempty"`
	Tools        []responsesTool `json:"tools,omitempty"`
	Input        []responsesItem `json:"input"`
	ToolChoice   json.RawMessage `json:"tool_choice,omitempty"`
	Stream       bool            `json:"stream"`
	// Store is off: the thread is the only record, so reasoning comes back encrypted.
	Store   bool     `json:"store"`
	Include []string `json:"include,omitempty"`

	MaxOutputTokens *int64   `json:"max_output_tokens,omitempty"`
	Temperature     *float64 `json:"temperature,omitempty"`
	TopP            *float64 `json:"top_p,omitempty"`
	Reasoning       struct {
		Effort  string `json:"effort"`
		Summary string `json:"summary,omitempty"`
	} `json:"reasoning,omitzero"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	// Strict is on unless it is sent, and would make every optional argument required.
	Strict *bool `json:"strict,omitempty"`
}

// responsesItem is a message, reasoning, a call or a result, in a request or in a reply.
type responsesItem struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Role    chat.Role       `json:"role,omitempty"`
	Phase   string          `json:"phase,omitempty"`
	Content json.RawMessage `json:"content,omitempty"`

	Summary          json.RawMessage `json:"summary,omitempty"`
	EncryptedContent string          `json:"encrypted_content,omitempty"`

	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
}

const (
	itemMessage   = "message"
	itemReasoning = "reasoning"
	itemCall      = "function_call"
)

type responsesPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
	FileURL  string `json:"file_url,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

func encodeResponses(t *target, request Request) json.RawMessage {
	body := responsesRequest{
		Model:           t.model,
		Instructions:    request.System,
		Stream:          true,
		MaxOutputTokens: t.spec.MaxOutputTokens,
		Temperature:     t.spec.Temperature,
		TopP:            t.spec.TopP,
	}
	body.Reasoning.Effort = t.reasoning.Effort
	if t.hasEffort() {
		body.Reasoning.Summary = "auto"
	}
	// A model that does not reason refuses this.
	if t.isOpenAIReasoner() || t.reasoning.Effort != "" {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	for _, message := range request.Messages {
		if message.Role == chat.RoleUser {
			body.Input = append(body.Input, responsesUser(message))
			continue
		}
		for _, part := range message.Parts {
			if item := responsesItemOf(part, providerFieldsOf(t.spec.Name, part)); item != nil {
				body.Input = append(body.Input, *item)
			}
		}
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, responsesTool{
			Type: typeFunction, Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema, Strict: new(false),
		})
	}
	if name := request.forcedTool(); name != "" {
		body.ToolChoice = jsonvalue.Encode(responsesTool{Type: typeFunction, Name: name})
	} else if request.ToolChoice != "" {
		body.ToolChoice = jsonvalue.Encode(request.ToolChoice)
	}
	return jsonvalue.Encode(body)
}

// responsesItemOf returns nil for reasoning that came through Chat Completions.
func responsesItemOf(part chat.Part, fields providerFields) *responsesItem {
	switch part.Type {
	case chat.PartReasoning:
		return fields.Item
	case chat.PartToolCall:
		return &responsesItem{Type: itemCall, CallID: part.CallID, Name: part.Tool, Arguments: string(part.Args)}
	case chat.PartToolResult:
		output := resultText(part)
		if len(part.Images) > 0 {
			message := chat.Say(chat.RoleUser, jsonvalue.Text(part.Result))
			message.Parts = append(message.Parts, imageFiles(part)...)
			output = responsesUser(message).Content
		}
		return &responsesItem{Type: "function_call_output", CallID: part.CallID, Output: output}
	}
	content := jsonvalue.Encode(part.Text)
	return &responsesItem{Type: itemMessage, Role: chat.RoleAssistant, Phase: fields.Phase, Content: content}
}

func responsesUser(message chat.Message) responsesItem {
	parts := make([]responsesPart, len(message.Parts))
	for i, part := range message.Parts {
		switch {
		case part.Type == chat.PartText:
			parts[i] = responsesPart{Type: "input_text", Text: part.Text}
		case isImage(part):
			parts[i] = responsesPart{Type: "input_image", ImageURL: fileURL(part), Detail: "auto"}
		case part.URL != "":
			parts[i] = responsesPart{Type: "input_file", FileURL: part.URL}
		default:
			parts[i] = responsesPart{Type: "input_file", Filename: filename(part), FileData: fileURL(part)}
		}
	}
	return responsesItem{Type: itemMessage, Role: chat.RoleUser, Content: jsonvalue.Encode(parts)}
}
