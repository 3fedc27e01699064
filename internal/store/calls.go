package store

import (
	"database/sql"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/policy"
)

// Mode is how a call's outcome reaches its run.
type Mode string

// The modes. All but ModeInline have a BackgroundTask.
const (
	// ModeInline runs while its step waits.
	ModeInline Mode = "Inline"
	// ModeAwaited is a task whose outcome is its tool result.
	ModeAwaited Mode = "Awaited"
	// ModeBackground is a task whose outcome goes to its thread's inbox, if it has a thread.
	ModeBackground Mode = "Background"
)

// Call is the record of one call of a tool or subagent.
type Call struct {
	Lifecycle
	Mode Mode `json:"mode"`
	// Tool is a catalog reference, and ToolName what the model calls it.
	Tool       string `json:"tool"`
	ToolName   string `json:"toolName"`
	ToolCallID string `json:"toolCallId,omitempty"`
	Subagent   bool   `json:"subagent,omitempty"`
	Args       Value  `json:"args"`
	Context    Value  `json:"context,omitzero"`

	// Origin is empty for a task written by hand.
	Origin Origin    `json:"origin,omitzero"`
	Thread ThreadRef `json:"thread,omitzero"`
	// Traceparent names the span below which attempts are traced.
	Traceparent string `json:"traceparent,omitempty"`
	// Follower is the id of the run that waits for the outcome, if any.
	Follower string `json:"follower,omitempty"`

	// Terms are nil until a task written by hand has found its Tool; Asked holds what its spec sets.
	Terms *Terms             `json:"terms,omitempty"`
	Asked v1alpha1.Execution `json:"asked,omitzero"`

	Attempt       int32 `json:"attempt,omitempty"`
	Retries       int32 `json:"retries,omitempty"`
	Interruptions int32 `json:"interruptions,omitempty"`
	// NotBefore ends the delay before a retry, and Deadline the running attempt.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`
	// DrainsUntil is set if a former leader still runs the attempt, and says for how long it may.
	DrainsUntil time.Time `json:"drainsUntil,omitzero"`
	// Announced says that the streams know that the call is under way since its start or latest resume.
	Announced bool `json:"announced,omitempty"`

	Suspension *Suspension `json:"suspension,omitempty"`
	// Answers holds the accepted and the early answers by suspension number.
	Answers       map[int32]Answer `json:"answers,omitempty"`
	RefusedAnswer string           `json:"refusedAnswer,omitempty"`
	// Annotations holds, by key, the resume annotations that have been dealt with.
	Annotations map[string]Annotation `json:"annotations,omitempty"`
	// Child is the id and ChildName the name of a subagent's run.
	Child     string `json:"child,omitempty"`
	ChildName string `json:"childName,omitempty"`

	Result Value               `json:"result,omitzero"`
	Error  *v1alpha1.TaskError `json:"error,omitempty"`
	// Shown is a chat.Shown, if the model is to get something other than Result.
	Shown Value `json:"shown,omitzero"`
	// Inbox is the outcome's place in its thread's inbox, until a step takes it.
	Inbox   int64        `json:"inbox,omitempty"`
	History []Transition `json:"history,omitempty"`
}

// Transition is one change of a call's phase.
type Transition struct {
	Number int32          `json:"number"`
	Phase  v1alpha1.Phase `json:"phase"`
	Reason string         `json:"reason"`
	At     time.Time      `json:"at"`
}

// Origin is the run that made a call.
type Origin struct {
	Run     string `json:"run"`
	RunName string `json:"runName"`
	RunID   string `json:"runId"`
	Agent   string `json:"agent"`
}

