package service

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
)

// Agent returns an Agent. An end user gets only its name and description.
func (s *Service) Agent(ctx context.Context, caller Caller, namespace, name string) (*v1alpha1.Agent, error) {
	if user := caller.EndUser(); user != nil {
		return s.agentForEndUser(ctx, user, namespace, name)
	}
	if err := caller.Authorize(ctx, Action{"get", Agents, namespace, name}); err != nil {
		return nil, err
	}
	return s.agent(ctx, namespace, name)
}

func (s *Service) agentForEndUser(
	ctx context.Context, user *enduser.User, namespace, name string,
) (*v1alpha1.Agent, error) {
	if _, err := identityOf(user, name, ""); err != nil {
		return nil, err
	}
	agent, err := s.agent(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return &v1alpha1.Agent{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: agent.CreationTimestamp},
		Spec:       v1alpha1.AgentSpec{Description: agent.Spec.Description},
	}, nil
}

func (s *Service) agent(ctx context.Context, namespace, name string) (*v1alpha1.Agent, error) {
	agent, err := s.Catalog.AgentObject(ctx, namespace, name)
	if err == nil {
		return agent, nil
	}
	found, err := s.readLive(ctx, types.NamespacedName{Namespace: namespace, Name: name}, agent)
	if err == nil && !found {
		return nil, Errorf(NotFound, "agent %q does not exist in namespace %q", name, namespace)
	}
	return agent, err
}
