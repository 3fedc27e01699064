package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

// Statuses of runs and tasks.
const (
	statusPending   = "pending"
	statusRunning   = "running"
	statusSuspended = "suspended"
	statusCompleted = "completed"
	statusCancelled = "cancelled"
)

var openStatuses = []string{statusPending, statusRunning, statusSuspended}

func isOpen(status string) bool { return slices.Contains(openStatuses, status) }

// exitFor returns the exit code for a run or task in that status, or nil if it has completed.
func exitFor(status string) error {
	switch {
	case status == statusCompleted:
		return nil
	case status == statusCancelled:
		return exitCancelled
	case isOpen(status):
		return exitUnfinished
	}
	return exitFailed
}

// kind lists the names that kubectl knows a resource by.
type kind []string

var (
	agentKind = kind{"agent"}
	runKind   = kind{"run", "agentrun"}
	taskKind  = kind{"task", "backgroundtask", "bgt"}
)

// cut drops the kind from an argument such as task/NAME, or what kubectl get -o name prints.
func (k kind) cut(argument string) (name string, found bool) {
	prefix, name, slash := strings.Cut(argument, "/")
	prefix = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(prefix), "."+v1alpha1.GroupVersion.Group), "s")
	if slash && slices.Contains(k, prefix) {
		return name, true
	}
	return argument, false
}

func (k kind) name(argument string) string {
	name, _ := k.cut(argument)
	return name
}

// target is a run or a task.
type target struct {
	run  *wire.Run
	task *wire.Task
}

// findTarget looks a bare name up as both.
func (a *app) findTarget(ctx context.Context, argument string) (found target, err error) {
	if name, ok := runKind.cut(argument); ok {
		run, err := a.client.GetRun(ctx, name)
		return target{run: &run}, err
	}
	if name, ok := taskKind.cut(argument); ok {
		task, err := a.client.GetTask(ctx, name)
		return target{task: &task}, err
	}
	run, runErr := a.client.GetRun(ctx, argument)
	task, taskErr := a.client.GetTask(ctx, argument)
	absent := func(err error) bool { return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrForbidden) }
	switch {
	case runErr == nil && taskErr == nil:
		return found, fmt.Errorf("both a run and a task have that name: write run/%s or task/%[1]s", argument)
	case runErr == nil && absent(taskErr):
		return target{run: &run}, nil
	case taskErr == nil && absent(runErr):
		return target{task: &task}, nil
	case runErr != nil && !errors.Is(runErr, client.ErrNotFound):
		return found, runErr
	case !errors.Is(taskErr, client.ErrNotFound):
		return found, taskErr
	}
	return found, fmt.Errorf("namespace %q has no run or task %q", a.gateway.Namespace, argument)
}

// lastRun returns a run's record or, if others took over from it, that of the last of them.
// A run that failed or was cancelled counts as its own last run, because its stream ends with it.
func (a *app) lastRun(ctx context.Context, id string) (wire.Run, error) {
	for isSuccessor := false; ; isSuccessor = true {
		run, err := a.client.GetRun(ctx, id)
		if err != nil || run.ContinuedBy == "" || !isSuccessor && run.Status != statusCompleted {
			return run, err
		}
		id = run.ContinuedBy
	}
}
