package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

func (g *Gateway) listAgents(x *exchange) (err error) {
	if user := x.caller.EndUser(); user != nil {
		return g.listAgentsOf(x, user)
	}
	if err := x.authorizeList(service.Agents); err != nil {
		return err
	}
	var objects v1alpha1.AgentList
	if err := g.listObjects(x, &objects); err != nil {
		return err
	}
	agents := make(map[string]wire.Agent, len(objects.Items))
	for _, object := range objects.Items {
		key := object.Name
		if x.namespace == "" {
			key = object.Namespace + "/" + key
		}
		if agents[key], err = g.describe(x.Context(), &object); err != nil {
			return err
		}
	}
	return x.reply(http.StatusOK, agents)
}

func (g *Gateway) listAgentsOf(x *exchange, user *enduser.User) (err error) {
	agents := map[string]wire.Agent{}
	for _, name := range user.Agents() {
		if agents[name], err = g.describeNamed(x, name); err != nil {
			return err
		}
	}
	return x.reply(http.StatusOK, agents)
}

func (g *Gateway) getAgent(x *exchange) error {
	agent, err := g.describeNamed(x, x.PathValue("agent"))
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, agent)
}

func (g *Gateway) describeNamed(x *exchange, name string) (wire.Agent, error) {
	object, err := g.Service.Agent(x.Context(), x.caller, x.namespace, name)
	if err != nil {
		return wire.Agent{}, err
	}
	agent, err := g.describe(x.Context(), object)
	if x.caller.EndUser() != nil {
		// These come from the catalog, and not from what the service has shown.
		agent.Tools, agent.Message = map[string]wire.AgentTool{}, ""
	}
	return agent, err
}

func (g *Gateway) describe(ctx context.Context, object *v1alpha1.Agent) (wire.Agent, error) {
	spec := &object.Spec
	agent := wire.Agent{
		ID:           object.Name,
		Name:         object.Name,
		Namespace:    object.Namespace,
		Description:  spec.Description,
		Instructions: spec.Instructions,
		Tools:        map[string]wire.AgentTool{},
		Agents:       map[string]wire.Subagent{},
	}
	agent.Provider, agent.ModelID, _ = strings.Cut(spec.Model.Name, "/")
	for _, name := range spec.Agents {
		agent.Agents[string(name)] = wire.Subagent{ID: string(name), Name: string(name)}
	}

	resolved, err := g.Catalog.Agent(ctx, object.Namespace, object.Name, false)
	if unready, ok := errors.AsType[*catalog.Problem](err); ok {
		agent.Message = unready.Message
		for _, name := range spec.Tools {
			agent.Tools[string(name)] = wire.AgentTool{ID: string(name)}
		}
		return agent, nil
	} else if err != nil {
		return agent, err
	}
	agent.Ready = true
	for _, tool := range resolved.Tools {
		if tool.Tool != nil {
			agent.Tools[tool.Name] = wire.AgentTool{
				ID:          tool.Ref,
				Description: tool.Description,
				InputSchema: string(tool.ForModel().InputSchema),
				Background:  tool.Settings.Background,
			}
		}
	}
	return agent, nil
}
