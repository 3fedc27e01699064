package gateway

import (
	"cmp"
	"maps"
	"slices"

	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/watch"
)

// The values of the parameter changes.
const (
	runChanges      = "runs"
	taskChanges     = "tasks"
	questionChanges = "questions"
)

// watchRequest is the query of /watch.
type watchRequest struct {
	kinds, changes []string
	snapshot       bool
	// focus and cursor may be nil.
	focus  *service.Focus
	cursor *int64
}

func (x *exchange) watchRequest(options *Options) (*watchRequest, error) {
	kinds, kindsErr := x.choices("kinds", slices.Sorted(maps.Keys(watch.Kinds)))
	changes, changesErr := x.choices("changes", []string{runChanges, taskChanges, questionChanges})
	snapshot, snapshotErr := x.flag("snapshot", true)
	focus, focusErr := x.focus(options)
	cursor, named, cursorErr := x.cursor()
	if err := cmp.Or(kindsErr, changesErr, snapshotErr, focusErr, cursorErr); err != nil {
		return nil, err
	}
	if len(kinds)+len(changes) == 0 && focus == nil {
		return nil, badRequest("kinds", "is required, unless there is changes, threadId, runId or taskId")
	}
	request := &watchRequest{kinds: kinds, changes: changes, snapshot: snapshot, focus: focus}
	if named {
		request.cursor = &cursor
	}
	return request, nil
}

// focus returns the thread, run or task that the query names, or nil.
func (x *exchange) focus(options *Options) (*service.Focus, error) {
	query := x.URL.Query()
	focus := &service.Focus{
		Namespace: cmp.Or(query.Get("in"), x.namespace),
		Thread:    query.Get("threadId"), Run: query.Get("runId"), Task: query.Get("taskId"),
	}
	names := slices.DeleteFunc([]string{focus.Thread, focus.Run, focus.Task}, func(name string) bool { return name == "" })
	switch {
	case len(names) == 0:
		return nil, nil
	case len(names) > 1:
		return nil, badRequest("query", "may have only one of threadId, runId and taskId")
	case focus.Namespace == "":
		return nil, badRequest("in", "must name the namespace of the thread, run or task, since the path does not")
	case x.namespace != "" && focus.Namespace != x.namespace:
		return nil, badRequest("in", "must be the namespace of the path")
	}
	return focus, options.checkServed("in", focus.Namespace)
}

func (r *watchRequest) wants(change string) bool { return slices.Contains(r.changes, change) }
func (r *watchRequest) wantsSnapshot() bool      { return r.snapshot && len(r.kinds) > 0 }

// resources returns those that the caller must be allowed to watch, whatever the focus.
func (r *watchRequest) resources() (resources []service.Resource) {
	for _, kind := range r.kinds {
		resources = append(resources, service.Resource(kind))
	}
	if r.wants(runChanges) {
		resources = append(resources, service.Runs)
	}
	if r.wants(taskChanges) || r.wants(questionChanges) {
		resources = append(resources, service.Tasks)
	}
	return resources
}

// filter narrows runs and tasks to the conversation of a focus, and to those that take its name after it.
func (r *watchRequest) filter(x *exchange, focus *service.Activity) watch.Filter {
	runInFocus, taskInFocus := func(*store.Run) bool { return true }, func(*store.Call) bool { return true }
	if focus != nil {
		named, conversation := focus.Focus, focus.Conversation
		runInFocus = func(run *store.Run) bool {
			return run.Conversation == conversation || run.Namespace == named.Namespace && run.RunID == named.Run
		}
		taskInFocus = func(call *store.Call) bool {
			return call.Conversation == conversation || call.Namespace == named.Namespace && call.Name == named.Task
		}
	}
	filter := watch.Filter{Namespace: x.namespace, Among: x.among, Kinds: r.kinds}
	if r.wants(runChanges) {
		filter.Runs = runInFocus
	}
	if tasks, questions := r.wants(taskChanges), r.wants(questionChanges); tasks || questions {
		filter.Tasks = func(call *store.Call) bool {
			// An erased task no longer shows whether it had a question.
			mayHaveAsked := call.Suspension != nil || call.Erased
			return questions && mayHaveAsked || tasks && taskInFocus(call)
		}
	}
	return filter
}
