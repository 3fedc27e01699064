package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var geminiAPI = protocol{
	name:  "the Gemini API",
	route: routeGemini,
	check: checkGemini,
	rules: func(*target) historyRules { return historyRules{alternate: true} },
	carries: func(file chat.Part) bool {
		kind, subtype, _ := strings.Cut(file.MediaType, "/")
		isMedia := subtype != "*" && slices.Contains([]string{"image", "audio", "video", "text"}, kind)
		return isMedia || file.MediaType == mediaTypePDF
	},
	encode: encodeGemini,
	read:   readGemini,
}

var (
	geminiAPIVersion = regexp.MustCompile(`/v\d+(alpha|beta)?\d*$`)
	beforeGemini3    = regexp.MustCompile(`(^|/)gemini-[12]\b`)
)

// unsignedCall is the signature that Google documents for a call that Gemini did not make.
const unsignedCall = "skip_thought_signature_validator"

func checkGemini(t *target) error {
	if effort := t.reasoning.Effort; !beforeGemini3.MatchString(t.model) && (effort == "xhigh" || effort == "max") {
		return fmt.Errorf("reasoning.effort: %s has no level above high", t.spec.Name)
	}
	return nil
}

func routeGemini(t *target, base *url.URL) {
	version, resource := "/v1beta", t.model
	if !strings.Contains(resource, "/") {
		resource = "models/" + resource
	}
	if t.spec.Project != "" {
		if strings.HasPrefix(resource, "models/") {
			resource = "publishers/google/" + resource
		}
		version, resource = "/v1beta1", "projects/"+t.spec.Project+"/locations/"+cmp.Or(t.spec.Region, "global")+"/"+resource
	}
	if !geminiAPIVersion.MatchString(base.Path) {
		base.Path += version
	}
	base.Path += "/" + resource + ":streamGenerateContent"
	setQuery(base, "alt", "sse")
}

