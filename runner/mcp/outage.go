package mcp

import (
	"context"
	"errors"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// probeTimeout is how long a call waits for a server that is known to be down.
const probeTimeout = 3 * time.Second

// lastKnown returns the tools to offer while a server is down: those last listed or, in a manager that has not
// reached the server yet, those in the Tool's status.
func lastKnown(tool *v1alpha1.Tool, listed []v1alpha1.ToolDefinition, cause error) []v1alpha1.ToolDefinition {
	if failure, ok := errors.AsType[*runner.Error](cause); ok && failure.Permanent {
		return nil
	}
	if listed == nil && tool.Status.ObservedGeneration == tool.Generation {
		listed = tool.Status.Tools
	}
	known, _ := offered(listed, tool.Spec.MCP.Include)
	return known
}

func (r *Runner) watcherOf(tool types.NamespacedName) *watcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watchers[tool]
}

// probe fails quickly if a server that was found to be down still is. The watcher alone may be 15 s behind.
func (r *Runner) probe(ctx context.Context, tool types.NamespacedName, target *endpoint.Endpoint) error {
	w := r.watcherOf(tool)
	if w == nil || !w.down.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout,
		target.Errorf("%s is down, and did not answer in %s", target, probeTimeout))
	defer cancel()
	s, err := connect(ctx, r.client, target, sdk.ClientOptions{})
	if err != nil {
		return asNotReady(err)
	}
	s.close()
	signal(w.stale)
	return nil
}

// recheckAfter has the watcher look at a server that a call did not reach, so that further tasks wait without trying.
func (r *Runner) recheckAfter(tool types.NamespacedName, err error) {
	failure, ok := errors.AsType[*runner.Error](err)
	if !ok || failure.Reason != v1alpha1.ReasonToolNotReady {
		return
	}
	if w := r.watcherOf(tool); w != nil && !w.down.Load() {
		signal(w.stale)
	}
}

// asNotReady marks a passing failure from before the call was sent.
func asNotReady(err error) error {
	failure, ok := errors.AsType[*runner.Error](err)
	if !ok || failure.Permanent || failure.Reason != v1alpha1.ReasonToolError {
		return err
	}
	marked := *failure
	marked.Reason = v1alpha1.ReasonToolNotReady
	return &marked
}
