package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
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
	Tool       string        `json:"tool"`
	ToolName   string        `json:"toolName"`
	ToolCallID string        `json:"toolCallId,omitempty"`
	Subagent   bool          `json:"subagent,omitempty"`
	Args       payload.Value `json:"args"`
	Context    payload.Value `json:"context,omitzero"`

	// Origin is empty for a task written by hand.
	Origin Origin    `json:"origin,omitzero"`
	Thread ThreadRef `json:"thread,omitzero"`
	// Traceparent names the span below which attempts are traced.
	Traceparent string `json:"traceparent,omitempty"`
	// Follower is the id of the run that waits for the outcome, if any.
	Follower string `json:"follower,omitempty"`
	// Owed says that the outcome must get a turn, even if a follower that only inherited it ends first.
	Owed bool `json:"owed,omitempty"`
	// Discarded says that the answer which made the call was regenerated, and Orphaned that no answer shows it now.
	Discarded bool `json:"discarded,omitempty"`
	Orphaned  bool `json:"orphaned,omitempty"`
	// Unconfirmed says that an attempt reached the tool and got no whole answer.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// KeySource is the id of the call whose idempotency keys a retry keeps.
	KeySource string `json:"keySource,omitempty"`

	// Terms are nil until a task written by hand has found its Tool; Asked holds what its spec sets.
	Terms *Terms             `json:"terms,omitempty"`
	Asked v1alpha1.Execution `json:"asked,omitzero"`

	Attempt       int32 `json:"attempt,omitempty"`
	Retries       int32 `json:"retries,omitempty"`
	Interruptions int32 `json:"interruptions,omitempty"`
	// NotBefore ends the delay before a retry, and Deadline the running attempt.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`
	// Replica is the one that runs the attempt. Pods are followed by whichever leads, and subagents need none.
	Replica string `json:"replica,omitempty"`
	// Job is what the call has started in a service. The owner of the conversation polls it, so it needs no Replica.
	Job *Job `json:"job,omitempty"`
	// Granted says that the leader has given a pending call a slot, for the conversation's owner to use.
	Granted bool `json:"granted,omitempty"`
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

	Result payload.Value       `json:"result,omitzero"`
	Error  *v1alpha1.TaskError `json:"error,omitempty"`
	// Shown is set if the model is to get something other than Result. Images is a list of chat.Image to go with it.
	Shown  payload.Value `json:"shown,omitzero"`
	Images payload.Value `json:"images,omitzero"`
	// Inbox is the outcome's place in its thread's inbox, until a step takes it.
	Inbox   int64        `json:"inbox,omitempty"`
	History []Transition `json:"history,omitempty"`

	// Attempts and EarlierSuspensions are for people to read. Only the latest of each are remembered.
	Attempts           []Attempt    `json:"attempts,omitempty"`
	EarlierSuspensions []Suspension `json:"earlierSuspensions,omitempty"`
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
	// EndUserAnswers says that the Tool has answeredBy: EndUser.
	EndUserAnswers bool `json:"endUserAnswers,omitempty"`
	// OutputProcessors are the supervisor's. They cover a subagent too, since its text reaches the same stream.
	OutputProcessors []string `json:"outputProcessors,omitempty"`

	OnComplete  []v1alpha1.Callback `json:"onComplete,omitempty"`
	OnFailed    []v1alpha1.Callback `json:"onFailed,omitempty"`
	OnSuspended []v1alpha1.Callback `json:"onSuspended,omitempty"`
	OnCancelled []v1alpha1.Callback `json:"onCancelled,omitempty"`
}

// Suspension is a call's latest pause.
type Suspension struct {
	Number   int32         `json:"number"`
	Approval bool          `json:"approval,omitempty"`
	Payload  payload.Value `json:"payload"`
	At       time.Time     `json:"at"`
	// ForEndUser says that the conversation's end user may see and answer it.
	ForEndUser bool `json:"forEndUser,omitempty"`
	// Repeats names an earlier task of the thread with the tool and arguments that are to be approved.
	Repeats string `json:"repeats,omitempty"`
	// Source and SourceNumber name the suspension in a subagent that this one stands for.
	Source       string `json:"source,omitempty"`
	SourceNumber int32  `json:"sourceNumber,omitempty"`
}

// Answer is the data for one suspension.
type Answer struct {
	Data payload.Value `json:"data"`
	// By is the user who answered through the gateway.
	By string `json:"by,omitempty"`
	// Annotation is the key that it came in, if any.
	Annotation string `json:"annotation,omitempty"`
	// At is when it was given, and Reason what its giver wrote beside it.
	At     time.Time `json:"at,omitzero"`
	Reason string    `json:"reason,omitempty"`
	// Key identifies the client's message that it came in, if any.
	Key string `json:"key,omitempty"`
}

