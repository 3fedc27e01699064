// Package expression compiles and evaluates the CEL expressions in manifests.
//
// A feature declares one Scope for each set of variables, and a Field for each place that takes an expression. It
// calls Check when the object is reconciled, and Bool, String or JSON when it needs the value. Every error starts with
// the field's path.
package expression

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/utils/lru"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	// costLimit stops an evaluation. It is the limit that Kubernetes puts on one expression.
	costLimit = 1_000_000
	// keptPrograms bounds the compiled expressions that a Scope keeps.
	keptPrograms = 1024
)

// The types of variables and results.
var (
	Bool   = cel.BoolType
	Int    = cel.IntType
	String = cel.StringType
	// Any is a JSON value. See FromJSON.
	Any = cel.DynType
	// Headers are those of an HTTP message. See FromHeader.
	Headers = cel.MapType(cel.StringType, cel.StringType)
)

// Variables are the names that expressions may use, with their types.
type Variables map[string]*cel.Type

// Values are the values of Variables in one evaluation.
type Values map[string]any

// Scope compiles expressions over one set of variables. It is safe for concurrent use.
type Scope struct {
	environment func() (*cel.Env, error)
	programs    *lru.Cache
}

// NewScope returns a Scope, which costs nothing until it is used.
func NewScope(variables Variables) *Scope {
	return &Scope{programs: lru.New(keptPrograms), environment: sync.OnceValues(func() (*cel.Env, error) {
		options := []cel.EnvOption{
			cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Encoders(),
		}
		for name, kind := range variables {
			options = append(options, cel.Variable(name, kind))
		}
		return cel.NewEnv(options...)
	})}
}

// Field is a place in a manifest that takes an expression.
type Field struct {
	// Path names it in errors, such as http.job.done.
	Path   string
	Scope  *Scope
	Result *cel.Type
}

// Check returns what is wrong with an expression, and where. An empty one is a field that is not set.
func (f Field) Check(source v1alpha1.Expression) error {
	if source == "" {
		return nil
	}
	_, err := f.compile(source)
	return err
}

// Bool evaluates a condition.
func (f Field) Bool(source v1alpha1.Expression, values Values) (bool, error) {
	return evaluateAs[bool](f, source, values)
}

// String evaluates an expression that gives text.
func (f Field) String(source v1alpha1.Expression, values Values) (string, error) {
	return evaluateAs[string](f, source, values)
}

// JSON evaluates an expression that gives any value.
func (f Field) JSON(source v1alpha1.Expression, values Values) (json.RawMessage, error) {
	result, err := f.evaluate(source, values)
	if err != nil {
		return nil, err
	}
	room := maxValueBytes
	value, err := toJSON(result, &room)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return jsonvalue.Encode(value), nil
}

func evaluateAs[T any](f Field, source v1alpha1.Expression, values Values) (value T, err error) {
	result, err := f.evaluate(source, values)
	if err != nil {
		return value, err
	}
	value, ok := result.Value().(T)
	if !ok {
		return value, f.wrongType(result.Type().TypeName())
	}
	return value, nil
}

func (f Field) evaluate(source v1alpha1.Expression, values Values) (ref.Val, error) {
	program, err := f.compile(source)
	if err != nil {
		return nil, err
	}
	result, _, err := program.Eval(map[string]any(values))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return result, nil
}

func (f Field) compile(source v1alpha1.Expression) (cel.Program, error) {
	key := [2]string{f.Path, string(source)}
	if program, known := f.Scope.programs.Get(key); known {
		return program.(cel.Program), nil
	}
	environment, err := f.Scope.environment()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	checked, issues := environment.Compile(string(source))
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message := strings.TrimSuffix(first.Message, " (in container '')")
		line, column := max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1
		return nil, fmt.Errorf("%s: at %d:%d: %s", f.Path, line, column, message)
	}
	if given := checked.OutputType(); !given.IsExactType(Any) && !f.Result.IsAssignableType(given) {
		return nil, f.wrongType(given.String())
	}
	program, err := environment.Program(checked, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	f.Scope.programs.Add(key, program)
	return program, nil
}

func (f Field) wrongType(given string) error {
	return fmt.Errorf("%s: at 1:1: the expression gives %s, and must give %s", f.Path, given, f.Result)
}
