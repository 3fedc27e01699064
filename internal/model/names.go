package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/toolname"
)

var nameInText = regexp.MustCompile(`[\w-]+`)

// needsPlainNames is true where a name may only have letters, digits and _. Nova cannot call one with a hyphen,
// and on Bedrock an ARN may hide Nova.
func (t *target) needsPlainNames() bool {
	mayBeNova := t.provider == providerBedrock && t.claude() == 0
	return t.plainNames || mayBeNova || strings.Contains(t.model, "amazon/nova")
}

// withPlainNames returns the request with names that every provider takes, and the real name behind each new one.
func (r Request) withPlainNames() (Request, map[string]string) {
	renamed, realNames := map[string]string{}, map[string]string{}
	tools := slices.Clone(r.Tools)
	for i, tool := range r.Tools {
		name := toolname.Plain(tool.Name)
		if name == tool.Name {
			continue
		}
		if slices.ContainsFunc(tools, func(other Tool) bool { return other.Name == name }) {
			name = toolname.Distinct(name, tool.Name)
		}
		tools[i].Name, renamed[tool.Name], realNames[name] = name, name, tool.Name
	}
	rename := func(name string) string {
		if other, ok := renamed[name]; ok {
			return other
		}
		return name
	}
	r.Tools, r.ToolChoice = tools, rename(r.ToolChoice)
	r.System = nameInText.ReplaceAllStringFunc(r.System, rename)
	r.Messages, _ = editParts(r.Messages, func(_ int, part *chat.Part) bool {
		if part.Tool != "" {
			part.Tool = toolname.Plain(rename(part.Tool))
		}
		return true
	})
	return r, realNames
}
