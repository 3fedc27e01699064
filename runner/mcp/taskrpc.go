package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tmaxmax/go-sse"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// errSessionLost says that the server no longer knows the session that a task was started in.
var errSessionLost = errors.New("the server has lost the task's session")

// task speaks to a server about one task. It sends single requests, since the SDK cannot take up a session that
// another process opened.
type task struct {
	taskAddress
	client  *http.Client
	target  *endpoint.Endpoint
	attempt *runner.Attempt
}

// message is any message of JSON-RPC.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

type taskParams struct {
	ID        string               `json:"taskId"`
	Responses sdk.InputResponseMap `json:"inputResponses,omitempty"`
	Meta      sdk.Meta             `json:"_meta,omitempty"`
}

func (r *Runner) taskOf(attempt *runner.Attempt) (_ *task, err error) {
	t, spec := &task{client: r.client, attempt: attempt}, attempt.Tool.Spec.MCP
	if t.target, err = endpoint.New(spec.URL, spec.Headers, attempt.Header, attempt.CABundle); err != nil {
		return nil, err
	}
	return t, json.Unmarshal(attempt.Job, &t.taskAddress)
}

func (t *task) isExtension() bool { return t.Protocol >= statelessProtocol }

func (t *task) newRequest(method string, responses sdk.InputResponseMap) message {
	params := taskParams{ID: t.ID, Responses: responses}
	if t.isExtension() {
		params.Meta = sdk.Meta{
			sdk.MetaKeyProtocolVersion: t.Protocol, sdk.MetaKeyClientInfo: implementation,
			sdk.MetaKeyClientCapabilities: capabilities(),
		}
	}
	// Several processes use the session, so a counter would repeat an id.
	return message{ID: jsonvalue.Encode(rand.Text()), Method: method, Params: jsonvalue.Encode(params)}
}

// send posts a message, or with none ends the session.
func (t *task) send(ctx context.Context, out *message) (*http.Response, error) {
	method, body := http.MethodDelete, []byte(nil)
	if out != nil {
		out.Version = "2.0"
		method, body = http.MethodPost, jsonvalue.Encode(out)
	}
	request, err := t.target.NewRequest(ctx, method, body)
	if err != nil {
		return nil, err
	}
	header := request.Header
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Mcp-Protocol-Version", t.Protocol)
	if t.Session != "" {
		header.Set("Mcp-Session-Id", t.Session)
	}
	if t.isExtension() && out != nil {
		header.Set("Mcp-Method", out.Method)
		header.Set("Mcp-Name", t.ID)
	}
	response, err := endpoint.Send(t.client, request)
	if err != nil {
		return nil, t.target.Unanswered(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, t.refused(response)
	}
	return response, nil
}

func (t *task) refused(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	if t.Session != "" && isSessionLost(response.StatusCode, body) {
		return errSessionLost
	}
	// From 2026-07-28 on, some errors of the protocol come with a 4xx.
	var reply message
	isOfProtocol := response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusNotFound
	if isOfProtocol && json.Unmarshal(body, &reply) == nil && reply.Error != nil {
		return reply.Error
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return t.target.Refused(response)
}

// notify sends what has no reply but a status.
func (t *task) notify(ctx context.Context, out *message) error {
	response, err := t.send(ctx, out)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// exchange returns the response to a request or, if the server asks a question first, that.
// An error of the protocol is a *jsonrpc.Error.
func (t *task) exchange(ctx context.Context, request message) (*message, error) {
	response, err := t.send(ctx, &request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	for data, err := range messagesOf(ctx, response) {
		in := &message{}
		switch {
		case len(data) > maxMessageBytes:
			return nil, &runner.JobError{Failure: runner.TooLarge()}
		case err != nil:
			return nil, t.target.Errorf("the reply of %s broke off: %v", t.target, err)
		case json.Unmarshal(data, in) != nil, in.ID == nil:
		case in.Method == "" && in.Error != nil:
			return nil, in.Error
		case in.Method == "", in.Method == methodElicit && request.Method == methodResult:
			return in, nil
		case in.Method == "ping":
			_ = t.notify(ctx, &message{ID: in.ID, Result: json.RawMessage("{}")})
		default:
			refusal := &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Offstage does not offer " + in.Method}
			_ = t.notify(ctx, &message{ID: in.ID, Error: refusal})
		}
	}
	return nil, t.target.Errorf("no valid MCP answer from %s to %s", t.target, request.Method)
}

// messagesOf yields the body of a response, or each event of a stream. One that is too large comes just over the limit.
func messagesOf(ctx context.Context, response *http.Response) func(yield func([]byte, error) bool) {
	return func(yield func([]byte, error) bool) {
		body := memory.ClaimOf(ctx).Meter(ctx, response.Body, isEventStream(response))
		if !isEventStream(response) {
			yield(io.ReadAll(io.LimitReader(body, maxMessageBytes+1)))
			return
		}
		for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: 2 * maxMessageBytes}) {
			if !yield([]byte(event.Data), err) {
				return
			}
		}
	}
}

// explain words an error of the protocol, without secrets. Other errors are fit to be shown already.
func (t *task) explain(err error) error {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refusalOf(t.target, refusal)
	}
	return err
}