// AnsweredWith reports whether one of the call's answers has a key.
func (c *Call) AnsweredWith(key string) bool {
	for _, answer := range c.Answers {
		if answer.Key == key {
			return true
		}
	}
	return false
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

// Suspended reports whether the call waits for an answer.
func (c *Call) Suspended() bool { return c.Phase == v1alpha1.PhaseSuspended }

// AwaitsBudget reports whether the call is a subagent's that holds no slot, because its run waits for a budget.
func (c *Call) AwaitsBudget() bool {
	return c.Phase == v1alpha1.PhasePending && c.Reason == v1alpha1.ReasonBudgetExhausted
}

// RunsOn reports whether the call has an attempt under way in a replica.
func (c *Call) RunsOn(replica string) bool {
	return c.Phase == v1alpha1.PhaseRunning && c.Replica == replica
}

func (c *Call) live() bool { return c.Open() || c.Inbox != 0 }

func byInbox(a, b *Call) int { return cmp.Compare(a.Inbox, b.Inbox) }

func (c *Call) clone() *Call {
	call := *c
	call.Answers, call.Annotations = maps.Clone(c.Answers), maps.Clone(c.Annotations)
	call.History = slices.Clip(c.History)
	return &call
}

// columns returns the arguments of saveCall.
func (c *Call) columns() []any {
	var suspendedAt time.Time
	if c.Suspension != nil {
		suspendedAt = c.Suspension.At
	}
	status := c.Status()
	if c.Erased {
		status = erasedStatus
	}
	stamp, due := stampOf(&c.Lifecycle, c.live())
	// The history of a named thread shows the outcomes of its tasks, so they last as long as it does.
	due.Valid = due.Valid && c.Thread.Name == ""
	return []any{
		c.ID, c.Position, c.Namespace, c.Name, c.Origin.Run, c.Origin.Agent, c.Origin.RunID, c.Thread.Name,
		c.Thread.Resource, c.ToolName, c.ToolCallID, c.CreatedAt.UnixMilli(), c.Conversation, c.Version, stamp,
		string(c.Mode), status, c.Open(), millis(c.StartedAt), millis(suspendedAt), millis(c.FinishedAt),
		millis(c.GoneAt), due, []byte(jsonvalue.Encode(c)),
	}
}

func (r *Reader) callsWhere(clause string, args ...any) ([]*Call, error) {
	return list(r, scanRecord[Call], `SELECT `+recordColumns+` FROM calls WHERE `+clause, args...)
}

// Call returns a call by id.
func (r *Reader) Call(id string) (*Call, error) { return first(r.callsWhere(`id = $1`, id)) }

// Task returns the latest task with a name. Its object may be gone.
func (r *Reader) Task(key types.NamespacedName) (*Call, error) {
	return first(r.callsWhere(`namespace = $1 AND name = $2 AND mode <> 'Inline' ORDER BY position DESC LIMIT 1`,
		key.Namespace, key.Name))
}

// CallsOf returns the calls that a run made.
func (r *Reader) CallsOf(run string) ([]*Call, error) {
	return r.callsWhere(`run = $1 ORDER BY position`, run)
}

// SuspendedCalls returns the suspended calls of a conversation, oldest first.
func (r *Reader) SuspendedCalls(conversation string) ([]*Call, error) {
	return r.callsWhere(`conversation = $1 AND stamp = $2 AND status = 'suspended' ORDER BY position`,
		conversation, int64(liveStamp))
}

// TaskCount is the number of an agent's open tasks that have one status.
type TaskCount struct {
	Namespace, Agent, Status string
	Count                    int
}

// CountOpenTasks counts all open tasks.
func (r *Reader) CountOpenTasks() ([]TaskCount, error) {
	return list(r, func(r row) (c TaskCount, err error) {
		err = r.Scan(&c.Namespace, &c.Agent, &c.Status, &c.Count)
		return c, err
	}, `SELECT namespace, agent, status, count(*) FROM calls WHERE open AND mode <> 'Inline'
		GROUP BY namespace, agent, status`)
}

// TaskNames returns the names of all tasks that have an object, or may yet get one.
func (r *Reader) TaskNames() ([]types.NamespacedName, error) {
	return list(r, scanName, `SELECT namespace, name FROM calls WHERE gone_at IS NULL AND mode <> 'Inline'`)
}

func scanName(r row) (key types.NamespacedName, err error) {
	err = r.Scan(&key.Namespace, &key.Name)
	return key, err
}
