package gateway

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/service"
)

const defaultMaxIdle = 5 * time.Minute

// runRequest is the body that starts a run.
type runRequest struct {
	messages field
	runID    string
	// thread has no name if the request has no memory.
	thread    service.ThreadRequest
	untilIdle bool
	maxIdle   time.Duration
	context   json.RawMessage
	timeout   v1alpha1.Duration
	ifBusy    v1alpha1.IfBusy
	// system is added to the instructions.
	system  string
	options v1alpha1.RunOptions
}

// readers lists every option of a run. It is the one place that knows their names.
func (r *runRequest) readers() readers {
	r.maxIdle = defaultMaxIdle
	options := &r.options
	return readers{
		"messages":          func(f field) error { r.messages = f; return nil },
		"runId":             idInto(&r.runID),
		"memory":            r.readMemory,
		"untilIdle":         r.readUntilIdle,
		"ifBusy":            r.readIfBusy,
		"maxIdleMs":         r.readMaxIdle,
		"requestContext":    objectInto(&r.context),
		"instructions":      instructionsInto(&options.Instructions),
		"system":            instructionsInto(&r.system),
		"maxSteps":          countInto(&options.MaxSteps, 1),
		"maxTurns":          countInto(&options.MaxTurns, 1),
		"timeout":           into(&r.timeout),
		"failOnTaskFailure": into(&options.FailOnTaskFailure),
		"outputProcessors":  into(&options.OutputProcessors),
		"modelSettings":     r.readModelSettings,
		"toolChoice":        r.readToolChoice,
		"structuredOutput":  r.readStructuredOutput,

		"savePerStep":        ignore,
		"tracingOptions":     ignore,
		"tracingContext":     ignore,
		"scorers":            ignore,
		"returnScorerData":   ignore,
		"includeRawChunks":   ignore,
		"abortSignal":        ignore,
		"hideSignals":        ignore,
		"closeOnSuspend":     ignore,
		"eagerToolExecution": ignore,

		"threadId":               instead("use memory.thread"),
		"resourceId":             instead("use memory.resource"),
		"context":                instead("put messages in messages, and data for tools in requestContext"),
		"output":                 instead("use structuredOutput.schema"),
		"stopWhen":               instead("use maxSteps"),
		"model":                  instead("the Agent chooses the model"),
		"providerOptions":        instead("use modelSettings, or model.extraBody in the Agent"),
		"clientTools":            instead("make a Tool that suspends, and answer it with resume-stream"),
		"toolsets":               instead("list the tools in the Agent"),
		"requireToolApproval":    instead("set requireApproval in the Tool"),
		"disableBackgroundTasks": instead("set backgroundTasks.disabled in the Agent"),
		// An empty list asks for no tools.
		"activeTools": func(f field) error {
			return f.refuse("is not supported: use toolChoice, or list the tools in the Agent")
		},
	}
}

func (r *runRequest) readMemory(memory field) error {
	thread := &r.thread
	if err := memory.read(readers{
		"resource": idInto(&thread.Resource),
		"options":  instead("set memory.lastMessages in the Agent"),
		"thread": func(f field) error {
			if !f.IsObject() {
				return idInto(&thread.Name)(f)
			}
			known := threadReaders(thread)
			known["id"] = idInto(&thread.Name)
			for _, key := range []string{"createdAt", "updatedAt", "namespace", "agentId"} {
				known[key] = ignore
			}
			return f.read(known)
		},
	}); err != nil {
		return err
	}
	if thread.Name == "" {
		return badRequest("memory.thread", "is required, as a string or an object with an id")
	}
	own, outer := memory.get("thread").get("resourceId"), memory.get("resource")
	if own.given() && outer.given() && own.Str != outer.Str {
		return own.refuse("differs from memory.resource")
	}
	return nil
}

func (r *runRequest) readUntilIdle(f field) error {
	switch {
	case f.IsBool():
		r.untilIdle = f.Bool()
		return nil
	case f.IsObject():
		r.untilIdle = true
		return f.read(readers{"maxIdleMs": r.readMaxIdle})
	}
	return f.refuse("must be true, false or an object with maxIdleMs")
}

func (r *runRequest) readIfBusy(f field) error {
	if !f.is(string(v1alpha1.IfBusyWait), string(v1alpha1.IfBusyInterrupt)) {
		return f.refuse("must be Wait or Interrupt")
	}
	r.ifBusy = v1alpha1.IfBusy(f.Str)
	return nil
}

func (r *runRequest) readMaxIdle(f field) error {
	if f.Type != gjson.Number || f.Num < 1 {
		return f.refuse("must be a number from 1")
	}
	r.maxIdle = time.Duration(min(f.Num, math.MaxInt32)) * time.Millisecond
	return nil
}

// instructionsInto reads a string, a system message, or a list of either.
func instructionsInto(target *string) func(field) error {
	return func(f field) error {
		items, err := f.oneOrMany(maxParts)
		if err != nil {
			return err
		}
		texts := make([]string, len(items))
		for i, item := range items {
			if item.IsObject() {
				item = item.get("content")
			}
			if item.Type != gjson.String {
				return f.refuse("must be a string, a system message, or a list of either")
			}
			texts[i] = strings.Clone(item.Str)
		}
		*target = strings.Join(texts, "\n\n")
		return f.checkSize()
	}
}

func (r *runRequest) readModelSettings(f field) error {
	s := &r.options.ModelSettings
	return f.read(readers{
		"temperature":      into(&s.Temperature),
		"maxOutputTokens":  wholeInto(&s.MaxOutputTokens),
		"topP":             into(&s.TopP),
		"topK":             wholeInto(&s.TopK),
		"presencePenalty":  into(&s.PresencePenalty),
		"frequencyPenalty": into(&s.FrequencyPenalty),
		"stopSequences":    into(&s.StopSequences),
		"seed":             wholeInto(&s.Seed),
		"reasoning": func(f field) error {
			var effort string
			var budget int32
			err := f.read(readers{"effort": into(&effort), "budgetTokens": countInto(&budget, 1)})
			s.Reasoning = &v1alpha1.Reasoning{Effort: effort, BudgetTokens: int64(budget)}
			return err
		},
		"maxRetries": ignore,
		"maxTokens":  instead("use maxOutputTokens"),
		"headers":    instead("set model.headers in the Agent"),
	})
}

func (r *runRequest) readToolChoice(f field) error {
	switch kind := f.get("type"); {
	case kind.is("tool"):
		f = f.get("toolName")
	case kind.is("auto", "none", "required"):
		f = kind
	}
	if f.Str == "" {
		return badRequest("toolChoice", `must be auto, none, required or {"type": "tool", "toolName": NAME}`)
	}
	r.options.ToolChoice = strings.Clone(f.Str)
	return nil
}

func (r *runRequest) readStructuredOutput(f field) error {
	wanted := &apiextensionsv1.JSON{}
	if err := f.read(readers{
		"schema":              objectInto((*json.RawMessage)(&wanted.Raw)),
		"jsonPromptInjection": ignore,
		"errorStrategy": func(f field) error {
			if f.is("strict") {
				return nil
			}
			return f.refuse("must be strict: an answer that does not fit the schema fails the run")
		},
	}); err != nil {
		return err
	}
	if wanted.Raw == nil {
		return f.get("schema").refuse("is required")
	}
	if _, err := schema.Compile(wanted); err != nil {
		return f.get("schema").refuse("%v", err)
	}
	r.options.OutputSchema = wanted
	return nil
}
