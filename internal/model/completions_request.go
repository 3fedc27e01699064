package model

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var completionsAPI = protocol{
	name:    "the Chat Completions API",
	route:   func(t *target, base *url.URL) { routeOpenAI(t, base, completionsPath) },
	check:   checkCompletions,
	rules:   completionsRules,
	carries: completionsCarries,
	encode:  encodeCompletions,
	read:    readCompletions,
}

const (
	completionsPath = "/chat/completions"
	responsesPath   = "/responses"
)

// routeOpenAI also accepts a base URL that was copied with the operation at its end.
func routeOpenAI(t *target, base *url.URL, operation string) {
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, completionsPath), responsesPath)
	if t.provider == providerAzure {
		if t.spec.APIVersion != "" {
			setQuery(base, "api-version", t.spec.APIVersion)
		}
		root, _, _ := strings.Cut(base.Path+"/", "/openai/")
		base.Path = strings.TrimSuffix(root, "/") + "/openai"
		switch version := base.Query().Get("api-version"); {
		case version == "", version == "v1", version == "preview":
			base.Path += "/v1"
		case operation == completionsPath:
			base.Path += "/deployments/" + t.model
		}
	}
	base.Path += operation
}

func checkCompletions(t *target) error {
	switch t.provider {
	case providerOpenRouter:
		return nil
	case providerCompatible:
		return t.refuse(reasoningBudget)
	}
	return t.refuse(topK, reasoningBudget)
}

var (
	openAICallID  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
	plainCallID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	mistralCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	mistralFamily = regexp.MustCompile(`(?i)(mi[sx]|minis|magis|codes|devs|pix)tral`)
)

func completionsRules(t *target) historyRules {
	name := strings.ToLower(t.model)
	// Other ids stay as they are: Kimi, for one, reads the tool's name from its own.
	var rules historyRules
	openRouter := t.provider == providerOpenRouter
	routedToStrict := openRouter && (strings.HasPrefix(name, "anthropic/") || strings.HasPrefix(name, "openai/"))
	switch {
	case mistralFamily.MatchString(name), t.strictRoles:
		// Whoever serves Mistral passes its refusals on.
		rules.callID, rules.alternate = mistralCallID, true
	case t.provider == providerOpenAI, t.provider == providerAzure, routedToStrict:
		rules.callID = openAICallID
	case t.provider == providerCompatible:
		rules.alternate = strings.Contains(name, "gemma")
	}
	if t.spec.AlternateRoles != nil {
		rules.alternate = *t.spec.AlternateRoles
	}
	rules.answerResults = rules.alternate || (openRouter && t.claude() > 0)
	return rules
}

type completionsRequest struct {
	Model         string               `json:"model"`
	Tools         []completionsTool    `json:"tools,omitempty"`
	Messages      []completionsMessage `json:"messages"`
	ToolChoice    json.RawMessage      `json:"tool_choice,omitempty"`
	Stream        bool                 `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	MaxTokens           *int64              `json:"max_tokens,omitempty"`
	MaxCompletionTokens *int64              `json:"max_completion_tokens,omitempty"`
	Temperature         *float64            `json:"temperature,omitempty"`
	TopP                *float64            `json:"top_p,omitempty"`
	TopK                *int64              `json:"top_k,omitempty"`
	PresencePenalty     *float64            `json:"presence_penalty,omitempty"`
	FrequencyPenalty    *float64            `json:"frequency_penalty,omitempty"`
	Stop                []string            `json:"stop,omitempty"`
	Seed                *int64              `json:"seed,omitempty"`
	ReasoningEffort     string              `json:"reasoning_effort,omitempty"`
	Reasoning           openRouterReasoning `json:"reasoning,omitzero"`
}

type openRouterReasoning struct {
	Effort    string `json:"effort,omitempty"`
	MaxTokens int64  `json:"max_tokens,omitempty"`
}

type completionsMessage struct {
	Role chat.Role `json:"role"`
	// Content is a string, or a list of parts if there are files or a mark.
	Content          any               `json:"content"`
	ToolCalls        []completionsTool `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitempty"`
}

// completionsTool is the one shape of a tool, a call to it and the choice of it.
type completionsTool struct {
	ID           string              `json:"id,omitempty"`
	Type         string              `json:"type"`
	Function     completionsFunction `json:"function"`
	ExtraContent json.RawMessage     `json:"extra_content,omitempty"`
}

type completionsFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

type completionsPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	InputAudio struct {
		Data   []byte `json:"data"`
		Format string `json:"format"`
	} `json:"input_audio,omitzero"`
	File struct {
		Filename string `json:"filename"`
		FileData string `json:"file_data"`
	} `json:"file,omitzero"`
	CacheControl cacheControl `json:"cache_control,omitzero"`
}

const typeFunction = "function"

func encodeCompletions(t *target, request Request) json.RawMessage {
	body := completionsRequest{
		Model:            t.model,
		Messages:         completionsMessages(t, request),
		Stream:           true,
		Temperature:      t.spec.Temperature,
		TopP:             t.spec.TopP,
		TopK:             t.spec.TopK,
		PresencePenalty:  t.spec.PresencePenalty,
		FrequencyPenalty: t.spec.FrequencyPenalty,
		Stop:             t.spec.StopSequences,
		Seed:             t.spec.Seed,
	}
	body.StreamOptions.IncludeUsage = true
	// OpenAI's reasoning models refuse max_tokens, and many other servers know nothing else.
	// On Azure the name is a deployment's, and says nothing of the model.
	onAzure := t.provider == providerAzure && !mistralFamily.MatchString(t.model)
	reasons := t.provider != providerOpenRouter && openAIReasoner.MatchString(t.model)
	if onAzure || reasons {
		body.MaxCompletionTokens = t.spec.MaxOutputTokens
	} else {
		body.MaxTokens = t.spec.MaxOutputTokens
	}
	if t.provider == providerOpenRouter {
		body.Reasoning = openRouterReasoning{Effort: t.reasoning.Effort, MaxTokens: t.reasoning.BudgetTokens}
	} else {
		body.ReasoningEffort = t.reasoning.Effort
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, completionsTool{Type: typeFunction, Function: completionsFunction{
			Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema,
		}})
	}
	if name := request.forcedTool(); name != "" {
		body.ToolChoice = jsonvalue.Encode(completionsTool{Type: typeFunction, Function: completionsFunction{Name: name}})
	} else if request.ToolChoice != "" {
		body.ToolChoice = jsonvalue.Encode(request.ToolChoice)
	}
	return jsonvalue.Encode(body)
}

