// Package a2aserver serves an agent over A2A's JSON-RPC binding. A run is a task, and a thread is a context.
//
// It takes the SDK's transport and types, but not its executor and task store: every answer is read from the run's
// log, so that a task is the same on every replica and after a restart.
package a2aserver

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

// quiet takes the SDK's log, which is of writes to clients that have left.
var quiet = slog.New(slog.DiscardHandler)

// handler serves one request for one agent.
type handler struct {
	unsupported
	client *reply.Client
	agent  string
}

// New returns the handler for one request.
func New(client *reply.Client, agent string) http.Handler {
	// The interceptor checks the client's version of the protocol.
	checked := &a2asrv.InterceptedHandler{Handler: &handler{client: client, agent: agent}, Logger: quiet}
	transport := a2asrv.NewJSONRPCHandler(checked, a2asrv.WithTransportKeepAlive(client.Heartbeat))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		transport.ServeHTTP(w, r.WithContext(a2alog.AttachLogger(r.Context(), quiet)))
	})
}

func (h *handler) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	t, err := h.accept(ctx, request)
	if err != nil {
		return nil, err
	}
	wait := request.Config == nil || !request.Config.ReturnImmediately
	return t.read(ctx, wait)
}

func (h *handler) SendStreamingMessage(
	ctx context.Context, request *a2a.SendMessageRequest,
) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		t, err := h.accept(ctx, request)
		if err != nil {
			yield(nil, err)
			return
		}
		t.stream(ctx, request.Message.TaskID == "", yield)
	}
}

func (h *handler) SubscribeToTask(
	ctx context.Context, request *a2a.SubscribeToTaskRequest,
) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		t, err := h.find(ctx, request.Tenant, request.ID)
		if err == nil && t.run.Phase.Final() {
			err = a2a.NewError(a2a.ErrUnsupportedOperation, "the task has finished: read it with GetTask")
		}
		if err != nil {
			yield(nil, err)
			return
		}
		t.stream(ctx, false, yield)
	}
}

func (h *handler) GetTask(ctx context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	t, err := h.find(ctx, request.Tenant, request.ID)
	if err != nil {
		return nil, err
	}
	return t.read(ctx, false)
}

func (h *handler) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	t, err := h.find(ctx, request.Tenant, request.ID)
	if err != nil {
		return nil, err
	}
	// A run that has finished may have handed its tasks to a later one, which must keep them.
	if t.run.Open() {
		if t.run, _, err = h.client.CancelRun(ctx, h.client.Caller, h.ref(request.ID)); err != nil {
			return nil, explain(ctx, err)
		}
	}
	if states[t.run.Phase] != a2a.TaskStateCanceled {
		return nil, a2a.NewError(a2a.ErrTaskNotCancelable, "the task has finished")
	}
	return t.read(ctx, false)
}

func (h *handler) ref(id a2a.TaskID) service.RunRef { return h.client.Ref(h.agent, string(id)) }

// find returns a task that the caller may read.
func (h *handler) find(ctx context.Context, tenant string, id a2a.TaskID) (*task, error) {
	if err := checkTenant(tenant); err != nil {
		return nil, err
	}
	if id == "" {
		return nil, invalid("id", "is required")
	}
	if err := reply.CheckID(string(id)); err != nil {
		return nil, invalid("id", "%v", err)
	}
	run, err := h.client.Run(ctx, h.client.Caller, h.ref(id))
	if refusal, ok := errors.AsType[*service.Error](err); ok && refusal.Kind == service.Conflict {
		// It is another agent's.
		return nil, a2a.NewError(a2a.ErrTaskNotFound, refusal.Message)
	} else if err != nil {
		return nil, explain(ctx, err)
	}
	return h.taskOf(id, run), nil
}

func (h *handler) taskOf(id a2a.TaskID, run *store.Run) *task {
	t := &task{client: h.client, run: run, info: a2a.TaskInfo{TaskID: id, ContextID: run.Thread.Name}}
	if t.info.ContextID == "" {
		// The run was started in another way, with no thread. Every task must have a context.
		t.info.ContextID = string(id)
	}
	return t
}
