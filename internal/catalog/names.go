package catalog

import (
	"cmp"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/toolname"
)

// chosenName returns the Tool's toolName, if it has one.
func (c *Callable) chosenName() string {
	if c.Tool == nil {
		return ""
	}
	return c.Tool.Spec.ToolName
}

func (c *Callable) wantedName() string {
	if c.Tool == nil {
		return "agent-" + c.Ref
	}
	return cmp.Or(c.chosenName(), c.Member, c.Ref)
}

// assignNames gives each of an agent's tools a name that is legal and unique among them. A toolName is never
// changed, so two Tools cannot have the same one. Any other name that is wanted twice gets a suffix.
func assignNames(tools []*Offered) error {
	wanted, chosenBy := map[string]int{}, map[string]string{}
	for _, tool := range tools {
		wanted[toolname.Legal(tool.wantedName())]++
		name := tool.chosenName()
		if name == "" {
			continue
		}
		if other, taken := chosenBy[name]; taken {
			return invalid(v1alpha1.ReasonInvalidSpec, "tools: %q and %q both have the toolName %q", other, tool.Ref, name)
		}
		chosenBy[name] = tool.Ref
	}
	for _, tool := range tools {
		tool.Name = toolname.Legal(tool.wantedName())
		if wanted[tool.Name] > 1 && tool.chosenName() == "" {
			tool.Name = toolname.Distinct(toolname.Legal(tool.Ref), tool.Ref+"\x00"+tool.wantedName())
		}
	}
	return nil
}

// ToolChoice returns a run's toolChoice as the model is to get it. A run may name a tool as the model knows it, or as
// the Agent refers to it.
func (a *Agent) ToolChoice(choice string) (string, error) {
	if !model.NamesTool(choice) || a.Find(choice) != nil {
		return choice, nil
	}
	if tool := a.findRef(choice); tool != nil {
		return tool.Name, nil
	}
	return "", fmt.Errorf("agent %q has no tool %q", a.Name, choice)
}

func (a *Agent) findRef(ref string) *Offered {
	for _, tool := range a.Tools {
		if tool.Ref == ref {
			return tool
		}
	}
	return nil
}