type geminiRequest struct {
	SystemInstruction geminiContent   `json:"systemInstruction,omitzero"`
	Tools             []geminiTools   `json:"tools,omitempty"`
	Contents          []geminiContent `json:"contents"`
	ToolConfig        struct {
		FunctionCallingConfig struct {
			Mode                 string   `json:"mode"`
			AllowedFunctionNames []string `json:"allowedFunctionNames,omitempty"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig,omitzero"`
	GenerationConfig geminiSettings `json:"generationConfig,omitzero"`
}

type geminiSettings struct {
	MaxOutputTokens  *int64         `json:"maxOutputTokens,omitempty"`
	Temperature      *float64       `json:"temperature,omitempty"`
	TopP             *float64       `json:"topP,omitempty"`
	TopK             *int64         `json:"topK,omitempty"`
	PresencePenalty  *float64       `json:"presencePenalty,omitempty"`
	FrequencyPenalty *float64       `json:"frequencyPenalty,omitempty"`
	StopSequences    []string       `json:"stopSequences,omitempty"`
	Seed             *int64         `json:"seed,omitempty"`
	ThinkingConfig   geminiThinking `json:"thinkingConfig,omitzero"`
}

type geminiThinking struct {
	IncludeThoughts bool   `json:"includeThoughts,omitempty"`
	ThinkingBudget  *int64 `json:"thinkingBudget,omitempty"`
	ThinkingLevel   string `json:"thinkingLevel,omitempty"`
}

type geminiTools struct {
	FunctionDeclarations []geminiTool `json:"functionDeclarations"`
}

type geminiTool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// The older field, parameters, takes only a subset of OpenAPI.
	InputSchema json.RawMessage `json:"parametersJsonSchema"`
}

type geminiContent struct {
	Role  string       `json:"role,omitempty"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text             string          `json:"text,omitempty"`
	Thought          bool            `json:"thought,omitempty"`
	ThoughtSignature string          `json:"thoughtSignature,omitempty"`
	FunctionCall     *geminiFunction `json:"functionCall,omitempty"`
	FunctionResponse *geminiFunction `json:"functionResponse,omitempty"`
	InlineData       *geminiFile     `json:"inlineData,omitempty"`
	FileData         *geminiFile     `json:"fileData,omitempty"`
}

type geminiFunction struct {
	ID       string                     `json:"id,omitempty"`
	Name     string                     `json:"name"`
	Args     json.RawMessage            `json:"args,omitempty"`
	Response map[string]json.RawMessage `json:"response,omitempty"`
}

type geminiFile struct {
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data,omitempty"`
	FileURI  string `json:"fileUri,omitempty"`
}

func encodeGemini(t *target, request Request) json.RawMessage {
	body := geminiRequest{GenerationConfig: geminiSettings{
		MaxOutputTokens:  t.spec.MaxOutputTokens,
		Temperature:      t.spec.Temperature,
		TopP:             t.spec.TopP,
		TopK:             t.spec.TopK,
		PresencePenalty:  t.spec.PresencePenalty,
		FrequencyPenalty: t.spec.FrequencyPenalty,
		StopSequences:    t.spec.StopSequences,
		Seed:             t.spec.Seed,
		ThinkingConfig:   geminiThinkingOf(t),
	}}
	givenIDs := map[string]bool{}
	for _, message := range request.Messages {
		body.Contents = append(body.Contents, geminiMessage(t, message, givenIDs))
	}
	if system := []geminiPart{{Text: request.System}}; request.System != "" {
		// Gemma has no system role.
		if strings.Contains(t.model, "gemma-") {
			body.Contents[0].Parts = append(system, body.Contents[0].Parts...)
		} else {
			body.SystemInstruction.Parts = system
		}
	}
	var tools []geminiTool
	for _, tool := range request.Tools {
		tools = append(tools, geminiTool(tool))
	}
	if tools != nil {
		body.Tools = []geminiTools{{tools}}
	}
	switch config, name := &body.ToolConfig.FunctionCallingConfig, request.forcedTool(); {
	case name != "":
		config.Mode, config.AllowedFunctionNames = "ANY", []string{name}
	case request.ToolChoice == choiceRequired:
		config.Mode = "ANY"
	default:
		config.Mode = strings.ToUpper(request.ToolChoice)
	}
	return jsonvalue.Encode(body)
}

func geminiThinkingOf(t *target) geminiThinking {
	switch effort := t.reasoning.Effort; {
	case t.reasoning.BudgetTokens > 0:
		return geminiThinking{IncludeThoughts: true, ThinkingBudget: &t.reasoning.BudgetTokens}
	case effort == "":
		return geminiThinking{}
	case effort == effortNone:
		return geminiThinking{ThinkingBudget: new(int64)}
	case beforeGemini3.MatchString(t.model):
		return geminiThinking{IncludeThoughts: true, ThinkingBudget: new(budgetByEffort[effort])}
	default:
		return geminiThinking{IncludeThoughts: true, ThinkingLevel: strings.ToUpper(effort)}
	}
}

// geminiMessage adds to givenIDs those of the message's calls that Gemini gave an id.
func geminiMessage(t *target, message chat.Message, givenIDs map[string]bool) geminiContent {
	content := geminiContent{Role: "user"}
	if message.Role == chat.RoleAssistant {
		content.Role = "model"
	}
	// Gemini 3 wants a signature on the first of a message's calls.
	needsSignature := !beforeGemini3.MatchString(t.model)
	for _, part := range message.Parts {
		fields := providerFieldsOf(t.spec.Name, part)
		if fields.GivenID {
			givenIDs[part.CallID] = true
		}
		encoded := geminiPart{ThoughtSignature: fields.Signature}
		function := &geminiFunction{Name: part.Tool}
		// On Vertex AI, a model that gives ids needs them back, and one that does not may refuse them.
		if t.spec.Project == "" || givenIDs[part.CallID] {
			function.ID = part.CallID
		}
		switch part.Type {
		case chat.PartText, chat.PartReasoning:
			encoded.Text, encoded.Thought = part.Text, part.Type == chat.PartReasoning
		case chat.PartToolCall:
			function.Args, encoded.FunctionCall = part.Args, function
			if needsSignature {
				encoded.ThoughtSignature, needsSignature = cmp.Or(encoded.ThoughtSignature, unsignedCall), false
			}
		case chat.PartToolResult:
			key := "output"
			if part.IsError {
				key = "error"
			}
			// As text, because Gemini takes any "$ref" in a result for a reference to a file.
			function.Response, encoded.FunctionResponse = map[string]json.RawMessage{key: resultText(part)}, function
		case chat.PartFile:
			if part.URL != "" {
				encoded.FileData = &geminiFile{MimeType: part.MediaType, FileURI: part.URL}
			} else {
				encoded.InlineData = &geminiFile{MimeType: part.MediaType, Data: part.Data}
			}
		}
		content.Parts = append(content.Parts, encoded)
	}
	return content
}
