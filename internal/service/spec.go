package service

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/payload"
)

// admission turns a request into a run that is ready to be created.
func (s *Service) admission(ctx context.Context, request *RunRequest) (admission ledger.Admission, err error) {
	agent, err := s.agent(ctx, request.Namespace, request.Agent)
	if err != nil {
		return admission, err
	}
	admission.Delay = min(agent.Spec.ObjectDelay.Or(0), s.MaxObjectDelay)
	spec := v1alpha1.AgentRunSpec{
		Agent: v1alpha1.ObjectName(agent.Name), RunID: request.ID, UntilIdle: new(request.UntilIdle),
		IfBusy: request.IfBusy, Timeout: request.Timeout, RunOptions: request.Options,
	}
	if request.ExtraInstructions != "" {
		instructions := cmp.Or(spec.Instructions, agent.Spec.Instructions)
		spec.Instructions = strings.TrimSpace(instructions + "\n\n" + request.ExtraInstructions)
	}
	if len(request.Context) > len("{}") {
		spec.Context = &apiextensionsv1.JSON{Raw: request.Context}
	}
	if thread := request.Thread; thread.Name != "" {
		spec.Memory = &v1alpha1.RunMemory{Thread: thread.Name, Resource: thread.Resource}
	} else {
		spec.Resource = thread.Resource
	}
	if err := s.checkNames(ctx, request.Namespace, &spec); err != nil {
		return admission, err
	}
	if request.Messages == nil {
		return admission, invalid("messages", "is required")
	}
	messages, err := request.Messages()
	if err != nil {
		return admission, err
	}
	if err := s.checkBudget(request.user, agent, request.Thread.Name, request.Thread.Resource); err != nil {
		return admission, err
	}
	admission.Input = setInput(&spec, messages)
	admission.Prompt = messages[len(messages)-1].Text()
	admission.Object = runObject(request, spec)
	return admission, nil
}

// checkNames refuses a run that would only fail for naming a processor or tool that does not exist.
func (s *Service) checkNames(ctx context.Context, namespace string, spec *v1alpha1.AgentRunSpec) error {
	for _, name := range spec.OutputProcessors {
		if !s.Catalog.Functions.HasProcessor(name) {
			return invalid("outputProcessors", "this manager has no output processor named %q", name)
		}
	}
	if !model.NamesTool(spec.ToolChoice) {
		return nil
	}
	// The run of an agent that is not ready waits, and is checked when it is.
	if agent, err := s.Catalog.Agent(ctx, namespace, string(spec.Agent), false); err == nil {
		if _, err := agent.ToolChoice(spec.ToolChoice); err != nil {
			return invalid("toolChoice", "%v", err)
		}
	}
	return nil
}

// setInput puts one short text in the spec. Anything else it returns, and the spec only refers to it.
func setInput(spec *v1alpha1.AgentRunSpec, messages []chat.Message) json.RawMessage {
	last := messages[len(messages)-1]
	text := last.Text()
	if len(messages) == 1 && len(last.Parts) == 1 && text != "" && len(text) <= payload.InlineBytes {
		// The text may be part of a much larger body.
		spec.Prompt = strings.Clone(text)
		return nil
	}
	input := chat.Encode(messages)
	spec.StoredInput = ledger.StoredInput(input, text)
	return input
}
