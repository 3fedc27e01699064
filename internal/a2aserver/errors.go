package a2aserver

import (
	"context"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
)

var (
	errorKinds = map[service.Kind]error{
		service.Internal:  a2a.ErrInternalError,
		service.Invalid:   a2a.ErrInvalidParams,
		service.NotFound:  a2a.ErrTaskNotFound,
		service.Gone:      a2a.ErrTaskNotFound,
		service.Conflict:  a2a.ErrUnsupportedOperation,
		service.Forbidden: a2a.ErrUnauthorized,
	}
	// fieldNames holds A2A's names for the fields that the service refuses.
	fieldNames = map[string]string{"memory.thread": "message.contextId", "resumeData": "message.parts"}
)

// explain turns an error of the service into A2A's.
func explain(ctx context.Context, err error) error {
	failure := *reply.Explain(ctx, err)
	if failure.Field == "toolCallId" {
		return invalid("message.metadata.task", "is required, since several of the task's own tasks wait for input")
	}
	if name := fieldNames[failure.Field]; name != "" {
		failure.Field = name
	}
	kind := errorKinds[failure.Kind]
	if kind == nil {
		kind = a2a.ErrServerError
	}
	return a2a.NewError(kind, failure.Error())
}

func invalid(field, format string, args ...any) error {
	return a2a.NewError(a2a.ErrInvalidParams, field+": "+fmt.Sprintf(format, args...))
}

func notSupported(field, advice string) error {
	return a2a.NewError(a2a.ErrUnsupportedOperation, field+": is not supported: "+advice)
}

func checkTenant(tenant string) error {
	if tenant != "" {
		return notSupported("tenant", "the namespace and the agent are in the URL")
	}
	return nil
}

func noPush() error {
	return a2a.NewError(a2a.ErrPushNotificationNotSupported,
		"push notifications are not supported: use SubscribeToTask, or the Agent's onRunFinished")
}

// unsupported has the methods for what the card does not offer.
type unsupported struct{}

func (unsupported) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, noPush()
}

func (unsupported) ListTaskPushConfigs(
	context.Context, *a2a.ListTaskPushConfigRequest,
) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, noPush()
}

func (unsupported) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, noPush()
}

func (unsupported) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return noPush()
}

func (unsupported) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, notSupported("GetExtendedAgentCard", "the agent has one card")
}
