package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/policy"
)

// MaxDepth bounds the levels of subagents below an agent.
const MaxDepth = 5

// Agent is an Agent with everything that it refers to looked up.
type Agent struct {
	*v1alpha1.Agent
	Endpoint  model.Endpoint
	Fallbacks []model.Endpoint
	Tools     []*Offered
	// levels counts the levels of subagents below it.
	levels int
}

// Offered is a Callable as one agent offers it to its model.
type Offered struct {
	*Callable
	// Name is what the model calls it.
	Name     string
	Settings policy.Settings
}

// ForModel returns the tool as the model is shown it.
func (o *Offered) ForModel() model.Tool {
	tool := model.Tool{Name: o.Name, Description: o.Description, InputSchema: o.plainSchema}
	if o.Settings.Background {
		tool.InputSchema = o.overridableSchema
	}
	return tool
}

// Find returns the tool that the model knows by a name, or nil.
func (a *Agent) Find(name string) *Offered {
	if i := slices.IndexFunc(a.Tools, func(tool *Offered) bool { return tool.Name == name }); i >= 0 {
		return a.Tools[i]
	}
	return nil
}

// delegation is what every subagent takes.
var delegation, _ = newCallable("", v1alpha1.ToolDefinition{InputSchema: &apiextensionsv1.JSON{Raw: []byte(
	`{"type":"object","required":["prompt"],"properties":{"prompt":{"type":"string","pattern":"\\S",` +
		`"description":"The whole request. The agent sees nothing else of this conversation."}}}`,
)}})

type agentKey struct {
	namespace, name string
	nested          bool
}

