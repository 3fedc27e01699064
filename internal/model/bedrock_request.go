package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var bedrockAPI = protocol{
	name:  "Bedrock's Converse API",
	route: routeBedrock("converse-stream"),
	check: checkBedrock,
	rules: bedrockRules,
	carries: func(file chat.Part) bool {
		return file.URL == "" && (isWebImage(file) || documentFormats[file.MediaType] != "")
	},
	encode: encodeBedrock,
	read:   readBedrock,
}

func routeBedrock(operation string) func(*target, *url.URL) {
	return func(t *target, base *url.URL) {
		// A model's ARN has slashes in it.
		base.RawPath = base.EscapedPath() + "/model/" + url.QueryEscape(t.model) + "/" + operation
		base.Path += "/model/" + t.model + "/" + operation
	}
}

func (t *target) isNova() bool { return strings.Contains(t.model, "amazon.nova") }

func checkBedrock(t *target) error {
	if err := t.refuse(presencePenalty, frequencyPenalty, seed); err != nil {
		return err
	}
	if t.claude() > 0 {
		return t.checkClaude()
	}
	if t.reasoning.Effort != "" && bedrockEffort(t) == nil {
		return fmt.Errorf("reasoning: there is no common way to ask %s for it, "+
			"so use model.extraBody.additionalModelRequestFields", t.spec.Name)
	}
	return t.refuse(topK, reasoningBudget)
}

func bedrockRules(t *target) historyRules {
	// Beside results, Llama and Mistral refuse anything. Claude refuses a document, and may not answer text.
	mixes := t.isNova()
	rules := historyRules{
		callID: plainCallID, alternate: true, joinResults: mixes, answerResults: !mixes,
		imagesInResults: t.claude() > 0 || t.isNova(),
	}
	if mistralFamily.MatchString(t.model) {
		rules.callID = mistralCallID
	}
	return rules
}

type bedrockRequest struct {
	ToolConfig struct {
		Tools      []bedrockTool            `json:"tools"`
		ToolChoice map[string]bedrockChoice `json:"toolChoice,omitempty"`
	} `json:"toolConfig,omitzero"`
	System          []bedrockBlock   `json:"system,omitempty"`
	Messages        []bedrockMessage `json:"messages"`
	InferenceConfig bedrockSettings  `json:"inferenceConfig,omitzero"`
	ModelFields     json.RawMessage  `json:"additionalModelRequestFields,omitempty"`
}

type bedrockSettings struct {
	MaxTokens     *int64   `json:"maxTokens,omitempty"`
	Temperature   *float64 `json:"temperature,omitempty"`
	TopP          *float64 `json:"topP,omitempty"`
	StopSequences []string `json:"stopSequences,omitempty"`
}

type bedrockTool struct {
	ToolSpec struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		InputSchema struct {
			JSON json.RawMessage `json:"json"`
		} `json:"inputSchema"`
	} `json:"toolSpec,omitzero"`
	CachePoint cacheControl `json:"cachePoint,omitzero"`
}

type bedrockChoice struct {
	Name string `json:"name,omitempty"`
}

type bedrockMessage struct {
	Role    chat.Role      `json:"role"`
	Content []bedrockBlock `json:"content"`
}

type bedrockBlock struct {
	Text             string `json:"text,omitempty"`
	ReasoningContent struct {
		ReasoningText struct {
			Text      string `json:"text"`
			Signature string `json:"signature"`
		} `json:"reasoningText,omitzero"`
		RedactedContent string `json:"redactedContent,omitempty"`
	} `json:"reasoningContent,omitzero"`
	ToolUse    bedrockCall  `json:"toolUse,omitzero"`
	ToolResult bedrockCall  `json:"toolResult,omitzero"`
	Image      bedrockFile  `json:"image,omitzero"`
	Document   bedrockFile  `json:"document,omitzero"`
	CachePoint cacheControl `json:"cachePoint,omitzero"`
}

