package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var anthropicAPI = protocol{
	name:   "Anthropic's Messages API",
	header: http.Header{"Anthropic-Version": {"2023-06-01"}},
	route: func(_ *target, base *url.URL) {
		// Anthropic's SDKs want a base URL without /v1, and others want it with.
		base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/messages"), "/v1") + "/v1/messages"
	},
	check: func(t *target) error {
		return cmp.Or(t.refuse(presencePenalty, frequencyPenalty, seed), t.checkClaude())
	},
	rules: func(t *target) historyRules {
		// Text straight after a result leads Claude to end its turn with nothing said.
		claude := t.claude() > 0
		return historyRules{
			callID: plainCallID, alternate: true, joinResults: !claude, answerResults: claude, imagesInResults: true,
		}
	},
	carries: func(file chat.Part) bool { return isWebImage(file) || file.MediaType == mediaTypePDF },
	encode:  encodeAnthropic,
	read:    readAnthropic,
}

type anthropicRequest struct {
	Model string          `json:"model"`
	Tools []anthropicTool `json:"tools,omitempty"`
	// System is a string, or a list of blocks if it has a mark.
	System     json.RawMessage    `json:"system,omitempty"`
	Messages   []anthropicMessage `json:"messages"`
	ToolChoice struct {
		Type string `json:"type"`
		Name string `json:"name,omitempty"`
	} `json:"tool_choice,omitzero"`
	Stream bool `json:"stream"`

	MaxTokens     int64    `json:"max_tokens"`
	Temperature   *float64 `json:"temperature,omitempty"`
	TopP          *float64 `json:"top_p,omitempty"`
	StopSequences []string `json:"stop_sequences,omitempty"`
	claudeFields
}

type anthropicTool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl cacheControl    `json:"cache_control,omitzero"`
}

type anthropicMessage struct {
	Role    chat.Role        `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	// Thinking is sent even when it is empty.
	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`

	Title  string          `json:"title,omitempty"`
	Source anthropicSource `json:"source,omitzero"`

	CacheControl cacheControl `json:"cache_control,omitzero"`
}

type anthropicSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`
}

func encodeAnthropic(t *target, request Request) json.RawMessage {
	body := anthropicRequest{
		Model:         t.model,
		Stream:        true,
		MaxTokens:     t.claudeMaxTokens(),
		Temperature:   t.spec.Temperature,
		TopP:          t.spec.TopP,
		StopSequences: t.spec.StopSequences,
		claudeFields:  t.claudeFields(request),
	}
	for _, message := range request.Messages {
		encoded := anthropicMessage{Role: speaker(message)}
		for _, part := range message.Parts {
			encoded.Content = append(encoded.Content, anthropicPart(part, providerFieldsOf(t.spec.Name, part)))
		}
		body.Messages = append(body.Messages, encoded)
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, anthropicTool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema,
		})
	}
	if request.System != "" {
		body.System = jsonvalue.Encode(request.System)
	}
	if t.marksCache() {
		body.markCache(request.System, t.cacheMarks(request.Messages))
	}
	switch name := request.forcedTool(); {
	case name != "":
		body.ToolChoice.Type, body.ToolChoice.Name = "tool", name
	case request.ToolChoice == choiceRequired:
		body.ToolChoice.Type = "any"
	default:
		body.ToolChoice.Type = request.ToolChoice
	}
	return jsonvalue.Encode(body)
}

// markCache also marks the tools and the instructions, which other threads share, and which outlast the window.
func (r *anthropicRequest) markCache(system string, messages []int) {
	if len(r.Tools) > 0 {
		r.Tools[len(r.Tools)-1].CacheControl = ephemeral
	}
	if system != "" {
		r.System = jsonvalue.Encode([]anthropicBlock{{Type: "text", Text: system, CacheControl: ephemeral}})
	}
	for _, position := range messages {
		content := r.Messages[position].Content
		content[len(content)-1].CacheControl = ephemeral
	}
}

func anthropicResult(result chat.Part) json.RawMessage {
	if len(result.Images) == 0 {
		return resultText(result)
	}
	blocks := []anthropicBlock{{Type: "text", Text: jsonvalue.Text(result.Result)}}
	for _, image := range imageFiles(result) {
		blocks = append(blocks, anthropicPart(image, providerFields{}))
	}
	return jsonvalue.Encode(blocks)
}

func anthropicPart(part chat.Part, fields providerFields) anthropicBlock {
	switch part.Type {
	case chat.PartReasoning:
		if fields.Redacted != "" {
			return anthropicBlock{Type: "redacted_thinking", Data: fields.Redacted}
		}
		return anthropicBlock{Type: "thinking", Thinking: &part.Text, Signature: fields.Signature}
	case chat.PartToolCall:
		return anthropicBlock{Type: "tool_use", ID: part.CallID, Name: part.Tool, Input: part.Args}
	case chat.PartToolResult:
		return anthropicBlock{
			Type: "tool_result", ToolUseID: part.CallID, Content: anthropicResult(part), IsError: part.IsError,
		}
	case chat.PartFile:
		source := anthropicSource{Type: "url", URL: part.URL}
		if part.URL == "" {
			source = anthropicSource{Type: "base64", MediaType: part.MediaType, Data: part.Data}
		}
		if isImage(part) {
			return anthropicBlock{Type: "image", Source: source}
		}
		return anthropicBlock{Type: "document", Title: part.Filename, Source: source}
	}
	return anthropicBlock{Type: "text", Text: part.Text}
}
