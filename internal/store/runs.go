package store

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Lifecycle is what runs and calls have in common.
type Lifecycle struct {
	ID string `json:"id"`
	// Position orders records by age.
	Position  int64  `json:"position"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is that of the object, once it exists.
	UID types.UID `json:"uid,omitempty"`

	Phase   v1alpha1.Phase `json:"phase"`
	Reason  string         `json:"reason"`
	Message string         `json:"message,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	// PhaseAt is when the phase was entered.
	PhaseAt    time.Time `json:"phaseAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// GoneAt is when the object was found deleted. From then on another record may have the name.
	GoneAt time.Time `json:"goneAt,omitzero"`
	// Adopted says that the final phase was read from the object, whose status knows more than this record.
	Adopted bool `json:"adopted,omitempty"`
}

// Key returns the name of the record's object.
func (l *Lifecycle) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: l.Namespace, Name: l.Name}
}

// Open reports whether the record has yet to reach a final phase.
func (l *Lifecycle) Open() bool { return !l.Phase.Final() }

// Stage is what an open run does.
type Stage string

// The stages. A run holds its thread while it is Stepping or AwaitingCalls.
const (
	// StageBlocked waits for the agent to be usable, before the first turn.
	StageBlocked Stage = "Blocked"
	// StageQueued waits for the thread, before the first turn.
	StageQueued        Stage = "Queued"
	StageStepping      Stage = "Stepping"
	StageAwaitingCalls Stage = "AwaitingCalls"
	// StageIdle is between turns.
	StageIdle Stage = "Idle"
)

// Run is the record of an AgentRun.
type Run struct {
	Lifecycle
	RunID     string              `json:"runId"`
	Agent     string              `json:"agent"`
	Thread    ThreadRef           `json:"thread"`
	UntilIdle bool                `json:"untilIdle,omitempty"`
	Options   v1alpha1.RunOptions `json:"options,omitzero"`
	Context   Value               `json:"context,omitzero"`
	// Input holds the run's messages until they are in the thread.
	Input Value `json:"input,omitzero"`
	// Parent is the id of the call that a subagent's run carries out.
	Parent string `json:"parent,omitempty"`
	// Prompt is the start of that call's prompt, for the run's object.
	Prompt string `json:"prompt,omitempty"`

	Trace Trace `json:"trace,omitzero"`

	Stage Stage `json:"stage,omitempty"`
	// Steps counts the stored steps of all turns.
	Steps int32 `json:"steps,omitempty"`
	Turns int32 `json:"turns,omitempty"`
	// TaskTurns counts the turns that started background tasks.
	TaskTurns int32 `json:"taskTurns,omitempty"`
	Turn      Turn  `json:"turn,omitzero"`
	// Streaming says that the stream has chunks of a step that is not stored.
	Streaming bool `json:"streaming,omitempty"`
	// StreamEnded says that the stream's last event is an end marker.
	StreamEnded bool `json:"streamEnded,omitempty"`

	// Text is a JSON string: the answer of the latest turn that has ended.
	Text        Value               `json:"text,omitzero"`
	Usage       v1alpha1.Usage      `json:"usage,omitzero"`
	Tasks       v1alpha1.TaskCounts `json:"tasks,omitzero"`
	ContinuedBy string              `json:"continuedBy,omitempty"`

	OnTurnFinished *v1alpha1.Callback `json:"onTurnFinished,omitempty"`
	OnRunFinished  *v1alpha1.Callback `json:"onRunFinished,omitempty"`
}

// Trace holds the W3C traceparents of a run's span and of its parent.
type Trace struct {
	Span   string `json:"span,omitempty"`
	Parent string `json:"parent,omitempty"`
}

// Turn is the state of a run's latest turn.
type Turn struct {
	StartedAt    time.Time `json:"startedAt"`
	Steps        int32     `json:"steps,omitempty"`
	MaxSteps     int32     `json:"maxSteps,omitempty"`
	StartedTasks bool      `json:"startedTasks,omitempty"`
	// Text is a JSON string: the text of the turn's steps so far.
	Text  Value          `json:"text,omitzero"`
	Usage v1alpha1.Usage `json:"usage,omitzero"`
	// Step is the latest step, until its calls are all answered.
	Step *Step `json:"step,omitempty"`
	// StopReason and StopMessage say why the turn was cut short, if it was.
	StopReason  string `json:"stopReason,omitempty"`
	StopMessage string `json:"stopMessage,omitempty"`
}

// Step is a stored reply of the model.
type Step struct {
	Text    Value          `json:"text,omitzero"`
	Finish  string         `json:"finish"`
	Usage   v1alpha1.Usage `json:"usage"`
	Replies []Reply        `json:"replies,omitempty"`
}

// Reply is the place for the tool result of one of a step's calls.
type Reply struct {
	// Call is the id of the Call that will fill it, if any.
	Call       string `json:"call,omitempty"`
	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"`
	// Args are as the model gave them.
	Args    Value `json:"args"`
	Result  Value `json:"result,omitzero"`
	IsError bool  `json:"isError,omitempty"`
	// Shown is that of the Call.
	Shown Value `json:"shown,omitzero"`
}

