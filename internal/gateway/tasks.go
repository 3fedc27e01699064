package gateway

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

var taskStatuses = []string{"pending", "running", "suspended", "completed", "failed", "cancelled", "timed_out"}

func (g *Gateway) listTasks(x *exchange) error {
	if _, err := service.AuthorizeList(x.Context(), x.caller, service.Tasks, x.namespace); err != nil {
		return err
	}
	filter, err := x.taskFilter()
	if err != nil {
		return err
	}
	page, err := x.orderedPage()
	if err != nil {
		return err
	}
	calls, err := g.Store.ListTasks(filter, page)
	if err != nil {
		return err
	}
	list := x.newListReply("tasks")
	if err := calls.Each(x.Context(), func(call *store.Call) (err error) {
		task := render.TaskWithHistory(x.caller.EndUser().ShowCall(call))
		if call.Open() && call.Attempt > 0 {
			if task.LatestOutput, err = g.Store.LatestOutput(call); err != nil {
				return err
			}
		}
		return list.add(task)
	}); err != nil {
		return err
	}
	return list.end(wire.TaskList{Total: calls.Total})
}

func (x *exchange) taskFilter() (filter store.TaskFilter, err error) {
	query := x.URL.Query()
	filter = store.TaskFilter{
		TaskScope:  service.StoredScope(x.caller, x.taskScope()),
		ToolName:   query.Get("toolName"),
		ToolCallID: query.Get("toolCallId"),
	}
	if filter.Statuses, err = x.statuses(taskStatuses); err != nil {
		return filter, err
	}
	for name, target := range map[string]*store.TaskTime{"dateFilterBy": &filter.DateBy, "orderBy": &filter.SortBy} {
		*target = store.TaskTimes[query.Get(name)]
		if *target == "" && query.Get(name) != "" {
			return filter, badRequest(name, "must be one of %s", strings.Join(slices.Sorted(maps.Keys(store.TaskTimes)), ", "))
		}
	}
	filter.From, filter.To, err = x.dates()
	return filter, err
}

func (x *exchange) taskRef() service.TaskRef {
	return service.TaskRef{Namespace: x.namespace, Name: x.PathValue("task")}
}

func (g *Gateway) task(x *exchange) (*store.Call, error) {
	return g.Service.Task(x.Context(), x.caller, x.taskRef())
}

func (g *Gateway) replyTask(x *exchange, call *store.Call) (err error) {
	task := render.WholeTaskWithHistory(call)
	if task.LatestOutput, err = g.Store.LatestOutput(call); err != nil {
		return err
	}
	return x.reply(http.StatusOK, task)
}

func (g *Gateway) getTask(x *exchange) error {
	call, err := g.task(x)
	if err != nil {
		return err
	}
	return g.replyTask(x, call)
}

// getResult serves a task's result alone, whatever its size.
func (g *Gateway) getResult(x *exchange) error {
	call, err := g.task(x)
	if err != nil {
		return err
	}
	if call.Phase != v1alpha1.PhaseCompleted {
		return conflict("task %q is %s, and has no result", call.Name, call.Status())
	}
	return x.reply(http.StatusOK, call.Result.Embed())
}

func (g *Gateway) cancelTask(x *exchange) error {
	call, err := g.Service.CancelTask(x.Context(), x.caller, x.taskRef(), x.URL.Query().Get("recordId"))
	if err != nil {
		return err
	}
	return g.replyTask(x, call)
}

func (g *Gateway) resumeTask(x *exchange) error {
	call, err := g.Service.AnswerTask(x.Context(), x.caller, x.taskRef(), deferredBody(x, answerReaders))
	if err != nil {
		return err
	}
	return g.replyTask(x, call)
}

func answerReaders(answer *service.Answer) readers {
	return readers{
		"resumeData":  func(f field) error { answer.Data = f.value(); return nil },
		"suspension":  countInto(&answer.Suspension, 0),
		"suspendedAt": into(&answer.SuspendedAt),
		"recordId":    into(&answer.RecordID),
		"reason":      into(&answer.Reason),
	}
}