func completionsMessages(t *target, request Request) []completionsMessage {
	messages := make([]completionsMessage, 0, len(request.Messages)+1)
	if request.System != "" {
		messages = append(messages, completionsMessage{Role: chat.RoleSystem, Content: request.System})
	}
	marks := t.cacheMarks(request.Messages)
	if marks != nil && len(messages) > 0 {
		messages[0].markCache()
	}
	for position, message := range request.Messages {
		switch message.Role {
		case chat.RoleAssistant:
			messages = append(messages, completionsAssistant(t, message))
		case chat.RoleTool:
			for _, result := range message.Parts {
				answer := completionsMessage{Role: chat.RoleTool, ToolCallID: result.CallID, Content: resultText(result)}
				messages = append(messages, answer)
			}
		default:
			messages = append(messages, completionsUser(message))
		}
		if slices.Contains(marks, position) {
			messages[len(messages)-1].markCache()
		}
	}
	fillReasoningContent(t, messages)
	return messages
}

func (m *completionsMessage) markCache() {
	var parts []completionsPart
	switch content := m.Content.(type) {
	case string:
		parts = []completionsPart{{Type: "text", Text: content}}
	case json.RawMessage:
		parts = []completionsPart{{Type: "text", Text: jsonvalue.Text(content)}}
	case []completionsPart:
		parts = content
	}
	// OpenRouter takes a mark only on text.
	for i := range slices.Backward(parts) {
		if parts[i].Type == "text" {
			parts[i].CacheControl, m.Content = ephemeral, parts
			return
		}
	}
}

var deepSeekV4 = regexp.MustCompile(`(?i)deepseek[-_]v[4-9]`)

// fillReasoningContent serves a model that wants the field back. It does with every call, even one made without
// thinking, and from DeepSeek V4 on with every message of its own.
func fillReasoningContent(t *target, messages []completionsMessage) {
	isV4 := t.provider != providerOpenRouter && deepSeekV4.MatchString(t.model)
	isDeepSeek := t.provider == providerCompatible && strings.HasPrefix(t.model, "deepseek-")
	hasField := slices.ContainsFunc(messages, func(m completionsMessage) bool { return m.ReasoningContent != nil })
	for i, message := range messages {
		wanted := t.needsReasoningContent || isV4
		if len(message.ToolCalls) > 0 {
			wanted = wanted || isDeepSeek || hasField
		}
		if wanted && message.Role == chat.RoleAssistant {
			messages[i].ReasoningContent = cmp.Or(message.ReasoningContent, new(string))
		}
	}
}

func completionsAssistant(t *target, message chat.Message) completionsMessage {
	encoded := completionsMessage{Role: chat.RoleAssistant, Content: message.Text()}
	var reasoningContent string
	for _, part := range message.Parts {
		fields := providerFieldsOf(t.spec.Name, part)
		encoded.ReasoningDetails = append(encoded.ReasoningDetails, fields.Details...)
		switch {
		case part.Type == chat.PartToolCall:
			encoded.ToolCalls = append(encoded.ToolCalls, completionsTool{
				ID: part.CallID, Type: typeFunction, ExtraContent: fields.ExtraContent,
				Function: completionsFunction{Name: part.Tool, Arguments: string(part.Args)},
			})
		case fields.Field == fieldReasoningContent:
			reasoningContent += part.Text
			encoded.ReasoningContent = &reasoningContent
		case fields.Field == fieldReasoning:
			encoded.Reasoning += part.Text
		}
	}
	return encoded
}

var audioFormats = map[string]string{
	"audio/wav":   "wav",
	"audio/wave":  "wav",
	"audio/x-wav": "wav",
	"audio/mpeg":  "mp3",
	"audio/mp3":   "mp3",
}

func completionsUser(message chat.Message) completionsMessage {
	var (
		parts []completionsPart
		texts []string
	)
	for _, part := range message.Parts {
		var encoded completionsPart
		switch format := audioFormats[part.MediaType]; {
		case part.Type == chat.PartText:
			encoded.Type, encoded.Text = "text", part.Text
			texts = append(texts, part.Text)
		case isImage(part):
			encoded.Type, encoded.ImageURL.URL = "image_url", fileURL(part)
		case format != "":
			encoded.Type, encoded.InputAudio.Data, encoded.InputAudio.Format = "input_audio", part.Data, format
		default:
			encoded.Type, encoded.File.Filename, encoded.File.FileData = "file", filename(part), fileURL(part)
		}
		parts = append(parts, encoded)
	}
	// Servers of text-only models refuse a list.
	if len(texts) == len(parts) {
		return completionsMessage{Role: chat.RoleUser, Content: strings.Join(texts, "\n\n")}
	}
	return completionsMessage{Role: chat.RoleUser, Content: parts}
}

func completionsCarries(file chat.Part) bool {
	if isImage(file) {
		return true
	}
	return file.URL == "" && (file.MediaType == mediaTypePDF || audioFormats[file.MediaType] != "")
}
