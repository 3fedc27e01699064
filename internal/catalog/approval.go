package catalog

import (
	"cmp"
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/expression"
)

var approvalField = expression.Field{
	Path: "requireApprovalWhen", Result: expression.Bool,
	Scope: expression.NewScope(expression.Variables{
		"args": expression.Any, "context": expression.Any, "tool": expression.String,
	}),
}

// NeedsApproval reports whether a call has to be approved. Whatever keeps that from being decided means that it has.
// loadContext is called only for a Tool with a condition.
func (c *Callable) NeedsApproval(args json.RawMessage, loadContext func() (json.RawMessage, error)) bool {
	if c.Tool == nil {
		return false
	}
	spec := &c.Tool.Spec
	if spec.RequireApproval || spec.RequireApprovalWhen == "" {
		return spec.RequireApproval
	}
	context, err := loadContext()
	if err != nil {
		return true
	}
	if len(context) == 0 {
		context = json.RawMessage("{}")
	}
	matches, err := approvalField.Bool(spec.RequireApprovalWhen, expression.Values{
		"args": expression.FromJSON(args), "context": expression.FromJSON(context), "tool": cmp.Or(c.Member, c.Ref),
	})
	return matches || err != nil
}
