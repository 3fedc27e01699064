package gateway

import (
	"errors"
	"maps"

	"github.com/offstage-dev/offstage/internal/service"
)

// resumeRequest takes a run's options too, since Mastra's clients send them again.
type resumeRequest struct {
	runRequest
	answer             service.Answer
	toolCallID, taskID string
}

func (r *resumeRequest) readers() readers {
	known := r.runRequest.readers()
	maps.Copy(known, answerReaders(&r.answer))
	known["toolCallId"], known["taskId"] = into(&r.toolCallID), into(&r.taskID)
	known["messages"] = instead("send new messages to the stream route")
	// These went into the run's instructions and its object, and still hold.
	known["system"], known["timeout"] = ignore, ignore
	return known
}

func (g *Gateway) resumeStream(x *exchange) error { return g.resume(x, &resumeRequest{}) }

func (g *Gateway) resumeStreamUntilIdle(x *exchange) error {
	return g.resume(x, &resumeRequest{runRequest: runRequest{untilIdle: true}})
}

// resume answers a run's suspended task, and streams all that follows from the answer.
func (g *Gateway) resume(x *exchange, request *resumeRequest) error {
	if err := x.decode(request.readers()); err != nil {
		return err
	}
	return g.serveResumed(x, request)
}

func (g *Gateway) serveResumed(x *exchange, request *resumeRequest) error {
	if _, reconnects, _ := x.cursor(); reconnects {
		// The same body again could answer the task's next question.
		return badRequest("Last-Event-ID", "this route gives an answer; to go on reading, use observe")
	}
	resumed, err := g.Service.Resume(x.Context(), x.caller, &service.ResumeRequest{
		Run: *request.forService(x), ToolCallID: request.toolCallID, Task: request.taskID, Answer: request.answer,
	})
	if err != nil {
		return withOptionName(err)
	}
	return x.serveEvents(0, func(to *eventStream) error {
		return g.Service.FollowResumed(x.Context(), x.caller, resumed, request.maxIdle, to)
	})
}

// optionNames holds Mastra's names for the fields of a run's spec, where they differ.
var optionNames = map[string]string{"context": "requestContext", "outputSchema": "structuredOutput"}

func withOptionName(err error) error {
	if refusal, ok := errors.AsType[*service.Error](err); ok && optionNames[refusal.Field] != "" {
		return badRequest(optionNames[refusal.Field], "%s", refusal.Message)
	}
	return err
}
