package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/sjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// protocol is one way to ask for a reply. Several providers may share it.
type protocol struct {
	name   string
	header http.Header
	// route completes the base URL.
	route func(t *target, base *url.URL)
	// check refuses settings that it cannot honour.
	check   func(t *target) error
	rules   func(t *target) historyRules
	carries func(file chat.Part) bool
	encode  func(t *target, request Request) json.RawMessage
	// read returns nil only for a stream that ended properly.
	read func(body io.Reader, d *draft) error
}

const (
	providerOpenAI     = "openai"
	providerAnthropic  = "anthropic"
	providerGoogle     = "google"
	providerAzure      = "azure"
	providerBedrock    = "bedrock"
	providerOpenRouter = "openrouter"
	providerCompatible = "openai-compatible"
)

// provider is where a protocol is served, and how a key is presented there.
type provider struct {
	// protocol is nil where there is a choice of OpenAI's two.
	protocol  *protocol
	baseURL   string
	keyHeader string
	// keyVariables hold the manager's own key.
	keyVariables []string
}

const headerAuthorization = "Authorization"

var providers = map[string]provider{
	providerOpenAI: {
		baseURL:      "https://api.openai.com/v1",
		keyHeader:    headerAuthorization,
		keyVariables: []string{"OPENAI_API_KEY"},
	},
	providerAzure:      {keyHeader: "Api-Key"},
	providerCompatible: {keyHeader: headerAuthorization},
	providerAnthropic: {
		protocol:     &anthropicAPI,
		baseURL:      "https://api.anthropic.com",
		keyHeader:    "X-Api-Key",
		keyVariables: []string{"ANTHROPIC_API_KEY"},
	},
	providerBedrock: {
		protocol:     &bedrockAPI,
		keyHeader:    headerAuthorization,
		keyVariables: []string{"AWS_BEARER_TOKEN_BEDROCK"},
	},
	providerGoogle: {
		protocol:     &geminiAPI,
		baseURL:      "https://generativelanguage.googleapis.com",
		keyHeader:    "X-Goog-Api-Key",
		keyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
	},
	providerOpenRouter: {
		protocol:     &completionsAPI,
		baseURL:      "https://openrouter.ai/api/v1",
		keyHeader:    headerAuthorization,
		keyVariables: []string{"OPENROUTER_API_KEY"},
	},
}

// target is a model with one step's settings, known to be valid.
type target struct {
	quirks
	spec     v1alpha1.Model
	provider string
	// model is the name that the provider knows.
	model     string
	reasoning v1alpha1.Reasoning
	protocol  *protocol
	base      *url.URL
}

func newTarget(spec v1alpha1.Model, overrides v1alpha1.ModelSettings, q quirks) (*target, error) {
	spec.ModelSettings = override(spec.ModelSettings, overrides)
	t := &target{spec: spec, quirks: q}
	t.provider, t.model, _ = strings.Cut(spec.Name, "/")
	provider, known := providers[t.provider]
	if !known || t.model == "" {
		return nil, fmt.Errorf("model.name: %q is not provider/model with a known provider", spec.Name)
	}
	if spec.Reasoning != nil {
		t.reasoning = *spec.Reasoning
	}
	if err := t.validate(); err != nil {
		return nil, err
	}
	var err error
	t.base, err = url.Parse(cmp.Or(string(spec.BaseURL), t.regionalURL(), provider.baseURL))
	if err != nil || t.base.Host == "" {
		return nil, fmt.Errorf("model.baseURL: %s needs an absolute URL", spec.Name)
	}
	t.protocol = provider.protocol
	if t.protocol == nil {
		t.protocol = t.openAIProtocol()
	} else if t.cannotStream {
		t.protocol = &bedrockWholeAPI
	}
	if err := t.protocol.check(t); err != nil {
		return nil, err
	}
	return t, nil
}

func override(settings, with v1alpha1.ModelSettings) v1alpha1.ModelSettings {
	if with.StopSequences == nil {
		with.StopSequences = settings.StopSequences
	}
	with.Temperature = cmp.Or(with.Temperature, settings.Temperature)
	with.MaxOutputTokens = cmp.Or(with.MaxOutputTokens, settings.MaxOutputTokens)
	with.TopP = cmp.Or(with.TopP, settings.TopP)
	with.TopK = cmp.Or(with.TopK, settings.TopK)
	with.PresencePenalty = cmp.Or(with.PresencePenalty, settings.PresencePenalty)
	with.FrequencyPenalty = cmp.Or(with.FrequencyPenalty, settings.FrequencyPenalty)
	with.Seed = cmp.Or(with.Seed, settings.Seed)
	with.Reasoning = cmp.Or(with.Reasoning, settings.Reasoning)
	return with
}

var (
	openAIReasoner = regexp.MustCompile(`^(ft:)?(o[1-9]|gpt-([5-9]|[1-2][0-9])|codex)`)
	openAIChatOnly = regexp.MustCompile(`-chat|-search|-audio`)
	responsesOnly  = regexp.MustCompile(`^(o[1-9]|gpt-[0-9.]+)-pro|codex|deep-research|^computer-use`)
)