// Terms are the settings that a call keeps, whatever happens to its Tool and Agent afterwards.
type Terms struct {
	policy.Settings
	Pod             bool `json:"pod,omitempty"`
	Idempotent      bool `json:"idempotent,omitempty"`
	RequireApproval bool `json:"requireApproval,omitempty"`
	// OutputProcessors are the supervisor's. They cover a subagent too, since its text reaches the same stream.
	OutputProcessors []string `json:"outputProcessors,omitempty"`

	OnComplete  []v1alpha1.Callback `json:"onComplete,omitempty"`
	OnFailed    []v1alpha1.Callback `json:"onFailed,omitempty"`
	OnSuspended []v1alpha1.Callback `json:"onSuspended,omitempty"`
}

// Suspension is a call's latest pause.
type Suspension struct {
	Number   int32     `json:"number"`
	Approval bool      `json:"approval,omitempty"`
	Payload  Value     `json:"payload"`
	At       time.Time `json:"at"`
	// Source and SourceNumber name the suspension in a subagent that this one stands for.
	Source       string `json:"source,omitempty"`
	SourceNumber int32  `json:"sourceNumber,omitempty"`
}

// Answer is the data for one suspension.
type Answer struct {
	Data Value `json:"data"`
	// By is the user who answered through the gateway.
	By string `json:"by,omitempty"`
	// Annotation is the key that it came in, if any.
	Annotation string `json:"annotation,omitempty"`
}

// Annotation is a resume annotation as it was last seen.
type Annotation struct {
	Digest string `json:"digest"`
	// Refused is why the annotation has to come off the object.
	Refused string `json:"refused,omitempty"`
}

// Suspensions returns how often the call has suspended.
func (c *Call) Suspensions() int32 {
	if c.Suspension == nil {
		return 0
	}
	return c.Suspension.Number
}

// Answered reports whether the latest suspension has its answer.
func (c *Call) Answered() bool {
	_, answered := c.Answers[c.Suspensions()]
	return answered
}

// Status returns the phase in the words of the HTTP API.
func (c *Call) Status() string {
	if c.Phase == v1alpha1.PhaseFailed && c.Reason == v1alpha1.ReasonTimedOut {
		return "timed_out"
	}
	return strings.ToLower(string(c.Phase))
}

// SaveCall writes a new or changed call.
func (tx *Tx) SaveCall(call *Call) {
	tx.calls[call.ID], tx.changes.Calls[call.ID] = call, call
	var suspendedAt time.Time
	if call.Suspension != nil {
		suspendedAt = call.Suspension.At
	}
	tx.write(`INSERT INTO calls (id, position, namespace, name, run, thread, agent, run_id, thread_name, resource, tool_name, tool_call_id,
			created_at, mode, follower, status, open, inbox, started_at, suspended_at, completed_at, gone_at, state)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23)
		ON CONFLICT (id) DO UPDATE SET mode = excluded.mode, follower = excluded.follower, status = excluded.status,
			open = excluded.open, inbox = excluded.inbox, started_at = excluded.started_at, suspended_at = excluded.suspended_at,
			completed_at = excluded.completed_at, gone_at = excluded.gone_at, state = excluded.state`,
		call.ID, call.Position, call.Namespace, call.Name, call.Origin.Run, call.Thread.ID, call.Origin.Agent, call.Origin.RunID,
		call.Thread.Name, call.Thread.Resource, call.ToolName, call.ToolCallID, call.CreatedAt.UnixMilli(),
		string(call.Mode), call.Follower, call.Status(), call.Open(), sql.NullInt64{Int64: call.Inbox, Valid: call.Inbox != 0},
		millis(call.StartedAt), millis(suspendedAt), millis(call.FinishedAt), millis(call.GoneAt), []byte(jsonvalue.Encode(call)))
}

// DeleteCall removes a call and its large values.
func (tx *Tx) DeleteCall(id string) {
	tx.write(`DELETE FROM calls WHERE id = $1`, id)
	tx.write(`DELETE FROM payloads WHERE owner = $1`, id)
}

func (r *Reader) callsWhere(clause string, args ...any) ([]*Call, error) {
	return list(r, record(r.calls), `SELECT id, state FROM calls WHERE `+clause, args...)
}

