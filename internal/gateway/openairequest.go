package gateway

import (
	"errors"
	"net/http"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	keyHeader    = "Idempotency-Key"
	threadHeader = "Offstage-Thread"
)

// completionRequest is a request in the form of OpenAI's Chat Completions.
type completionRequest struct {
	completionDelivery
	run      service.RunRequest
	messages field
}

// completionDelivery says how the client wants its reply.
type completionDelivery struct{ stream, withUsage bool }

func readCompletionRequest(body field, header http.Header) (*completionRequest, error) {
	r := &completionRequest{run: service.RunRequest{UntilIdle: true}}
	if err := body.read(r.readers()); err != nil {
		return nil, err
	}
	if r.run.Agent == "" {
		return nil, badRequest("model", "is required, and is the name of an Agent")
	}
	for _, name := range []string{keyHeader, threadHeader} {
		if err := ledger.CheckID(header.Get(name)); err != nil {
			return nil, badRequest(name, "%v", err)
		}
	}
	r.run.ID, r.run.Thread.Name = header.Get(keyHeader), header.Get(threadHeader)
	messages, instructions, err := parseCompletionMessages(r.messages, r.run.Thread.Name != "")
	r.run.ExtraInstructions = instructions
	r.run.Fingerprint = store.Digest([]byte(store.Digest(chat.Encode(messages)) + r.run.Thread.Name))
	r.run.Messages = func() ([]chat.Message, error) { return messages, nil }
	return r, err
}

func (r *completionRequest) readers() readers {
	options, settings := &r.run.Options, &r.run.Options.ModelSettings
	return readers{
		"model":    into(&r.run.Agent),
		"messages": func(f field) error { r.messages = f; return nil },
		"stream":   into(&r.stream),
		"stream_options": func(f field) error {
			return f.read(readers{"include_usage": into(&r.withUsage), "include_obfuscation": ignore})
		},
		"temperature":           into(&settings.Temperature),
		"top_p":                 into(&settings.TopP),
		"max_tokens":            wholeInto(&settings.MaxOutputTokens),
		"max_completion_tokens": wholeInto(&settings.MaxOutputTokens),
		"presence_penalty":      into(&settings.PresencePenalty),
		"frequency_penalty":     into(&settings.FrequencyPenalty),
		"seed":                  wholeInto(&settings.Seed),
		"stop":                  r.readStop,
		"reasoning_effort": func(f field) error {
			settings.Reasoning = &v1alpha1.Reasoning{}
			return into(&settings.Reasoning.Effort)(f)
		},
		"response_format": r.readResponseFormat,
		"tool_choice": func(f field) error {
			if f.is("auto") {
				return nil
			} else if !f.is("none", "required") {
				return f.refuse("must be auto, none or required")
			}
			return into(&options.ToolChoice)(f)
		},
		"n":          only("1", "a run has one answer"),
		"modalities": only(`["text"]`, "an agent answers in text"),

		"user": ignore, "safety_identifier": ignore, "metadata": ignore, "store": ignore, "service_tier": ignore,
		"prompt_cache_key": ignore, "prompt_cache_retention": ignore, "parallel_tool_calls": ignore,

		"tools":     instead("the Agent has its own tools, and runs them itself"),
		"functions": instead("the Agent has its own tools, and runs them itself"),
	}
}

// only is the reader of an option of which one value is supported.
func only(value, why string) func(field) error {
	return func(f field) error {
		if f.Raw == value {
			return nil
		}
		return f.refuse("must be %s: %s", value, why)
	}
}

func (r *completionRequest) readStop(f field) error {
	sequences := &r.run.Options.ModelSettings.StopSequences
	if f.IsArray() {
		return into(sequences)(f)
	}
	*sequences = make([]string, 1)
	return into(&(*sequences)[0])(f)
}

func (r *completionRequest) readResponseFormat(f field) error {
	wanted := &apiextensionsv1.JSON{Raw: []byte(`{"type":"object"}`)}
	switch kind := f.get("type"); {
	case kind.is("text"):
		return nil
	case kind.is("json_schema"):
		given := f.get("json_schema").get("schema")
		if !given.IsObject() {
			return given.refuse("must be an object")
		}
		if err := given.checkSize(); err != nil {
			return err
		}
		wanted.Raw = given.value()
		if _, err := schema.Compile(wanted); err != nil {
			return given.refuse("%v", err)
		}
	case !kind.is("json_object"):
		return kind.refuse("must be text, json_object or json_schema")
	}
	r.run.Options.OutputSchema = wanted
	return nil
}

// openAINames holds OpenAI's names for the fields of a run's spec.
var openAINames = map[string]string{
	"runId": keyHeader, "memory.thread": threadHeader, "instructions": "messages", "toolChoice": "tool_choice",
	"outputSchema":              "response_format",
	"modelSettings.temperature": "temperature", "modelSettings.topP": "top_p", "modelSettings.seed": "seed",
	"modelSettings.maxOutputTokens": "max_completion_tokens", "modelSettings.stopSequences": "stop",
	"modelSettings.presencePenalty": "presence_penalty", "modelSettings.frequencyPenalty": "frequency_penalty",
	"modelSettings.reasoning": "reasoning_effort", "modelSettings.reasoning.effort": "reasoning_effort",
}

// withOpenAIName puts the refusal of a run in the terms of the request.
func withOpenAIName(err error) error {
	if _, own := errors.AsType[*problem](err); own || err == nil {
		return err
	}
	refusal := service.AsError(err)
	if refusal.Kind == service.NotFound && strings.HasPrefix(refusal.Message, "agent ") {
		return &problem{status: http.StatusNotFound, Message: refusal.Message, Reason: "model_not_found"}
	}
	field, _, _ := strings.Cut(refusal.Field, "[")
	if name := openAINames[field]; name != "" {
		named := *refusal
		named.Field = name
		return &named
	}
	return err
}