// Agent looks up an agent. Nested says that it works as a subagent. The caller must not change it.
func (c *Catalog) Agent(ctx context.Context, namespace, name string, nested bool) (*Agent, error) {
	key, resolved := agentKey{namespace, name, nested}, c.agents.Load()
	if known, found := resolved.Load(key); found {
		return known.(*Agent), nil
	}
	object, err := c.AgentObject(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	agent, err := c.resolve(ctx, object, nested, nil, map[string]*Agent{})
	if err == nil {
		resolved.Store(key, agent)
	}
	return agent, within("Agent", name, err)
}

// AgentObject returns an Agent from the cache. The caller must not change it.
func (c *Catalog) AgentObject(ctx context.Context, namespace, name string) (*v1alpha1.Agent, error) {
	object := &v1alpha1.Agent{}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	return object, c.get(ctx, key, object, "Agent", v1alpha1.ReasonAgentNotFound)
}

// CheckAgent returns why an Agent is not ready, or nil.
func (c *Catalog) CheckAgent(ctx context.Context, object *v1alpha1.Agent) error {
	if _, err := c.resolve(ctx, object, false, nil, map[string]*Agent{}); err != nil {
		return err
	}
	if err := c.checkEndUsers(ctx, object); err != nil {
		return err
	}
	spec := &object.Spec
	return c.checkCallbacks(ctx, object.Namespace, spec.OnTurnFinished, spec.OnRunFinished,
		spec.BackgroundTasks.OnTaskComplete, spec.BackgroundTasks.OnTaskFailed, spec.BackgroundTasks.OnTaskSuspended,
		spec.BackgroundTasks.OnTaskCancelled)
}

// CheckProcessors reports the first output processor that this build lacks.
func (c *Catalog) CheckProcessors(names []string) error {
	for _, name := range names {
		if !c.Functions.HasProcessor(name) {
			return invalid(v1alpha1.ReasonFunctionNotRegistered,
				"outputProcessors: this manager has no output processor named %q", name)
		}
	}
	return nil
}

// resolve looks up what an agent refers to. supervisors is the chain of agents that led to it,
// and known holds the subagents seen so far, since many chains may lead to one.
func (c *Catalog) resolve(
	ctx context.Context, object *v1alpha1.Agent, nested bool, supervisors []string, known map[string]*Agent,
) (*Agent, error) {
	endpoint, err := c.endpoint(ctx, object, "model", object.Spec.Model)
	if err = cmp.Or(err, c.CheckProcessors(object.Spec.OutputProcessors)); err != nil {
		return nil, err
	}
	agent := &Agent{Agent: object, Endpoint: endpoint}
	for i, spec := range object.Spec.FallbackModels {
		fallback, err := c.endpoint(ctx, object, fmt.Sprintf("fallbackModels[%d]", i), spec)
		if err != nil {
			return nil, err
		}
		agent.Fallbacks = append(agent.Fallbacks, fallback)
	}
	offer := func(callable *Callable, layers policy.Layers) {
		layers.Agent, layers.Nested = object.Spec.BackgroundTasks, nested
		agent.Tools = append(agent.Tools, &Offered{Callable: callable, Settings: c.Policy.Resolve(layers)})
	}

	callables, err := c.callables(ctx, object)
	if err != nil {
		return nil, err
	}
	for _, callable := range callables {
		keys := []string{callable.Ref, callable.Tool.Name}
		offer(callable, policy.Layers{Keys: keys, Tool: callable.Background().Execution})
	}
	for _, name := range object.Spec.Agents {
		subagent, err := c.subagent(ctx, object.Namespace, string(name), append(slices.Clip(supervisors), object.Name), known)
		if err != nil {
			return nil, err
		}
		agent.levels = max(agent.levels, subagent.levels+1)
		callable := *delegation
		callable.Ref = subagent.Name
		callable.Description = cmp.Or(subagent.Spec.Description, "Hands a request to the agent "+subagent.Name+".")
		offer(&callable, policy.Layers{Keys: []string{subagent.Name}, Subagent: true, Tool: v1alpha1.Execution{
			Enabled: new(slices.ContainsFunc(subagent.Tools, func(tool *Offered) bool { return tool.Settings.Background })),
			Timeout: subagent.Spec.BackgroundTasks.WaitTimeout,
		}})
	}
	return agent, cmp.Or(assignNames(agent.Tools), checkEntries(agent))
}

// callables returns what an Agent's list of tools stands for. A tool of an MCP server comes once, even if the list
// names both it and its server.
func (c *Catalog) callables(ctx context.Context, agent *v1alpha1.Agent) (all []*Callable, _ error) {
	for _, ref := range agent.Spec.Tools {
		name, _, isMember := strings.Cut(string(ref), "/")
		if !isMember {
			offered, _, err := c.namedOffer(ctx, agent.Namespace, name)
			if err != nil {
				return nil, err
			}
			all = append(all, offered.callables...)
			continue
		}
		member, _, err := c.Callable(ctx, agent.Namespace, string(ref))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(agent.Spec.Tools, v1alpha1.ObjectName(name)) {
			all = append(all, member)
		}
	}
	return all, nil
}

// subagent resolves an agent below a chain of supervisors. One that is known is resolved again if it would now lie
// too deep, so that the error can name the whole chain.
func (c *Catalog) subagent(
	ctx context.Context, namespace, name string, supervisors []string, known map[string]*Agent,
) (*Agent, error) {
	if agent := known[name]; agent != nil && len(supervisors)+agent.levels <= MaxDepth {
		return agent, nil
	}
	chain := strings.Join(supervisors, " → ") + " → " + name
	if slices.Contains(supervisors, name) {
		return nil, invalid(v1alpha1.ReasonSubagentCycle, "subagents form a cycle: %s", chain)
	}
	if len(supervisors) > MaxDepth {
		return nil, invalid(v1alpha1.ReasonSubagentsTooDeep, "subagents are more than %d levels deep: %s", MaxDepth, chain)
	}
	object, err := c.AgentObject(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	agent, err := c.resolve(ctx, object, false, supervisors, known)
	known[name] = agent
	return agent, within("subagent", name, err)
}

// checkEntries catches a misspelt entry, which would silently leave its tool in the foreground.
func checkEntries(agent *Agent) error {
	for _, key := range slices.Sorted(maps.Keys(agent.Spec.BackgroundTasks.Tools)) {
		isListed := slices.ContainsFunc(agent.Spec.Tools, func(ref v1alpha1.ObjectName) bool {
			name, _, _ := strings.Cut(string(ref), "/")
			return name == key
		})
		if !isListed && agent.findRef(key) == nil {
			return invalid(v1alpha1.ReasonInvalidSpec,
				"backgroundTasks.tools: %q is not one of this agent's tools or agents", key)
		}
	}
	return nil
}

func (c *Catalog) endpoint(
	ctx context.Context, agent *v1alpha1.Agent, field string, spec v1alpha1.Model,
) (endpoint model.Endpoint, err error) {
	endpoint = model.Endpoint{Namespace: agent.Namespace, Spec: spec}
	if err := model.Validate(endpoint.Spec); err != nil {
		return endpoint, invalid(v1alpha1.ReasonInvalidSpec, "%s: %v", field, err)
	}
	if ref := endpoint.Spec.APIKeySecretRef; ref != nil {
		if endpoint.APIKey, err = c.Secret(ctx, agent.Namespace, *ref); err != nil {
			return endpoint, err
		}
	}
	if endpoint.CABundle, err = c.caBundle(ctx, agent.Namespace, endpoint.Spec.CABundleRef); err != nil {
		return endpoint, err
	}
	endpoint.Header, err = c.Header(ctx, agent.Namespace, endpoint.Spec.Headers)
	return endpoint, err
}
