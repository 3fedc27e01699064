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
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/netguard"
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
	// Down is why the tool's server cannot be reached, if so. The rest is then as it was last known.
	Down error
	// CABundle is what the Tool's caBundleRef holds.
	CABundle string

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
	Listing
	uid        types.UID
	generation int64
	header     http.Header
	caBundle   string
	stale      atomic.Bool
	callables  []*Callable
	err        error
}

// Listing is what a Tool's runner has, as the Tool's status shows it.
type Listing struct {
	Tools   []v1alpha1.ToolDefinition
	Skipped []v1alpha1.SkippedTool
}

// serves reports whether the offer is still good for a Tool.
func (o *offer) serves(tool *v1alpha1.Tool, header http.Header, caBundle string) bool {
	if o.stale.Load() || o.uid != tool.UID || o.generation < tool.Generation || o.caBundle != caBundle {
		return false
	}
	// A Secret may have been rotated.
	return o.generation > tool.Generation || maps.EqualFunc(o.header, header, slices.Equal)
}

// Callable finds the tool that a task names, and fills in its headers.
func (c *Catalog) Callable(ctx context.Context, namespace, ref string) (*Callable, http.Header, error) {
	name, member, _ := strings.Cut(ref, "/")
	offered, header, err := c.namedOffer(ctx, namespace, name)
	if err != nil {
		return nil, nil, err
	}
	for _, skipped := range offered.Skipped {
		if skipped.Name == member {
			return nil, nil, within("Tool", name, skippedError(skipped))
		}
	}
	var refs []string
	for _, callable := range offered.callables {
		if callable.Ref == ref {
			return callable, header, nil
		}
		refs = append(refs, callable.Ref)
	}
	if offered.err != nil {
		// The server may have the tool when it is back.
		return nil, nil, within("Tool", name, offered.err)
	}
	return nil, nil, invalid(v1alpha1.ReasonToolNotFound,
		"Tool %q does not offer %q; it offers: %s", name, ref, strings.Join(refs, ", "))
}

func (c *Catalog) namedOffer(ctx context.Context, namespace, name string) (*offer, http.Header, error) {
	tool := &v1alpha1.Tool{}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if err := c.get(ctx, key, tool, "Tool", v1alpha1.ReasonToolNotFound); err != nil {
		return nil, nil, err
	}
	header, err := c.Header(ctx, namespace, tool.Spec.Headers())
	if err != nil {
		return nil, nil, within("Tool", name, err)
	}
	offered := c.offer(ctx, tool, header, false)
	if len(offered.callables) > 0 {
		// The tools that were last known stay on offer while their server is down.
		return offered, header, nil
	}
	return offered, header, within("Tool", name, offered.err)
}

// CheckTool looks at a Tool afresh. It returns what the Tool's runner offers, and why the Tool is not ready.
func (c *Catalog) CheckTool(ctx context.Context, tool *v1alpha1.Tool) (Listing, error) {
	header, err := c.Header(ctx, tool.Namespace, tool.Spec.Headers())
	if err != nil {
		return Listing{}, err
	}
	offered := c.offer(ctx, tool.DeepCopy(), header, true)
	defer c.changed()
	if offered.err != nil || tool.Spec.Background == nil {
		return offered.Listing, offered.err
	}
	return offered.Listing, c.checkCallbacks(ctx, tool.Namespace, tool.Spec.Background.Callbacks()...)
}

// ForgetThread drops what runners keep for a thread that is erased, such as its MCP sessions.
func (c *Catalog) ForgetThread(threadID string) {
	for _, candidate := range c.Runners {
		if keeper, ok := candidate.(runner.ThreadKeeper); ok {
			keeper.ForgetThread(threadID)
		}
	}
}

// forgetTool drops what is kept for a Tool that was deleted.
func (c *Catalog) forgetTool(ctx context.Context, key types.NamespacedName) error {
	c.toolsMutex.Lock()
	defer c.toolsMutex.Unlock()
	delete(c.tools, key)
	return c.forget(ctx, key, "")
}

// forget has every runner but one drop what it keeps for a Tool, which may have changed its kind.
func (c *Catalog) forget(ctx context.Context, key types.NamespacedName, except v1alpha1.RunnerKind) error {
	var errs []error
	for kind, candidate := range c.Runners {
		if keeper, ok := candidate.(runner.Keeper); ok && kind != except {
			errs = append(errs, keeper.Forget(ctx, key))
		}
	}
	return errors.Join(errs...)
}

