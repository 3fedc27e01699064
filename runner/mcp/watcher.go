package mcp

import (
	"context"
	"errors"
	"math"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// relistInterval is for servers that announce no changes, and for announcements that got lost.
const relistInterval = time.Minute

var reconnectBackoff = wait.Backoff{
	Duration: 250 * time.Millisecond,
	Factor:   2,
	Jitter:   0.2,
	Steps:    math.MaxInt,
	Cap:      15 * time.Second,
}

// watcher follows the tools of one server.
type watcher struct {
	client *http.Client
	target *endpoint.Endpoint
	stop   context.CancelFunc
	// stale is signalled to have the tools listed again, and down says that the latest try failed.
	stale chan struct{}
	down  atomic.Bool

	mu      sync.Mutex
	tools   []v1alpha1.ToolDefinition
	err     error
	changed func()
}

func newWatcher(client *http.Client, target *endpoint.Endpoint, stop context.CancelFunc, changed func()) *watcher {
	return &watcher{
		client: client, target: target, stop: stop, changed: changed, stale: make(chan struct{}, 1),
		err: &runner.Error{Reason: v1alpha1.ReasonToolNotReady, Message: "connecting to " + target.String()},
	}
}

// latest returns what is known now, and arranges for changed to be called when that changes.
func (w *watcher) latest(changed func()) ([]v1alpha1.ToolDefinition, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed = changed
	return w.tools, w.err
}

func (w *watcher) publish(tools []v1alpha1.ToolDefinition, err error) {
	w.down.Store(err != nil)
	w.mu.Lock()
	if err != nil {
		tools = w.tools
	}
	same := reflect.DeepEqual(w.tools, tools) && reflect.DeepEqual(w.err, err)
	w.tools, w.err = tools, err
	changed := w.changed
	w.mu.Unlock()
	if !same {
		changed()
	}
}

func (w *watcher) run(ctx context.Context) {
	backoff := reconnectBackoff
	for {
		began := time.Now()
		listed, err := w.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		// Servers expire sessions and restart. The Tool stays ready unless a new session fails too.
		if !listed {
			w.publish(nil, notReady(err))
		} else if time.Since(began) > reconnectBackoff.Cap {
			backoff = reconnectBackoff
		}
		select {
		case <-ctx.Done():
			return
		case <-w.stale:
		case <-time.After(backoff.Step()):
		}
	}
}

func notReady(err error) *runner.Error {
	failure, ok := errors.AsType[*runner.Error](err)
	return &runner.Error{Reason: v1alpha1.ReasonToolNotReady, Message: err.Error(), Permanent: ok && failure.Permanent}
}

// follow publishes the server's tools for as long as one session lasts, and says whether it ever did.
func (w *watcher) follow(ctx context.Context) (listed bool, err error) {
	s, err := connect(ctx, w.client, w.target, sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { signal(w.stale) },
	})
	if err != nil {
		return false, err
	}
	defer s.close()
	ended := make(chan error, 1)
	go func() { ended <- s.Wait() }()

	for {
		tools, err := s.listTools(ctx)
		if err != nil {
			return listed, err
		}
		listed = true
		w.publish(tools, nil)
		select {
		case <-w.stale:
		case <-time.After(relistInterval):
		case <-s.unsubscribed:
			return true, nil
		case err := <-ended:
			return true, err
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
}
