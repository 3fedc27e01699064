package store

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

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
	// StageAwaitingModel is within a turn, but has given up the thread until the model is tried again, or until a
	// budget has room.
	StageAwaitingModel Stage = "AwaitingModel"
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
	Context   payload.Value       `json:"context,omitzero"`
	// Input holds the run's messages until they are in the thread.
	Input payload.Value `json:"input,omitzero"`
	// RefusedInput holds those that a provider refused, and that therefore never will be.
	RefusedInput payload.Value `json:"refusedInput,omitzero"`
	// PromptDigest outlasts Input, so that a client can tell whether a run with its id is the one that it asked for.
	PromptDigest string `json:"promptDigest,omitempty"`
	// Parent is the id of the call that a subagent's run carries out.
	Parent string `json:"parent,omitempty"`
	// Supervisors are the runs that a subagent's run works for, from the top down.
	Supervisors []Supervisor `json:"supervisors,omitempty"`
	// Delegation names the nearest of them, and its task, for clients.
	Delegation Delegation `json:"delegation,omitzero"`
	// FromGateway says that a client of the gateway started the run, and may repeat its request.
	FromGateway bool `json:"fromGateway,omitempty"`
	// Fingerprint tells the request that started the run from others that name its id. Most runs have none.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Trigger is the one that started the run, if any did.
	Trigger *TriggerRef `json:"trigger,omitempty"`
	// SharesID says that an older run had the RunID when this one was applied.
	SharesID bool `json:"sharesId,omitempty"`

	// MessageIDs are those that the client of a chat gave the run's messages. Replaces is the one from which the
	// thread is rewound when the run begins.
	MessageIDs []string `json:"messageIds,omitempty"`
	Replaces   string   `json:"replaces,omitempty"`
	// ReusesCalls says that the run does not make a call again which a discarded answer has made.
	ReusesCalls bool `json:"reusesCalls,omitempty"`
	// Discarded says that another run's answer has taken the place of this one's.
	Discarded bool `json:"discarded,omitempty"`

	// Prompt or StoredInput stands for the messages in an object that is made from this record.
	Prompt      string                `json:"prompt,omitempty"`
	StoredInput *v1alpha1.StoredInput `json:"storedInput,omitempty"`
	// Timeout is as in the spec, and so is FollowTask.
	FollowTask string            `json:"followTask,omitempty"`
	Timeout    v1alpha1.Duration `json:"timeout,omitempty"`
	// ObjectDelay is how long each of the run's tasks may go without an object.
	ObjectDelay time.Duration `json:"objectDelay,omitempty"`

	Trace Trace `json:"trace,omitzero"`

	Stage Stage `json:"stage,omitempty"`
	// Steps counts the stored steps of all turns.
	Steps int32 `json:"steps,omitempty"`
	Turns int32 `json:"turns,omitempty"`
	// TaskTurns counts the turns that started background tasks.
	TaskTurns int32 `json:"taskTurns,omitempty"`
	Turn      Turn  `json:"turn,omitzero"`
	// Interrupts says that the run does not wait for the turn before its first.
	Interrupts bool      `json:"interrupts,omitempty"`
	ModelWait  ModelWait `json:"modelWait,omitzero"`
	// FailedTries holds the latest requests that a model did not answer.
	FailedTries []FailedTry `json:"failedTries,omitempty"`
	// BudgetWait is set from when a daily budget holds a step up until that step is stored.
	BudgetWait BudgetWait `json:"budgetWait,omitzero"`
	// LastCharge is the id of the latest tokens that the run itself used.
	LastCharge int64 `json:"lastCharge,omitempty"`
	// BuildsOnTasks says that the run has been told an outcome, or takes up a run that had tasks.
	BuildsOnTasks bool `json:"buildsOnTasks,omitempty"`
	// Inherited names the tasks that the run has taken over from others.
	Inherited []string `json:"inherited,omitempty"`
	// Streaming says that the stream has chunks of a step that is not stored.
	Streaming bool `json:"streaming,omitempty"`
	// StreamEnded says that the stream's last event is an end marker.
	StreamEnded bool `json:"streamEnded,omitempty"`

	// Text is a JSON string: the answer of the latest turn that has ended.
	Text        payload.Value       `json:"text,omitzero"`
	Usage       v1alpha1.Usage      `json:"usage,omitzero"`
	Tasks       v1alpha1.TaskCounts `json:"tasks,omitzero"`
	ContinuedBy string              `json:"continuedBy,omitempty"`

	// Shortened is for the status. ShownBytes holds, by id, the shortened results of the latest step's request.
	Shortened  []v1alpha1.ShortenedResult `json:"shortened,omitempty"`
	ShownBytes map[string]int64           `json:"shownBytes,omitempty"`
	// ReadLimit is the most that read_result returns, or 0 if it is not on offer. Only a step's own copy has it.
	ReadLimit int `json:"-"`

	OnTurnFinished *v1alpha1.Callback `json:"onTurnFinished,omitempty"`
	OnRunFinished  *v1alpha1.Callback `json:"onRunFinished,omitempty"`
}

// ModelWait is the state of a run's wait for a model that has failed its step.
type ModelWait struct {
	Since time.Time `json:"since"`
	Tries int32     `json:"tries"`
	// NextTry ends a Pause. It is zero once the run has been woken.
	NextTry time.Time     `json:"nextTry,omitzero"`
	Pause   time.Duration `json:"pause"`
}

// BudgetWait is the state of a run's wait for a daily budget.
type BudgetWait struct {
	Since time.Time `json:"since"`
	// Until is when to look again. It is zero once the run has been woken.
	Until time.Time `json:"until,omitzero"`
	// Limits are the budgets that Until was worked out from.
	Limits []v1alpha1.AgentBudget `json:"limits,omitempty"`
}