func (t *target) isOpenAIReasoner() bool {
	return openAIReasoner.MatchString(t.model) && !openAIChatOnly.MatchString(t.model)
}

// openAIProtocol prefers Responses where it is sure to be served and keeps a model's reasoning between steps.
func (t *target) openAIProtocol() *protocol {
	path := strings.TrimRight(t.base.Path, "/")
	onAzureV1 := t.provider == providerAzure && t.spec.APIVersion == "" && !t.base.Query().Has("api-version")
	served := t.base.Host == "api.openai.com" || onAzureV1
	switch {
	case t.spec.API == v1alpha1.ModelAPIResponses, t.spec.API == "" && t.needsResponses:
		return &responsesAPI
	case t.spec.API == v1alpha1.ModelAPIChatCompletions, strings.HasSuffix(path, completionsPath):
	case strings.HasSuffix(path, responsesPath), served && t.isOpenAIReasoner(),
		t.provider != providerCompatible && responsesOnly.MatchString(t.model):
		return &responsesAPI
	}
	return &completionsAPI
}

func (t *target) regionalURL() string {
	switch {
	case t.provider == providerBedrock && strings.HasPrefix(t.spec.Region, "eusc-"):
		return "https://bedrock-runtime." + t.spec.Region + ".amazonaws.eu"
	case t.provider == providerBedrock:
		return "https://bedrock-runtime." + t.spec.Region + ".amazonaws.com"
	case t.spec.Project == "":
		return ""
	case t.spec.Region == "", t.spec.Region == "global":
		return "https://aiplatform.googleapis.com"
	case t.spec.Region == "us", t.spec.Region == "eu":
		return "https://aiplatform." + t.spec.Region + ".rep.googleapis.com"
	}
	return "https://" + t.spec.Region + "-aiplatform.googleapis.com"
}

func (t *target) url() string {
	address := *t.base
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), ""
	t.protocol.route(t, &address)
	return address.String()
}

func setQuery(address *url.URL, key, value string) {
	query := address.Query()
	query.Set(key, value)
	address.RawQuery = query.Encode()
}

// encode returns the body of a request. It changes nothing that the request refers to, since a retry encodes it again.
func (t *target) encode(request Request) ([]byte, error) {
	forced := request.forcedTool()
	isOffered := slices.ContainsFunc(request.Tools, func(tool Tool) bool { return tool.Name == forced })
	if forced != "" && !isOffered {
		return nil, fmt.Errorf("toolChoice: there is no tool %q", forced)
	}
	if len(request.Tools) == 0 {
		if request.ToolChoice == choiceRequired {
			return nil, fmt.Errorf("toolChoice: %s needs a tool, and there is none", choiceRequired)
		}
		request.ToolChoice = ""
	}
	request.Tools = slices.Clone(request.Tools)
	for i, tool := range request.Tools {
		request.Tools[i] = tool.portable()
	}
	var newest chat.Message
	if len(request.Messages) > 0 {
		newest = request.Messages[len(request.Messages)-1]
	}
	request = t.protocol.rules(t).adapt(request, t.spec.Name)
	if err := screenFiles(request.Messages, newest, t.protocol); err != nil {
		return nil, err
	}
	var splicer jsonvalue.Splicer
	// With no tools on offer, Bedrock is told results as JSON within a text, where a marker cannot stand for them.
	resultsAsText := request.ToolChoice == choiceNone || len(request.Tools) == 0
	for i, message := range request.Messages {
		if !resultsAsText || !hasPart(message, chat.PartToolResult) {
			request.Messages[i] = message.Marked(&splicer)
		}
	}
	body, err := t.customize(t.protocol.encode(t, request))
	return jsonvalue.ToValidUnicode(splicer.Splice(body)), err
}

func (t *target) customize(body []byte) (_ []byte, err error) {
	// A null in extraBody would do the same, but kubectl apply drops it.
	for _, path := range t.spec.OmitFields {
		if body, err = sjson.DeleteBytes(body, path); err != nil {
			return nil, fmt.Errorf("model.omitFields: %q: %w", path, err)
		}
	}
	if t.spec.ExtraBody == nil {
		return body, nil
	}
	return jsonpatch.MergePatch(body, t.spec.ExtraBody.Raw)
}

const (
	choiceAuto     = "auto"
	choiceNone     = "none"
	choiceRequired = "required"
)

// NamesTool reports whether a ToolChoice is the name of a tool, and not one of the modes.
func NamesTool(choice string) bool {
	return !slices.Contains([]string{"", choiceAuto, choiceNone, choiceRequired}, choice)
}

// forcedTool returns the one tool that the model must call, if there is one.
func (r Request) forcedTool() string {
	if NamesTool(r.ToolChoice) {
		return r.ToolChoice
	}
	return ""
}
