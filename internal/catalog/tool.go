package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/runner"
)

// Callable is one thing that can be called: a Tool, one tool of an MCP server, or a subagent.
type Callable struct {
	// Ref is the name that tasks use: that of the Tool or Agent, or tool/member.
	Ref         string
	Description string
	// Tool is nil for a subagent.
	Tool   *v1alpha1.Tool
	Member string

	Input, Output *schema.Schema
	// The input schema as a model is shown it, without and with the override field.
	plainSchema, overridableSchema json.RawMessage
}

// Background returns the Tool's own settings, which are empty for a subagent.
func (c *Callable) Background() v1alpha1.ToolBackground {
	if c.Tool == nil || c.Tool.Spec.Background == nil {
		return v1alpha1.ToolBackground{}
	}
	return *c.Tool.Spec.Background
}

// offer is what one generation of a Tool has to offer, or why it has nothing.
type offer struct {
	uid         types.UID
	generation  int64
	header      http.Header
	stale       atomic.Bool
	definitions []v1alpha1.ToolDefinition
	callables   []*Callable
	err         error
}

func (o *offer) isCurrent(tool *v1alpha1.Tool, header http.Header) bool {
	if o.stale.Load() || o.uid != tool.UID || o.generation < tool.Generation {
		return false
	}
	// A Secret may have been rotated.
	return o.generation > tool.Generation || maps.EqualFunc(o.header, header, slices.Equal)
}

// Callable finds the tool that a task names, and fills in its headers.
func (c *Catalog) Callable(ctx context.Context, namespace, ref string) (*Callable, http.Header, error) {
	name, _, _ := strings.Cut(ref, "/")
	callables, header, err := c.callables(ctx, namespace, name)
	if err != nil {
		return nil, nil, err
	}
	var refs []string
	for _, callable := range callables {
		if callable.Ref == ref {
			return callable, header, nil
		}
		refs = append(refs, callable.Ref)
	}
	return nil, nil, invalid(v1alpha1.ReasonToolNotFound, "Tool %q does not offer %q; it offers: %s", name, ref, strings.Join(refs, ", "))
}

func (c *Catalog) callables(ctx context.Context, namespace, name string) ([]*Callable, http.Header, error) {
	tool := &v1alpha1.Tool{}
	if err := c.get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, tool, "Tool", v1alpha1.ReasonToolNotFound); err != nil {
		return nil, nil, err
	}
	header, err := c.Header(ctx, namespace, tool.Spec.Headers())
	if err != nil {
		return nil, nil, within("Tool", name, err)
	}
	offered := c.offer(ctx, tool, header, false)
	return offered.callables, header, within("Tool", name, offered.err)
}

// CheckTool looks at a Tool afresh. It returns what the Tool's runner offers, and why the Tool is not ready.
func (c *Catalog) CheckTool(ctx context.Context, tool *v1alpha1.Tool) ([]v1alpha1.ToolDefinition, error) {
	header, err := c.Header(ctx, tool.Namespace, tool.Spec.Headers())
	if err != nil {
		return nil, err
	}
	offered := c.offer(ctx, tool.DeepCopy(), header, true)
	defer c.changed()
	if offered.err != nil || tool.Spec.Background == nil {
		return offered.definitions, offered.err
	}
	background := tool.Spec.Background
	return offered.definitions, c.checkCallbacks(ctx, tool.Namespace, background.OnComplete, background.OnFailed, background.OnSuspended)
}

// forgetTool drops what is kept for a Tool that was deleted.
func (c *Catalog) forgetTool(ctx context.Context, key types.NamespacedName) error {
	c.toolsMutex.Lock()
	defer c.toolsMutex.Unlock()
	delete(c.tools, key)
	return c.forget(ctx, key, "")
}

func (c *Catalog) forget(ctx context.Context, key types.NamespacedName, except v1alpha1.RunnerKind) error {
	var errs []error
	for kind, candidate := range c.Runners {
		if keeper, ok := candidate.(runner.Keeper); ok && kind != except {
			errs = append(errs, keeper.Forget(ctx, key))
		}
	}
	return errors.Join(errs...)
}

func (c *Catalog) offer(ctx context.Context, tool *v1alpha1.Tool, header http.Header, afresh bool) *offer {
	key := types.NamespacedName{Namespace: tool.Namespace, Name: tool.Name}
	c.toolsMutex.Lock()
	defer c.toolsMutex.Unlock()
	known := c.tools[key]
	if known != nil && !afresh && known.isCurrent(tool, header) {
		return known
	}

	fresh := &offer{uid: tool.UID, generation: tool.Generation, header: header}
	c.tools[key] = fresh
	if fresh.err = c.forget(ctx, key, tool.Spec.Runner()); fresh.err != nil {
		return fresh
	}
	if keeper, ok := c.Runners[tool.Spec.Runner()].(runner.Keeper); ok {
		fresh.definitions, fresh.err = keeper.Sync(ctx, tool, header, func() {
			fresh.stale.Store(true)
			c.changed()
			c.ToolChanged(key)
		})
		if _, explained := errors.AsType[*runner.Error](fresh.err); fresh.err != nil && !explained {
			fresh.err = missing(v1alpha1.ReasonToolNotReady, "%v", fresh.err)
		}
	}
	if fresh.err == nil {
		fresh.callables, fresh.err = compile(tool, fresh.definitions)
	}
	return fresh
}

// compile makes a Callable of each definition. What a Tool's spec says wins over what its runner does.
func compile(tool *v1alpha1.Tool, definitions []v1alpha1.ToolDefinition) ([]*Callable, error) {
	spec := &tool.Spec
	if spec.MCP == nil {
		var own v1alpha1.ToolDefinition
		if len(definitions) > 0 {
			own = definitions[0]
		}
		callable, err := newCallable(tool.Name, v1alpha1.ToolDefinition{
			Description:  cmp.Or(spec.Description, own.Description),
			InputSchema:  cmp.Or(spec.InputSchema, own.InputSchema),
			OutputSchema: cmp.Or(spec.OutputSchema, own.OutputSchema),
		})
		if err != nil {
			return nil, err
		}
		callable.Tool = tool
		return []*Callable{callable}, nil
	}

	callables := make([]*Callable, 0, len(definitions))
	for _, definition := range definitions {
		callable, err := newCallable(tool.Name+"/"+definition.Name, definition)
		if err != nil {
			return nil, within("the server's tool", definition.Name, err)
		}
		callable.Tool, callable.Member = tool, definition.Name
		callables = append(callables, callable)
	}
	// A fixed order keeps providers' prompt caches warm.
	slices.SortFunc(callables, func(a, b *Callable) int { return strings.Compare(a.Ref, b.Ref) })
	return callables, nil
}

func newCallable(ref string, definition v1alpha1.ToolDefinition) (*Callable, error) {
	callable := &Callable{Ref: ref, Description: definition.Description}
	var err error
	if callable.Input, err = schema.Compile(definition.InputSchema); err == nil {
		callable.plainSchema, callable.overridableSchema, err = modelSchemas(definition.InputSchema)
	}
	if err != nil {
		return nil, invalid(v1alpha1.ReasonInvalidSchema, "inputSchema: %v", err)
	}
	if callable.Output, err = schema.Compile(definition.OutputSchema); err != nil {
		return nil, invalid(v1alpha1.ReasonInvalidSchema, "outputSchema: %v", err)
	}
	return callable, nil
}
