// Package hook holds the Go functions, other than tools, that manifests can name: callbacks and output processors.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/wire"
)

// Callback is told of an event at least once. After an error or a panic it is called again, later.
type Callback func(ctx context.Context, event wire.Event) error

// Processor returns the text to use in place of the model's. An error or a panic blocks the text and fails the run.
// The text of the error is shown in its place.
type Processor func(ctx context.Context, output Output) (string, error)

// Output is one whole block of a model's text, before anyone has seen it.
type Output struct {
	Text string

	Namespace, Agent, Run, Thread, Resource string
	// Context is the run's context.
	Context json.RawMessage
}

// Registry holds callbacks and processors by name. Its zero value is empty. Fill it before the manager starts.
type Registry struct {
	callbacks  map[string]Callback
	processors map[string]Processor
}

// AddCallback registers a callback. It panics if the name is taken.
func (r *Registry) AddCallback(name string, callback Callback) { add(&r.callbacks, name, callback) }

// AddProcessor registers an output processor. It panics if the name is taken.
func (r *Registry) AddProcessor(name string, processor Processor) {
	add(&r.processors, name, processor)
}

func add[F any](functions *map[string]F, name string, function F) {
	if _, taken := (*functions)[name]; taken {
		panic(fmt.Sprintf("hook: %q is registered twice", name))
	}
	if *functions == nil {
		*functions = map[string]F{}
	}
	(*functions)[name] = function
}

// HasCallback reports whether a callback is registered.
func (r *Registry) HasCallback(name string) bool { return r.callbacks[name] != nil }

// HasProcessor reports whether an output processor is registered.
func (r *Registry) HasProcessor(name string) bool { return r.processors[name] != nil }

// Call runs a callback.
func (r *Registry) Call(ctx context.Context, name string, event wire.Event) error {
	if !r.HasCallback(name) {
		return fmt.Errorf("this manager has no callback function named %q", name)
	}
	_, err := contain(ctx, name, func() (string, error) { return "", r.callbacks[name](ctx, event) })
	return err
}

// Process runs an output processor.
func (r *Registry) Process(ctx context.Context, name string, output Output) (string, error) {
	if !r.HasProcessor(name) {
		return "", fmt.Errorf("this manager has no output processor named %q", name)
	}
	return contain(ctx, name, func() (string, error) { return r.processors[name](ctx, output) })
}

// contain turns a hook's panic into an error, and returns when ctx ends even if the hook does not.
func contain(ctx context.Context, name string, hook func() (string, error)) (string, error) {
	var text string
	ended := make(chan error, 1)
	go func() {
		// The panic's value may hold the very text that a processor is there to keep back.
		err := errors.New("it panicked; the manager's log has the details")
		defer func() {
			if value := recover(); value != nil {
				cause := fmt.Errorf("panic: %v", value)
				log.FromContext(ctx).Error(cause, "A hook panicked", "hook", name, "stack", string(debug.Stack()))
			}
			ended <- err
		}()
		text, err = hook()
	}()
	select {
	case err := <-ended:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
