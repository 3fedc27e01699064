package service

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// MayStart returns nil if a caller may start runs in a namespace.
func (s *Service) MayStart(ctx context.Context, caller Caller, namespace string) error {
	return caller.Authorize(ctx, Action{"create", Runs, namespace, ""})
}

// UsableAgents returns, by name, the agents that a caller may both see and run. They must not be changed.
func (s *Service) UsableAgents(ctx context.Context, caller Caller, namespace string) ([]v1alpha1.Agent, error) {
	if err := s.MayStart(ctx, caller, namespace); err != nil {
		return nil, err
	}
	var all v1alpha1.AgentList
	if err := s.Client.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	slices.SortFunc(all.Items, func(a, b v1alpha1.Agent) int { return strings.Compare(a.Name, b.Name) })
	err := caller.Authorize(ctx, Action{"list", Agents, namespace, ""})
	if err == nil || AsError(err).Kind != Forbidden {
		return all.Items, err
	}
	var usable []v1alpha1.Agent
	for _, agent := range all.Items {
		switch err := caller.Authorize(ctx, Action{"get", Agents, namespace, agent.Name}); {
		case err == nil:
			usable = append(usable, agent)
		case AsError(err).Kind != Forbidden:
			return nil, err
		}
	}
	return usable, nil
}
