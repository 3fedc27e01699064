package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

const (
	// maxListedBytes bounds what is kept of a server's list, whose pages might never end.
	maxListedBytes = 16 << 20
	// maxOfferedBytes keeps a Tool's status well within what etcd takes.
	maxOfferedBytes = 768 << 10
)

// listTools returns every tool of the server that can be called, sorted by name.
func (s *session) listTools(ctx context.Context) ([]v1alpha1.ToolDefinition, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, setupTimeout,
		s.target.Errorf("%s did not list its tools in %s", s.target, setupTimeout))
	defer cancel()

	var definitions []v1alpha1.ToolDefinition
	size, cursor := 0, ""
	for more := true; more; more = cursor != "" {
		listing, x := newExchange(ctx, s.target, nil)
		page, err := s.ListTools(listing, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		written := map[string]gjson.Result{}
		for _, tool := range slices.Backward(gjson.GetBytes(x.rawResult(), "tools").Array()) {
			written[tool.Get("name").Str] = tool
		}
		for _, tool := range page.Tools {
			taskSupport := written[tool.Name].Get("execution.taskSupport").Str
			s.taskSupport.Store(tool.Name, taskSupport)
			if !s.canCall(taskSupport) {
				continue
			}
			definition := v1alpha1.ToolDefinition{
				Name:         tool.Name,
				Description:  cmp.Or(tool.Description, tool.Title),
				InputSchema:  schemaJSON(tool.InputSchema, written[tool.Name].Get("inputSchema")),
				OutputSchema: schemaJSON(tool.OutputSchema, written[tool.Name].Get("outputSchema")),
			}
			if size += len(jsonvalue.Encode(definition)); size > maxListedBytes {
				return nil, s.target.Errorf("the list of tools from %s is over the limit of %d MiB",
					s.target, maxListedBytes>>20)
			}
			definitions = append(definitions, definition)
		}
		cursor = page.NextCursor
	}
	slices.SortStableFunc(definitions, func(a, b v1alpha1.ToolDefinition) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(definitions, func(a, b v1alpha1.ToolDefinition) bool { return a.Name == b.Name }), nil
}

// schemaJSON prefers the schema as it was written, which has every digit. A page from the SDK's cache has none.
func schemaJSON(schema any, written gjson.Result) *apiextensionsv1.JSON {
	if schema == nil {
		return nil
	}
	return &apiextensionsv1.JSON{Raw: []byte(canonical(cmp.Or(written.Raw, string(jsonvalue.Encode(schema)))))}
}

func includes(include []string, name string) bool {
	return len(include) == 0 || slices.Contains(include, name)
}

// offered returns a copy of the listed tools that spec.mcp.include lets through.
func offered(listed []v1alpha1.ToolDefinition, include []string) ([]v1alpha1.ToolDefinition, error) {
	var names []string
	var definitions []v1alpha1.ToolDefinition
	for _, definition := range listed {
		names = append(names, definition.Name)
		if includes(include, definition.Name) {
			definitions = append(definitions, *definition.DeepCopy())
		}
	}
	for _, name := range include {
		if !slices.Contains(names, name) {
			available := jsonvalue.Shorten(cmp.Or(strings.Join(names, ", "), "no tools"), 1<<10)
			return nil, permanent(v1alpha1.ReasonToolNotFound,
				"spec.mcp.include names %q, which the server does not offer; it has: %s", name, available)
		}
	}
	if size := len(jsonvalue.Encode(definitions)); size > maxOfferedBytes {
		return nil, permanent(v1alpha1.ReasonInvalidSpec,
			"the definitions of these %d tools take %d KiB, over the limit of %d KiB: name fewer in spec.mcp.include",
			len(definitions), size>>10, maxOfferedBytes>>10)
	}
	return definitions, nil
}

func permanent(reason, format string, args ...any) *runner.Error {
	return &runner.Error{Reason: reason, Message: fmt.Sprintf(format, args...), Permanent: true}
}
