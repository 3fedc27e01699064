package service

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Agent returns an Agent.
func (s *Service) Agent(ctx context.Context, caller Caller, namespace, name string) (*v1alpha1.Agent, error) {
	if err := caller.Authorize(ctx, Action{"get", Agents, namespace, name}); err != nil {
		return nil, err
	}
	return s.agent(ctx, namespace, name)
}

func (s *Service) agent(ctx context.Context, namespace, name string) (*v1alpha1.Agent, error) {
	agent, err := s.Catalog.AgentObject(ctx, namespace, name)
	legal := len(validation.IsDNS1123Subdomain(name)) == 0
	if err != nil && legal {
		// It may have been applied a moment ago.
		err = s.Live.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, agent)
	}
	if !legal || absent(err) {
		return nil, Errorf(NotFound, "agent %q does not exist in namespace %q", name, namespace)
	}
	return agent, err
}
