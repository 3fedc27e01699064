// Package runner defines how one attempt of a tool is run. Its subpackages
// implement that for HTTP endpoints, pods, MCP servers and Go functions.
//
// A runner makes one attempt and says how it went. Retries, slots, timeouts,
// schema checks and storage are the manager's business.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// MaxResultBytes bounds a result or suspend payload.
const MaxResultBytes = 16 << 20

// Runner runs attempts of one kind of tool.
type Runner interface {
	// Run makes one attempt, and stops when ctx ends. An error fails the attempt;
	// it may be retried unless it is an *Error that says otherwise.
	Run(ctx context.Context, attempt *Attempt) (Outcome, error)
}

// Durable is a Runner whose attempts outlive the manager. After a restart Run is
// called again with Attempt.Reattach set. When ctx ends with the cause
// ErrShutdown, the attempt must be left running.
type Durable interface {
	Runner
	// Release is called once the end of an attempt is stored, whatever that end was.
	Release(ctx context.Context, attempt *Attempt)
}

// Keeper is a Runner that keeps something for each Tool, such as a session or a pool.
type Keeper interface {
	Runner
	// Sync is called for each version of a Tool, and again after changed is called.
	// It returns the tools on offer, if the spec does not define them, and must not
	// wait for the tool. An error makes the Tool not ready; a permanent *Error also
	// fails the tasks and runs that need it. With another, it may return the tools last known.
	// The context carries the Tool's CA bundle.
	Sync(ctx context.Context, tool *v1alpha1.Tool, header http.Header, changed func()) ([]v1alpha1.ToolDefinition, error)
	// Forget drops what is kept for a Tool, if anything is.
	Forget(ctx context.Context, tool types.NamespacedName) error
}

// ThreadKeeper is a Runner that keeps something for each thread.
type ThreadKeeper interface {
	Runner
	// ForgetThread drops what is kept for an Attempt.ThreadID, if anything is. It does not wait for the tool.
	ForgetThread(threadID string)
}

// ErrShutdown is the cause of a context that ends because the manager stops.
var ErrShutdown = errors.New("the manager is shutting down")

// Attempt is one start of a tool.
type Attempt struct {
	// Tool must not be changed.
	Tool *v1alpha1.Tool
	// Member is the tool's name on its MCP server.
	Member string
	// Header holds the Tool's headers, with the values of Secrets filled in, and a traceparent if the call is traced.
	Header http.Header
	// CABundle holds the PEM certificates of the Tool's caBundleRef.
	CABundle string

	Call
	// ThreadID tells the call's thread from all others, even if it has no name. It is empty if there is none.
	ThreadID string
	// Session is set if the calls of the thread share a session with the tool. The runner updates it.
	Session *Session
	// TaskUID is the UID of the BackgroundTask. An inline call has none.
	TaskUID types.UID
	// Args is a JSON object that satisfies the tool's input schema.
	Args json.RawMessage
	// Resume is set if the attempt follows a suspension by the tool.
	Resume *Resume
	// Job is the address of the job that a Poller is asked about.
	Job json.RawMessage

	// Deadline is when the attempt times out, or zero. The context ends then too.
	Deadline time.Time
	// Reattach is set if an earlier manager claimed this attempt of a Durable runner.
	Reattach bool

	// Output publishes one JSON value to the task's streams. It is safe for
	// concurrent use, and blocks while the log is behind.
	Output func(json.RawMessage)
	// Waiting, if set, shows in the task's status what holds the attempt up. An empty reason clears that.
	Waiting func(reason, message string)
}

// Session is what the manager stores of a session that lives in one replica's memory.
type Session struct {
	// Former is the Name that the thread's latest call of the Tool left, on any replica.
	Former string
	// Name is unique to the session that the attempt left open, and empty if it left none.
	Name string
	// IdleLimit is how long that stays open without a call.
	IdleLimit time.Duration
}

// Call is what every tool is told about the call that it serves.
type Call struct {
	Namespace string `json:"namespace"`
	Task      string `json:"task"`
	// Run, Thread and Resource are any text, or empty if there is none.
	Run      string `json:"run,omitempty"`
	Thread   string `json:"thread,omitempty"`
	Resource string `json:"resource,omitempty"`
	// Issuer is set if Resource is a claim of an end user's token.
	Issuer string `json:"issuer,omitempty"`
	// Attempt counts from 1, across retries and resumes.
	Attempt int32 `json:"attempt"`
	// Suspension is the number that the next suspension will have.
	Suspension int32 `json:"suspension"`
	// IdempotencyKey is the same across retries and new for each resume.
	IdempotencyKey string `json:"idempotencyKey"`
	// Context is the caller's JSON object, which the model neither sees nor sets.
	Context json.RawMessage `json:"context,omitempty"`
}

// Resume is a suspension and its answer.
type Resume struct {
	Payload json.RawMessage `json:"suspendPayload"`
	Data    json.RawMessage `json:"resumeData"`
}

// Outcome is how an attempt that did not fail ended.
type Outcome struct {
	// Value is the result or the suspend payload: valid JSON in UTF-8.
	Value     json.RawMessage
	Suspended bool
	// Job is set if the work goes on in a service. See Poller.
	Job *Job
	// Shown is set if the model is to get something other than the result: a [chat.Shown], as JSON.
	Shown json.RawMessage
}