// offer returns what a Tool has to offer. It syncs the Tool's runner only if the known offer is out of date, or afresh
// is set.
//
// Invariant: an offer is complete before toolsMutex is released, and only its stale flag changes afterwards.
func (c *Catalog) offer(ctx context.Context, tool *v1alpha1.Tool, header http.Header, afresh bool) *offer {
	key := types.NamespacedName{Namespace: tool.Namespace, Name: tool.Name}
	caBundle, err := c.caBundle(ctx, tool.Namespace, tool.Spec.CABundleRef())
	if err != nil {
		return &offer{err: err}
	}
	c.toolsMutex.Lock()
	defer c.toolsMutex.Unlock()
	known := c.tools[key]
	if known != nil && !afresh && known.serves(tool, header, caBundle) {
		return known
	}

	fresh := &offer{uid: tool.UID, generation: tool.Generation, header: header, caBundle: caBundle}
	c.tools[key] = fresh
	if fresh.err = c.forget(ctx, key, tool.Spec.Runner()); fresh.err != nil {
		return fresh
	}
	if err := approvalField.Check(tool.Spec.RequireApprovalWhen); err != nil {
		fresh.err = invalid(v1alpha1.ReasonInvalidSpec, "%v", err)
		return fresh
	}
	if keeper, ok := c.Runners[tool.Spec.Runner()].(runner.Keeper); ok {
		fresh.Tools, fresh.err = keeper.Sync(netguard.WithCABundle(ctx, caBundle), tool, header, func() {
			fresh.stale.Store(true)
			c.changed()
			c.ToolChanged(key)
		})
		if fresh.err != nil {
			fresh.err = fromRunner(fresh.err)
		}
	}
	if fresh.err == nil {
		fresh.err = fresh.compile(tool)
	} else if tool.Spec.MCP != nil {
		// Whatever is wrong with the tools last known can wait until their server is back.
		_ = fresh.compileMembers(tool.Name)
	}
	for _, callable := range fresh.callables {
		callable.Tool, callable.CABundle, callable.Down = tool, caBundle, within("Tool", tool.Name, fresh.err)
	}
	return fresh
}

// compile makes a Callable of each definition. What a Tool's spec says wins over what its runner does.
func (o *offer) compile(tool *v1alpha1.Tool) error {
	spec := &tool.Spec
	if spec.MCP != nil {
		return o.compileMembers(tool.Name)
	}
	var own v1alpha1.ToolDefinition
	if len(o.Tools) > 0 {
		own = o.Tools[0]
	}
	callable, err := newCallable(tool.Name, v1alpha1.ToolDefinition{
		Description:  cmp.Or(spec.Description, own.Description),
		InputSchema:  cmp.Or(spec.InputSchema, own.InputSchema),
		OutputSchema: cmp.Or(spec.OutputSchema, own.OutputSchema),
	})
	if err == nil {
		o.callables = []*Callable{callable}
	}
	return err
}

// compileMembers offers every tool of an MCP server that can work. It fails only if none can.
func (o *offer) compileMembers(toolName string) error {
	listed := o.Tools
	o.Tools = nil
	for _, definition := range listed {
		usable := definition
		usable.InputSchema = schema.Normalize(definition.InputSchema)
		usable.OutputSchema = schema.Normalize(definition.OutputSchema)
		// A tool can work with its result unchecked.
		if _, err := schema.Compile(usable.OutputSchema); err != nil {
			usable.OutputSchema = nil
		}
		callable, err := newCallable(toolName+"/"+definition.Name, usable)
		if err != nil {
			o.Skipped = append(o.Skipped, v1alpha1.SkippedTool{
				Name: definition.Name, Message: jsonvalue.Shorten(err.Error(), maxSkippedMessage),
			})
			continue
		}
		callable.Member = definition.Name
		o.Tools, o.callables = append(o.Tools, definition), append(o.callables, callable)
	}
	if len(o.Tools) == 0 && len(o.Skipped) > 0 {
		return skippedError(o.Skipped[0])
	}
	// A fixed order keeps providers' prompt caches warm.
	slices.SortFunc(o.callables, func(a, b *Callable) int { return strings.Compare(a.Ref, b.Ref) })
	return nil
}

const maxSkippedMessage = 256

func skippedError(skipped v1alpha1.SkippedTool) error {
	return invalid(v1alpha1.ReasonInvalidSchema, "the server's tool %q: %s", skipped.Name, skipped.Message)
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
