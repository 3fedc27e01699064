package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

// MCP has tasks in two forms. In protocol 2025-11-25 the client asks for one, of a tool that lists its support, and
// the task may live in the session. From 2026-07-28 they are an extension, and the server decides. The SDK has neither.
const (
	tasksExtension = "io.modelcontextprotocol/tasks"

	tasksRequired = "required"
	tasksOptional = "optional"

	// taskLife is how long past the attempt's deadline a server is asked to keep a task, which may be suspended.
	taskLife = 24 * time.Hour
	// maxTaskIDBytes bounds an id, since it is stored.
	maxTaskIDBytes = 4 << 10
)

// errNeedsOwnSession keeps a task out of a thread's session, whose end would be the end of the task.
var errNeedsOwnSession = errors.New("the call needs a session of its own")

// taskAddress is what is stored of a task.
type taskAddress struct {
	ID       string `json:"id"`
	Protocol string `json:"protocol"`
	Session  string `json:"session,omitempty"`
	// Asking says that the call is suspended with the task's questions, and Answered holds the keys of the last ones.
	Asking   bool     `json:"asking,omitempty"`
	Answered []string `json:"answered,omitempty"`
}

// taskState is a task as its server describes it.
type taskState struct {
	ID             string  `json:"taskId"`
	Status         string  `json:"status"`
	Message        string  `json:"statusMessage"`
	PollInterval   float64 `json:"pollInterval"`
	PollIntervalMs float64 `json:"pollIntervalMs"`
	// The rest come only with the extension.
	InputRequests json.RawMessage `json:"inputRequests"`
	Result        json.RawMessage `json:"result"`
	Error         struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (s *taskState) pollAfter() time.Duration {
	return time.Duration(cmp.Or(s.PollIntervalMs, s.PollInterval) * float64(time.Millisecond))
}

func (s *session) isStateless() bool {
	return s.InitializeResult().ProtocolVersion >= statelessProtocol
}

// takesTaskRequests reports whether the server runs a call as a task when it is asked to.
func (s *session) takesTaskRequests() bool {
	return gjson.GetBytes(s.handshake.rawResult(), "capabilities.tasks.requests.tools.call").Exists()
}

// canCall reports whether a tool with this support for tasks can be called at all.
func (s *session) canCall(taskSupport string) bool {
	if taskSupport != tasksRequired || s.takesTaskRequests() {
		return true
	}
	capabilities := s.InitializeResult().Capabilities
	return s.isStateless() && capabilities != nil && capabilities.Extensions[tasksExtension] != nil
}

// wantsTask reports whether a call of a tool is to ask for a task.
func (s *session) wantsTask(ctx context.Context, name string) (bool, error) {
	if !s.takesTaskRequests() {
		return false, nil
	}
	if _, listed := s.taskSupport.Load(name); !listed {
		if _, err := s.listTools(ctx); err != nil {
			return false, err
		}
	}
	support, _ := s.taskSupport.Load(name)
	return support == tasksRequired || support == tasksOptional, nil
}

func (s *session) addressOf(id string) taskAddress {
	return taskAddress{ID: id, Protocol: s.InitializeResult().ProtocolVersion, Session: s.ID()}
}

// askForTask adds the request for a task to a tools/call.
func (c *call) askForTask(message []byte) ([]byte, error) {
	life := taskLife + max(time.Until(c.attempt.Deadline), 0)
	return sjson.SetBytes(message, "params.task.ttl", life.Milliseconds())
}

// startedTask returns the job of a result that says that a task has started, or nil.
func (c *call) startedTask(result json.RawMessage) (*runner.Job, error) {
	switch task := gjson.GetBytes(result, "task"); {
	case c.asTask && task.IsObject():
		result = json.RawMessage(task.Raw)
	case gjson.GetBytes(result, "resultType").Str != "task":
		return nil, nil
	}
	var state taskState
	if json.Unmarshal(result, &state) != nil || state.ID == "" || len(state.ID) > maxTaskIDBytes {
		failure := c.target.Errorf("%s has started a task, and gave no valid id for it", c.target)
		failure.Permanent = true
		return nil, failure
	}
	c.session.keepOpen.Store(true)
	address := c.session.addressOf(state.ID)
	return &runner.Job{
		Address: jsonvalue.Encode(address), Description: "a task of " + c.target.String(), PollAfter: state.pollAfter(),
	}, nil
}