// Supervisor is a run that has delegated work, and its agent.
type Supervisor struct {
	Run   string `json:"run"`
	Agent string `json:"agent"`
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
	Text  payload.Value  `json:"text,omitzero"`
	Usage v1alpha1.Usage `json:"usage,omitzero"`
	// Step is the latest step, until its calls are all answered.
	Step *Step `json:"step,omitempty"`
	// Interrupted says that the turn is to end at once, for a newer message.
	Interrupted bool `json:"interrupted,omitempty"`
	// StopReason and StopMessage say why the turn was cut short, if it was.
	StopReason  string `json:"stopReason,omitempty"`
	StopMessage string `json:"stopMessage,omitempty"`
}

// Step is a stored reply of the model.
type Step struct {
	Text    payload.Value  `json:"text,omitzero"`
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
	Args    payload.Value `json:"args"`
	Result  payload.Value `json:"result,omitzero"`
	IsError bool          `json:"isError,omitempty"`
	// Shown and Images are those of the Call.
	Shown  payload.Value `json:"shown,omitzero"`
	Images payload.Value `json:"images,omitzero"`
}

// InTurn reports whether the run holds its thread.
func (r *Run) InTurn() bool { return r.Stage == StageStepping || r.Stage == StageAwaitingCalls }

// AwaitsBudget reports whether the run waits for a daily budget, and has yet to be woken.
func (r *Run) AwaitsBudget() bool {
	return r.Stage == StageAwaitingModel && !r.BudgetWait.Until.IsZero()
}

// HasOpenTasks reports whether any task that the run created has yet to end.
func (r *Run) HasOpenTasks() bool { return r.Tasks.Active+r.Tasks.Suspended > 0 }

func (r *Run) needsModel() bool {
	return r.Stage == StageStepping && r.Phase == v1alpha1.PhaseRunning && r.ModelWait.NextTry.IsZero()
}

func (r *Run) live() bool { return r.Open() || r.HasOpenTasks() }

func (r *Run) clone() *Run {
	run := *r
	if step := r.Turn.Step; step != nil {
		run.Turn.Step = new(*step)
		run.Turn.Step.Replies = slices.Clone(step.Replies)
	}
	return &run
}

// columns returns the arguments of saveRun.
func (r *Run) columns() []any {
	var rank int64
	if r.SharesID {
		rank = r.Position
	}
	phase := string(r.Phase)
	if r.Erased {
		phase = erasedStatus
	}
	stamp, due := stampOf(&r.Lifecycle, r.live())
	return []any{
		r.ID, r.Position, r.Namespace, r.Name, r.RunID, rank, r.Thread.ID, r.Thread.Resource, r.Agent, r.Conversation,
		r.Version, stamp, phase, r.CreatedAt.UnixMilli(), millis(r.GoneAt), due, []byte(jsonvalue.Encode(r)),
	}
}

func (r *Reader) runsWhere(clause string, args ...any) ([]*Run, error) {
	return list(r, scanRecord[Run], `SELECT `+recordColumns+` FROM runs WHERE `+clause, args...)
}

// Run returns a run by id.
func (r *Reader) Run(id string) (*Run, error) { return first(r.runsWhere(`id = $1`, id)) }

// RunNamed returns the run that has a name now.
func (r *Reader) RunNamed(key types.NamespacedName) (*Run, error) {
	return first(r.runsWhere(`namespace = $1 AND name = $2 AND gone_at IS NULL`, key.Namespace, key.Name))
}

// RunKnownAs returns the latest run that clients know by an id.
func (r *Reader) RunKnownAs(namespace, runID string) (*Run, error) {
	return first(r.runsWhere(`namespace = $1 AND run_id = $2 AND gone_at IS NULL ORDER BY position DESC LIMIT 1`,
		namespace, runID))
}

// LatestRunID returns the id of the newest run whose id is a prefix followed by fewer than 16 digits and lowercase
// letters. Every collation sorts those between the two bounds, so the index of ids serves.
func (r *Reader) LatestRunID(namespace, prefix string) (string, error) {
	return first(list(r, column[string], `SELECT run_id FROM runs
		WHERE namespace = $1 AND run_id > $2 AND run_id < $3 AND gone_at IS NULL ORDER BY position DESC LIMIT 1`,
		namespace, prefix, prefix+"zzzzzzzzzzzzzzzz"))
}

// StreamingRuns returns the ids by which clients know those runs of a conversation whose model is writing.
func (r *Reader) StreamingRuns(conversation string) (ids []string, err error) {
	runs, err := r.runsWhere(`conversation = $1 AND stamp = $2 ORDER BY position`, conversation, int64(liveStamp))
	for _, run := range runs {
		if run.Streaming {
			ids = append(ids, run.RunID)
		}
	}
	return ids, err
}

// RunNames returns the names of all runs that have an object, or may yet get one.
func (r *Reader) RunNames() ([]types.NamespacedName, error) {
	return list(r, scanName, `SELECT namespace, name FROM runs WHERE gone_at IS NULL AND due_at IS NULL`)
}

// RunIDs returns, by the ids of their records, the ids by which clients know the runs of a conversation.
func (r *Reader) RunIDs(conversation string) (map[string]string, error) {
	ids := map[string]string{}
	return ids, r.each(func(r row) error {
		var id, runID string
		err := r.Scan(&id, &runID)
		unescape(&runID)
		ids[id] = runID
		return err
	}, `SELECT id, run_id FROM runs WHERE conversation = $1 AND gone_at IS NULL AND phase <> $2`,
		conversation, erasedStatus)
}
