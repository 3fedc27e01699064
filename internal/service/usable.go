package service

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
)

// MayStart returns nil if a caller may start runs in a namespace, of at least some agents.
func (s *Service) MayStart(ctx context.Context, caller Caller, namespace string) error {
	return authorizeOwn(ctx, caller, Action{"create", Runs, namespace, ""})
}

// UsableAgents returns, by name, the agents that a caller may both see and run. They must not be changed.
func (s *Service) UsableAgents(ctx context.Context, caller Caller, namespace string) ([]v1alpha1.Agent, error) {
	if err := s.MayStart(ctx, caller, namespace); err != nil {
		return nil, err
	}
	if user := caller.EndUser(); user != nil {
		return s.agentsForEndUser(ctx, user, namespace)
	}
	var all v1alpha1.AgentList
	if err := s.Client.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	slices.SortFunc(all.Items, func(a, b v1alpha1.Agent) int { return strings.Compare(a.Name, b.Name) })
	mayList, err := May(ctx, caller, Action{"list", Agents, namespace, ""})
	if mayList || err != nil {
		return all.Items, err
	}
	var usable []v1alpha1.Agent
	for _, agent := range all.Items {
		mayGet, err := May(ctx, caller, Action{"get", Agents, namespace, agent.Name})
		if err != nil {
			return nil, err
		}
		if mayGet {
			usable = append(usable, agent)
		}
	}
	return usable, nil
}

func (s *Service) agentsForEndUser(
	ctx context.Context, user *enduser.User, namespace string,
) (agents []v1alpha1.Agent, err error) {
	for _, name := range user.Agents() {
		agent, err := s.agentForEndUser(ctx, user, namespace, name)
		if err != nil {
			return nil, err
		}
		agents = append(agents, *agent)
	}
	return agents, nil
}
