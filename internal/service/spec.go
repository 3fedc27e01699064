package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// runSpec turns a request into the spec of a run.
func (s *Service) runSpec(ctx context.Context, request *RunRequest) (spec v1alpha1.AgentRunSpec, err error) {
	agent, err := s.agent(ctx, request.Namespace, request.Agent)
	if err != nil {
		return spec, err
	}
	spec = v1alpha1.AgentRunSpec{
		Agent: v1alpha1.ObjectName(agent.Name), RunID: request.ID, UntilIdle: new(request.UntilIdle),
		Timeout: request.Timeout, RunOptions: request.Options,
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
	}
	if err := s.checkThread(request.Namespace, spec.Memory); err != nil {
		return spec, err
	}
	if err := s.checkNames(ctx, request.Namespace, &spec); err != nil {
		return spec, err
	}
	if request.Messages == nil {
		return spec, invalid("messages", "is required")
	}
	messages, err := request.Messages()
	if err != nil {
		return spec, err
	}
	err = s.setInput(request.Namespace, &spec, messages)
	return spec, err
}

func (s *Service) checkThread(namespace string, memory *v1alpha1.RunMemory) error {
	if memory == nil {
		return nil
	}
	thread, err := s.Store.Thread(store.ThreadID(namespace, memory.Thread))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := ledger.ThreadConflict(thread, memory.Resource); err != nil {
		return invalid("memory.resource", "%v", err)
	}
	return nil
}

// checkNames refuses a run that would only fail for naming a processor or tool that does not exist.
func (s *Service) checkNames(ctx context.Context, namespace string, spec *v1alpha1.AgentRunSpec) error {
	for _, name := range spec.OutputProcessors {
		if !s.Catalog.Functions.HasProcessor(name) {
			return invalid("outputProcessors", "this manager has no output processor named %q", name)
		}
	}
	choice := spec.ToolChoice
	if slices.Contains([]string{"", "auto", "none", "required"}, choice) {
		return nil
	}
	// The run of an agent that is not ready waits, and is checked when it is.
	agent, err := s.Catalog.Agent(ctx, namespace, string(spec.Agent), false)
	chosen := func(tool *catalog.Offered) bool { return tool.Name == choice || tool.Ref == choice }
	if err == nil && !slices.ContainsFunc(agent.Tools, chosen) {
		return invalid("toolChoice", "agent %q has no tool %q", agent.Name, choice)
	}
	return nil
}

// setInput puts one short text in the spec, and anything else in the database.
func (s *Service) setInput(namespace string, spec *v1alpha1.AgentRunSpec, messages []chat.Message) error {
	last := messages[len(messages)-1]
	text := last.Text()
	if len(messages) == 1 && len(last.Parts) == 1 && text != "" && len(text) <= store.InlineBytes {
		spec.Prompt = text
		return nil
	}
	encoded := jsonvalue.Encode(messages)
	spec.StoredInput = &v1alpha1.StoredInput{Preview: *store.PreviewOf([]byte(text))}
	spec.StoredInput.Bytes = int64(len(encoded))
	return s.Store.Write(func(tx *store.Tx) error {
		spec.StoredInput.Digest = tx.Upload(namespace, encoded)
		return nil
	})
}
