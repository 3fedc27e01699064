package catalog

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
)

// Problem says why an object cannot be used.
type Problem struct {
	// Reason is one CamelCase word for a status.
	Reason string
	// Message reaches statuses and models, so it holds no secret.
	Message string
	// Permanent says that a manifest has to change. Any other problem is worth waiting out.
	Permanent bool
}

func (p *Problem) Error() string { return p.Message }

func missing(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func invalid(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Permanent: true}
}

// fromRunner returns the Problem of a Tool that its runner could not sync.
func fromRunner(err error) *Problem {
	failure, ok := errors.AsType[*runner.Error](err)
	if !ok {
		return missing(v1alpha1.ReasonToolNotReady, "%v", err)
	}
	reason := cmp.Or(failure.Reason, v1alpha1.ReasonToolNotReady)
	return &Problem{Reason: reason, Message: failure.Message, Permanent: failure.Permanent}
}

// within says which object a Problem was found in. It returns any other error as it is.
func within(kind, name string, err error) error {
	problem, ok := errors.AsType[*Problem](err)
	if !ok {
		return err
	}
	located := *problem
	located.Message = fmt.Sprintf("%s %q: %s", kind, name, problem.Message)
	return &located
}
