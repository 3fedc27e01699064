package stepper

import (
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
)

// builtin is a tool that Offstage itself offers. Its calls are answered as their step is stored.
type builtin struct {
	model.Tool
	input *schema.Schema
	// offered reports whether a run's model gets the tool.
	offered func(*store.Run, *catalog.Agent) bool
	// plan returns a Plan with a Builtin or a Refusal. The arguments fit the schema.
	plan func(s *Stepper, run *store.Run, agent *catalog.Agent, args json.RawMessage) ledger.Plan
}

// builtins are in the order in which a model is shown them, after its agent's own tools and subagents.
var builtins = []*builtin{taskStatusTool, cancelTaskTool, readResult}

// newBuiltin completes a built-in tool. Its schema is a constant, so a bad one is a bug.
func newBuiltin(tool builtin) *builtin {
	var err error
	if tool.input, err = schema.Compile(&apiextensionsv1.JSON{Raw: tool.InputSchema}); err != nil {
		panic(err)
	}
	return &tool
}

// builtinsOf returns the built-in tools that a run's model gets. Each yields its name to a tool of the agent's own.
func builtinsOf(run *store.Run, agent *catalog.Agent) (offered []*builtin) {
	for _, tool := range builtins {
		if tool.offered(run, agent) && agent.Find(tool.Name) == nil {
			offered = append(offered, tool)
		}
	}
	return offered
}

// planBuiltin decides about a call that names none of the agent's own tools.
func (s *Stepper) planBuiltin(run *store.Run, agent *catalog.Agent, call chat.Part, broken string) ledger.Plan {
	offered := builtinsOf(run, agent)
	i := slices.IndexFunc(offered, func(tool *builtin) bool { return tool.Name == call.Tool })
	if i < 0 {
		return unknownTool(call.Tool, agent, offered)
	}
	args, _ := policy.Strip(call.Args)
	args, refused := checkArgs(offered[i].input, args, broken)
	if refused.Refusal != nil {
		return refused
	}
	return offered[i].plan(s, run, agent, args)
}