// Call returns a call by id.
func (r *Reader) Call(id string) (*Call, error) {
	if call, ok := r.calls[id]; ok {
		return call, nil
	}
	return first(r.callsWhere(`id = $1`, id))
}

// Task returns the latest task with a name. Its object may be gone.
func (r *Reader) Task(key types.NamespacedName) (*Call, error) {
	return first(r.callsWhere(`namespace = $1 AND name = $2 AND mode <> 'Inline' ORDER BY position DESC LIMIT 1`, key.Namespace, key.Name))
}

// CallsOf returns the calls that a run made.
func (r *Reader) CallsOf(run string) ([]*Call, error) {
	return r.callsWhere(`run = $1 ORDER BY position`, run)
}

// OpenCalls returns the open calls of a thread, oldest first.
func (r *Reader) OpenCalls(thread string) ([]*Call, error) {
	return r.callsWhere(`thread = $1 AND open ORDER BY position`, thread)
}

// AllOpenCalls returns every open call, oldest first.
func (r *Reader) AllOpenCalls() ([]*Call, error) {
	return r.callsWhere(`open ORDER BY position`)
}

// Inbox returns the calls whose outcomes wait on a thread, in the order in which they ended.
func (r *Reader) Inbox(thread string) ([]*Call, error) {
	return r.callsWhere(`thread = $1 AND inbox IS NOT NULL ORDER BY inbox`, thread)
}

// Awaited says what a run has to wait for, or to answer.
type Awaited struct {
	Active, Suspended, Outcomes bool
}

// Awaited looks at the background tasks that a run follows.
func (r *Reader) Awaited(run *Run) (Awaited, error) {
	return first(list(r, func(rows *sql.Rows) (awaited Awaited, err error) {
		err = rows.Scan(&awaited.Active, &awaited.Suspended, &awaited.Outcomes)
		return awaited, err
	}, `SELECT
		EXISTS (SELECT 1 FROM calls WHERE open AND thread = $1 AND follower = $2 AND mode = 'Background' AND status <> 'suspended'),
		EXISTS (SELECT 1 FROM calls WHERE open AND thread = $1 AND follower = $2 AND mode = 'Background' AND status = 'suspended'),
		EXISTS (SELECT 1 FROM calls WHERE inbox IS NOT NULL AND thread = $1 AND follower = $2)`, run.Thread.ID, run.ID))
}

// OpenTaskNames returns the names of the open background tasks that a run made or follows.
func (r *Reader) OpenTaskNames(run *Run) ([]string, error) {
	return list(r, column[string],
		`SELECT name FROM calls WHERE open AND thread = $1 AND mode = 'Background' AND (follower = $2 OR run = $2) ORDER BY position`,
		run.Thread.ID, run.ID)
}

// TaskCount is the number of an agent's open tasks that have one status.
type TaskCount struct {
	Namespace, Agent, Status string
	Count                    int
}

// CountOpenTasks counts all open tasks.
func (r *Reader) CountOpenTasks() ([]TaskCount, error) {
	return list(r, func(rows *sql.Rows) (c TaskCount, err error) {
		err = rows.Scan(&c.Namespace, &c.Agent, &c.Status, &c.Count)
		return c, err
	}, `SELECT namespace, agent, status, count(*) FROM calls WHERE open AND mode <> 'Inline' GROUP BY namespace, agent, status`)
}

// TaskNames returns the names of all tasks whose objects are not known to be gone.
func (r *Reader) TaskNames() ([]types.NamespacedName, error) {
	return list(r, scanName, `SELECT namespace, name FROM calls WHERE gone_at IS NULL AND mode <> 'Inline'`)
}

func scanName(rows *sql.Rows) (key types.NamespacedName, err error) {
	err = rows.Scan(&key.Namespace, &key.Name)
	return key, err
}