// InTurn reports whether the run holds its thread.
func (r *Run) InTurn() bool { return r.Stage == StageStepping || r.Stage == StageAwaitingCalls }

// HasOpenTasks reports whether any task that the run created has yet to end.
func (r *Run) HasOpenTasks() bool { return r.Tasks.Active+r.Tasks.Suspended > 0 }

// SaveRun writes a new or changed run.
func (tx *Tx) SaveRun(run *Run) {
	tx.runs[run.ID], tx.changes.Runs[run.ID] = run, run
	tx.write(`INSERT INTO runs (id, position, namespace, name, run_id, thread, agent, phase, open, gone_at, state)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET phase = excluded.phase, open = excluded.open, gone_at = excluded.gone_at, state = excluded.state`,
		run.ID, run.Position, run.Namespace, run.Name, run.RunID, run.Thread.ID, run.Agent,
		string(run.Phase), run.Open(), millis(run.GoneAt), []byte(jsonvalue.Encode(run)))
}

func (r *Reader) runsWhere(clause string, args ...any) ([]*Run, error) {
	return list(r, record(r.runs), `SELECT id, state FROM runs WHERE `+clause, args...)
}

// Run returns a run by id.
func (r *Reader) Run(id string) (*Run, error) {
	if run, ok := r.runs[id]; ok {
		return run, nil
	}
	return first(r.runsWhere(`id = $1`, id))
}

// RunNamed returns the run that has a name now.
func (r *Reader) RunNamed(key types.NamespacedName) (*Run, error) {
	return first(r.runsWhere(`namespace = $1 AND name = $2 AND gone_at IS NULL`, key.Namespace, key.Name))
}

// RunKnownAs returns the latest run that clients know by an id.
func (r *Reader) RunKnownAs(namespace, runID string) (*Run, error) {
	return first(r.runsWhere(`namespace = $1 AND run_id = $2 AND gone_at IS NULL ORDER BY position DESC LIMIT 1`, namespace, runID))
}

// OpenRuns returns the open runs of a thread, oldest first.
func (r *Reader) OpenRuns(thread string) ([]*Run, error) {
	return r.runsWhere(`thread = $1 AND open ORDER BY position`, thread)
}

// AllOpenRuns returns every open run, oldest first.
func (r *Reader) AllOpenRuns() ([]*Run, error) {
	return r.runsWhere(`open ORDER BY position`)
}

// RunNames returns the names of all runs whose objects are not known to be gone.
func (r *Reader) RunNames() ([]types.NamespacedName, error) {
	return list(r, scanName, `SELECT namespace, name FROM runs WHERE gone_at IS NULL`)
}