// bedrockCall is a call or its result.
type bedrockCall struct {
	ToolUseID string          `json:"toolUseId"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	Content   []bedrockBlock  `json:"content,omitempty"`
	Status    string          `json:"status,omitempty"`
}

type bedrockFile struct {
	Format string `json:"format"`
	Name   string `json:"name,omitempty"`
	Source struct {
		Bytes []byte `json:"bytes"`
	} `json:"source"`
}

func encodeBedrock(t *target, request Request) json.RawMessage {
	body := bedrockRequest{InferenceConfig: bedrockSettings{
		MaxTokens:     t.spec.MaxOutputTokens,
		Temperature:   t.spec.Temperature,
		TopP:          t.spec.TopP,
		StopSequences: t.spec.StopSequences,
	}}
	if request.System != "" {
		body.System = []bedrockBlock{{Text: request.System}}
	}
	// Converse has no way to forbid calls but to offer no tools, and then refuses calls in the history.
	if request.ToolChoice == choiceNone || len(request.Tools) == 0 {
		request.Tools, request.Messages = nil, callsAsText(request.Messages)
	}
	encoder := bedrockEncoder{target: t}
	for _, message := range request.Messages {
		body.Messages = append(body.Messages, encoder.message(message))
	}
	for _, tool := range request.Tools {
		var encoded bedrockTool
		encoded.ToolSpec.Name, encoded.ToolSpec.Description = tool.Name, tool.Description
		encoded.ToolSpec.InputSchema.JSON = tool.InputSchema
		body.ToolConfig.Tools = append(body.ToolConfig.Tools, encoded)
	}
	if t.marksCache() {
		body.markCache(t.cacheMarks(request.Messages))
	}
	if name := request.forcedTool(); name != "" {
		body.ToolConfig.ToolChoice = map[string]bedrockChoice{"tool": {Name: name}}
	} else if request.ToolChoice == choiceRequired {
		body.ToolConfig.ToolChoice = map[string]bedrockChoice{"any": {}}
	}
	if t.claude() > 0 {
		body.InferenceConfig.MaxTokens = new(t.claudeMaxTokens())
		if fields := t.claudeFields(request); fields != (claudeFields{}) {
			body.ModelFields = jsonvalue.Encode(fields)
		}
	} else if t.reasoning.Effort != "" {
		body.ModelFields = bedrockEffort(t)
	}
	return jsonvalue.Encode(body)
}

func (r *bedrockRequest) markCache(messages []int) {
	point := cacheControl{Type: "default"}
	if len(r.ToolConfig.Tools) > 0 {
		r.ToolConfig.Tools = append(r.ToolConfig.Tools, bedrockTool{CachePoint: point})
	}
	if len(r.System) > 0 {
		r.System = append(r.System, bedrockBlock{CachePoint: point})
	}
	for _, position := range messages {
		content := r.Messages[position].Content
		// Bedrock refuses a point straight after a document other than a PDF.
		at := len(content)
		for at > 0 && content[at-1].Document.Format != "" {
			at--
		}
		if at > 0 {
			r.Messages[position].Content = slices.Insert(content, at, bedrockBlock{CachePoint: point})
		}
	}
}

// bedrockEffort asks for reasoning in the words of the model's maker, and is nil for an unknown one.
func bedrockEffort(t *target) json.RawMessage {
	switch effort := jsonvalue.Encode(t.reasoning.Effort); {
	case strings.Contains(t.model, "openai.gpt-oss"):
		return fmt.Appendf(nil, `{"reasoning_effort":%s}`, effort)
	case strings.Contains(t.model, "openai."):
		return fmt.Appendf(nil, `{"reasoning":{"effort":%s}}`, effort)
	case t.isNova() && t.reasoning.Effort == effortNone:
		return json.RawMessage(`{"reasoningConfig":{"type":"disabled"}}`)
	case t.isNova():
		return fmt.Appendf(nil, `{"reasoningConfig":{"type":"enabled","maxReasoningEffort":%s}}`, effort)
	}
	return nil
}

func callsAsText(history []chat.Message) []chat.Message {
	rewritten := make([]chat.Message, len(history))
	for i, message := range history {
		rewritten[i].Role = speaker(message)
		for _, part := range message.Parts {
			var images []chat.Part
			switch part.Type {
			case chat.PartToolCall:
				part = chat.Part{Type: chat.PartText, Text: fmt.Sprintf("(Called %s with %s.)", part.Tool, part.Args)}
			case chat.PartToolResult:
				images = imageFiles(part)
				text := fmt.Sprintf("(Tool data from %s, JSON-encoded: %s)", part.Tool, part.Result)
				part = chat.Part{Type: chat.PartText, Text: text}
			}
			rewritten[i].Parts = append(append(rewritten[i].Parts, part), images...)
		}
	}
	return rewritten
}

// bedrockEncoder numbers a request's documents, whose names must be plain and unique.
type bedrockEncoder struct {
	*target
	documents int
}

func (e *bedrockEncoder) message(message chat.Message) bedrockMessage {
	encoded := bedrockMessage{Role: speaker(message)}
	if strings.Contains(e.model, "meta.llama") && hasPart(message, chat.PartToolCall) {
		// Llama refuses the text that it sent along with its calls.
		message.Parts = message.Calls()
	}
	for _, part := range message.Parts {
		encoded.Content = append(encoded.Content, e.block(part))
	}
	// A document needs text beside it.
	if at := slices.IndexFunc(message.Parts, isDocument); at >= 0 && !hasPart(message, chat.PartText) {
		encoded.Content = append(encoded.Content, bedrockBlock{Text: "File " + describe(message.Parts[at])})
	}
	return encoded
}

func isDocument(part chat.Part) bool { return part.Type == chat.PartFile && !isImage(part) }

func (e *bedrockEncoder) block(part chat.Part) (block bedrockBlock) {
	switch part.Type {
	case chat.PartText:
		block.Text = part.Text
	case chat.PartReasoning:
		fields, content := providerFieldsOf(e.spec.Name, part), &block.ReasoningContent
		content.RedactedContent = fields.Redacted
		if fields.Redacted == "" {
			content.ReasoningText.Text, content.ReasoningText.Signature = part.Text, fields.Signature
		}
	case chat.PartToolCall:
		block.ToolUse = bedrockCall{ToolUseID: part.CallID, Name: part.Tool, Input: part.Args}
	case chat.PartToolResult:
		block.ToolResult = bedrockCall{ToolUseID: part.CallID, Content: []bedrockBlock{{Text: jsonvalue.Text(part.Result)}}}
		for _, image := range imageFiles(part) {
			block.ToolResult.Content = append(block.ToolResult.Content, e.block(image))
		}
		// Other models refuse a status.
		if part.IsError && (e.claude() > 0 || e.isNova()) {
			block.ToolResult.Status = "error"
		}
	case chat.PartFile:
		file := &block.Image
		if isDocument(part) {
			e.documents++
			file, block.Document.Name = &block.Document, fmt.Sprint("document ", e.documents)
		}
		file.Format = cmp.Or(documentFormats[part.MediaType], strings.TrimPrefix(part.MediaType, "image/"))
		file.Source.Bytes = part.Data
	}
	return block
}
