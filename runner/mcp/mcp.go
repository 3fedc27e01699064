// Package mcp runs the tools of Model Context Protocol servers over Streamable
// HTTP. docs/tools-mcp.md gives the contract.
//
// The calls of one thread share a session for each Tool, and so the state that
// the server keeps in it. No other thread's do. One more session for each Tool
// follows the server's list of tools.
package mcp

import (
	"context"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// MetaCall is the key, in the _meta of each tools/call, of the JSON of a [runner.Call].
const MetaCall = "offstage.dev/call"

// Runner runs the attempts of Tools that have spec.mcp.
type Runner struct {
	client   *http.Client
	pool     pool
	watching sync.WaitGroup

	mu       sync.Mutex
	watchers map[types.NamespacedName]*watcher
	closed   bool
}

var (
	_ runner.Keeper       = (*Runner)(nil)
	_ runner.Poller       = (*Runner)(nil)
	_ runner.ThreadKeeper = (*Runner)(nil)
)

// New returns a Runner that sends its requests through client, and follows redirects only
// within an origin. The client should have no timeout: each attempt's context decides.
func New(client *http.Client) *Runner {
	client = netguard.FollowWithinOrigin(client)
	return &Runner{
		client:   client,
		pool:     pool{client: client, clock: clock.RealClock{}, byKey: map[poolKey]*entry{}},
		watchers: map[types.NamespacedName]*watcher{},
	}
}

// Sync returns the server's tools as last listed, sorted by name. For a new URL
// or new headers it starts to list them, and fails until it has called changed.
func (r *Runner) Sync(
	ctx context.Context, tool *v1alpha1.Tool, header http.Header, changed func(),
) ([]v1alpha1.ToolDefinition, error) {
	spec := tool.Spec.MCP
	target, err := endpoint.New(spec.URL, spec.Headers, header, netguard.CABundle(ctx))
	key := types.NamespacedName{Namespace: tool.Namespace, Name: tool.Name}
	if err != nil {
		r.forget(key)
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, runner.ErrShutdown
	}
	w := r.watchers[key]
	if w != nil && !w.target.SamePeer(target) {
		w.stop()
		w = nil
	}
	if w == nil {
		watch, stop := context.WithCancel(context.WithoutCancel(ctx))
		w = newWatcher(r.client, target, stop, changed)
		r.watchers[key] = w
		r.watching.Go(func() { w.run(watch) })
	}
	listed, err := w.latest(changed)
	if err != nil {
		return lastKnown(tool, listed, err), err
	}
	return offered(listed, spec.Include)
}

// ForgetThread closes a thread's sessions. Attempts go on.
func (r *Runner) ForgetThread(threadID string) {
	r.pool.forget(func(key poolKey) bool { return key.thread == threadID })
}

// Forget stops following a Tool's server, and closes its sessions. Attempts go on.
func (r *Runner) Forget(_ context.Context, tool types.NamespacedName) error {
	r.forget(tool)
	r.pool.forget(func(key poolKey) bool { return key.tool == tool })
	return nil
}

func (r *Runner) forget(tool types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.watchers[tool]; w != nil {
		w.stop()
		delete(r.watchers, tool)
	}
}

// Close stops following every server, and waits until the idle sessions have
// ended. Attempts end with their own contexts.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	for _, w := range r.watchers {
		w.stop()
	}
	clear(r.watchers)
	r.mu.Unlock()
	r.pool.close()
	r.watching.Wait()
}
