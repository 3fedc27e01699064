// Package function runs typed Go functions as tools, in the manager's own process.
//
// [Register] a function under a name, and a Tool with that name in
// spec.function.name runs it. Inside the function, [Call] says what is being
// served, [Output] reports progress, [Suspend] asks a question that [Resumed]
// later answers, and [Permanent] rules out a retry.
package function

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"runtime/debug"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
)

// Registry holds functions by name and runs them. Its zero value is empty and ready to use.
type Registry struct {
	mu        sync.RWMutex
	functions map[string]registered
}

var _ runner.Keeper = (*Registry)(nil)

type registered struct {
	definition v1alpha1.ToolDefinition
	call       func(context.Context, json.RawMessage) (json.RawMessage, error)
}

// Register adds a function. Call it before the manager starts.
//
// The model is given the description, and a JSON Schema made from In, which is
// a struct or a map. A field is required unless its json tag has omitempty or
// omitzero, and a jsonschema tag describes it.
//
// Calls run concurrently, and should return when ctx ends. The text of an error
// reaches the model. A panic fails that attempt only, unless it is in a
// goroutine that the function started.
//
// Register panics if the name is empty or taken, or if In has no such schema.
func Register[In, Out any](r *Registry, name, description string, fn func(ctx context.Context, args In) (Out, error)) {
	input, err := inputSchema(reflect.TypeFor[In]())
	if err != nil {
		panic(fmt.Sprintf("function.Register %q: %v", name, err))
	}
	r.add(registered{
		definition: v1alpha1.ToolDefinition{
			Name:         name,
			Description:  description,
			InputSchema:  input,
			OutputSchema: outputSchema(reflect.TypeFor[Out]()),
		},
		call: func(ctx context.Context, data json.RawMessage) (json.RawMessage, error) {
			var args In
			if err := json.Unmarshal(data, &args); err != nil {
				return nil, permanent(v1alpha1.ReasonInvalidArguments, "the arguments do not fit the function: "+err.Error())
			}
			result, err := fn(ctx, args)
			if err != nil {
				return nil, err
			}
			return encode("result", result)
		},
	})
}

func (r *Registry) add(function registered) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := function.definition.Name
	if _, taken := r.functions[name]; taken || name == "" {
		panic(fmt.Sprintf("function.Register %q: the name is empty or already registered", name))
	}
	if r.functions == nil {
		r.functions = map[string]registered{}
	}
	r.functions[name] = function
}

func (r *Registry) find(tool *v1alpha1.Tool) (registered, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	function, ok := r.functions[tool.Spec.Function.Name]
	if !ok {
		return registered{}, permanent(v1alpha1.ReasonFunctionNotRegistered,
			fmt.Sprintf("the Go function %q is not registered in this build of the manager", tool.Spec.Function.Name))
	}
	return function, nil
}

// Sync returns the definition of the Tool's function.
func (r *Registry) Sync(
	_ context.Context, tool *v1alpha1.Tool, _ http.Header, _ func(),
) ([]v1alpha1.ToolDefinition, error) {
	function, err := r.find(tool)
	if err != nil {
		return nil, err
	}
	return []v1alpha1.ToolDefinition{*function.definition.DeepCopy()}, nil
}

// Forget does nothing, since a function belongs to no one Tool.
func (r *Registry) Forget(context.Context, types.NamespacedName) error { return nil }

// Run calls the Tool's function.
func (r *Registry) Run(ctx context.Context, attempt *runner.Attempt) (outcome runner.Outcome, err error) {
	function, err := r.find(attempt.Tool)
	if err != nil {
		return runner.Outcome{}, err
	}
	defer func() {
		if value := recover(); value != nil {
			name := function.definition.Name
			log.FromContext(ctx).Error(fmt.Errorf("panic: %v", value), "A Go function panicked",
				"function", name, "task", attempt.Task, "stack", string(debug.Stack()))
			// Nobody wrote the panic's value with the model in mind, so it stays in the log too.
			err = &runner.Error{
				Reason:  v1alpha1.ReasonToolError,
				Message: fmt.Sprintf("the Go function %q panicked; the manager's log has the details", name),
			}
		}
	}()

	value, err := function.call(context.WithValue(ctx, attemptKey{}, attempt), attempt.Args)
	if suspended, ok := errors.AsType[*suspension](err); ok {
		return runner.Outcome{Value: suspended.payload, Suspended: true}, nil
	}
	if err != nil {
		return runner.Outcome{}, describe(err)
	}
	return runner.Outcome{Value: value}, nil
}

// describe keeps the kind of a wrapped *runner.Error together with the whole text around it.
func describe(err error) error {
	kind, ok := errors.AsType[*runner.Error](err)
	if !ok {
		return err
	}
	whole := *kind
	whole.Message = err.Error()
	return &whole
}
