package ledger

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

const (
	lostMessage = "the database has no record of this object, so it was made by a manager with another database"
	// promptBytes bounds the prompt that a record keeps for its object.
	promptBytes = payload.InlineBytes / 4
	// admitTries allows for a former run with the name, and another with the id.
	admitTries = 3
)

// Admission is a run that is to get its record.
type Admission struct {
	Object *v1alpha1.AgentRun
	// Agent is nil if the Agent cannot be used yet.
	Agent *v1alpha1.Agent
	// Input is what the spec's storedInput stands for, if the caller has that at hand.
	Input json.RawMessage
	// Prompt is the text of the last message. It is needed only with Input.
	Prompt string
	// Delay says that Object does not exist in the cluster, and is to be created only if the run lasts this long.
	Delay time.Duration
	// Refusable says that a client waits to hear whether the run was stored.
	Refusable bool
	// Fingerprint is kept in the record.
	Fingerprint string
	// Firing is stored with the run of the trigger that owns Object. The object is then made from the record.
	Firing *store.Firing

	id string
	// upload takes the place of an Input that is not at hand.
	upload payload.Value
	// followed is the task that the spec's followTask names, if that exists.
	followed *store.Call
	sharesID bool
	badID    error
	chat     ChatTerms
}

// recordFirst reports whether the run gets its record before its object exists.
func (a *Admission) recordFirst() bool { return a.Delay > 0 || a.Firing != nil }

// AdmitRun gives a run its record, unless it has one. It fails with store.ErrNameTaken if the name or id is
// another run's and one of the two began without an object, since the API server could not then keep them apart.
// A run with a Delay fails with a *ThreadConflict where one with an object would get a failed record.
func (l *Ledger) AdmitRun(a Admission) (*store.Run, error) {
	a.id = string(a.Object.UID)
	if a.recordFirst() {
		a.id = strings.ToLower(rand.Text())
	}
	a.dropBadIDs()
	a.chat = chatTermsOf(a.Object)
	if err := l.prepare(&a); err != nil {
		return nil, err
	}
	for range admitTries {
		run, err := l.admit(a)
		if !errors.Is(err, store.ErrNameTaken) || a.recordFirst() {
			return run, err
		}
		if run, err = l.clearName(&a); run != nil || err != nil {
			return run, err
		}
	}
	return nil, store.ErrNameTaken
}

// prepare reads what the run needs from outside its conversation.
func (l *Ledger) prepare(a *Admission) (err error) {
	namespace, spec := a.Object.Namespace, &a.Object.Spec
	switch {
	case spec.FollowTask != "":
		a.followed, err = l.Store.Work.Task(types.NamespacedName{Namespace: namespace, Name: string(spec.FollowTask)})
	case spec.StoredInput == nil:
		a.Input, a.Prompt = MessagesOf(spec, a.chat.MessageIDs...), spec.Prompt
		if last := len(spec.Messages) - 1; last >= 0 {
			a.Prompt = spec.Messages[last].Content
		}
	case a.Input == nil:
		a.upload, err = l.Store.Work.Upload(namespace, spec.StoredInput.Digest)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// MessagesOf returns the prompt or the messages of a spec, as they are stored, with any ids that a client gave them.
func MessagesOf(spec *v1alpha1.AgentRunSpec, ids ...string) json.RawMessage {
	var messages []chat.Message
	for _, message := range spec.Messages {
		messages = append(messages, chat.Say(chat.Role(message.Role), message.Content))
	}
	if spec.Prompt != "" {
		messages = append(messages, chat.Say(chat.RoleUser, spec.Prompt))
	}
	for i := range min(len(messages), len(ids)) {
		messages[i].ID = ids[i]
	}
	return chat.Encode(messages)
}

func (l *Ledger) admit(a Admission) (*store.Run, error) {
	object := a.Object
	conversation, commit := a.id, l.Store.ChangeNew
	if a.followed != nil {
		conversation, commit = a.followed.Conversation, l.Store.Change
	} else if memory := object.Spec.Memory; memory != nil {
		conversation, commit = store.ConversationOf(store.ThreadID(object.Namespace, memory.Thread)), l.Store.Change
	}
	var result struct {
		run   *store.Run
		isNew bool
	}
	if err := commit(conversation, l.transaction(func(c *change) (err error) {
		if l.Withdrawn(a.id) {
			return errWithdrawn
		}
		if !a.recordFirst() {
			if result.run, err = c.Run(a.id); !errors.Is(err, store.ErrNotFound) {
				result.isNew = false
				return err
			}
		}
		result.run, result.isNew = c.newRun(&a), true
		if a.Firing != nil {
			trigger := a.Firing.Trigger
			result.run.Trigger = &store.TriggerRef{
				Name: trigger.Key.Name, UID: trigger.UID, TTL: object.Spec.TTLAfterFinished,
			}
			c.AddFiring(*a.Firing, result.run)
		}
		return c.admitRun(result.run, &a)
	})); err != nil {
		if a.RefusedBy(err) && errors.Is(err, store.ErrFailed) {
			l.withdraw(store.Ref{Conversation: conversation, ID: a.id})
		}
		return nil, err
	}
	if stored := object.Spec.StoredInput; stored != nil && result.isNew && !a.recordFirst() {
		// One that stays is swept after a day.
		_ = l.Store.ReleaseUpload(object.Namespace, stored.Digest)
	}
	return result.run, nil
}

// clearName makes room for a run whose name or id is taken. It returns the run's own record if that is what it finds.
func (l *Ledger) clearName(a *Admission) (*store.Run, error) {
	object := a.Object
	former, err := l.Store.Work.RunNamed(objectKey(object))
	hasName := err == nil
	if errors.Is(err, store.ErrNotFound) {
		former, err = l.Store.Work.RunKnownAs(object.Namespace, cmp.Or(object.Spec.RunID, object.Name))
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case former.ID == a.id:
		return former, nil
	case former.Object != "" && (former.UID == "" || !hasName):
		return nil, store.ErrNameTaken
	case hasName:
		// Its object was deleted, and this one created in its place.
		return nil, IgnoreStale(l.DropRun(former.Ref()))
	}
	a.sharesID = true
	return nil, nil
}

func (c *change) newRun(a *Admission) *store.Run {
	object, spec := a.Object, &a.Object.Spec
	run := &store.Run{
		Lifecycle: c.begin(a.id, object.Namespace, object.Name),
		RunID:     cmp.Or(spec.RunID, object.Name), SharesID: a.sharesID, Agent: string(spec.Agent),
		Thread: store.ThreadRef{ID: a.id}, UntilIdle: spec.UntilIdle == nil || *spec.UntilIdle,
		Stage: store.StageBlocked, Trace: telemetry.NewRunTrace(object.Annotations[v1alpha1.AnnotationTraceparent]),
		Timeout: spec.Timeout, FollowTask: string(spec.FollowTask), Interrupts: spec.IfBusy == v1alpha1.IfBusyInterrupt,
	}
	if a.Prompt != "" {
		run.PromptDigest = store.Digest([]byte(a.Prompt))
	}
	run.FromGateway, run.Fingerprint = fromGateway(object), a.Fingerprint
	// A run that never joins its thread is still this resource's to erase.
	run.Thread.Resource = spec.Owner()
	run.UID = object.UID
	if !a.recordFirst() {
		return run
	}
	// A run that times out needs its object by then.
	timeout := spec.Timeout.Or(0)
	c.delayObject(&run.Lifecycle, min(a.Delay, cmp.Or(timeout, a.Delay)))
	run.ObjectDelay = a.Delay
	run.Prompt, run.StoredInput = spec.Prompt, spec.StoredInput
	if len(run.Prompt) > promptBytes {
		run.Prompt, run.StoredInput = "", StoredInput(a.Input, run.Prompt)
	}
	return run
}

// StoredInput returns what stands for messages in a spec. text is that of the last one.
func StoredInput(messages json.RawMessage, text string) *v1alpha1.StoredInput {
	start := text[:min(len(text), payload.InlineBytes)]
	stored := &v1alpha1.StoredInput{Digest: store.Digest(messages), Preview: *payload.PreviewOf([]byte(start))}
	stored.Bytes = int64(len(messages))
	return stored
}

func (c *change) admitRun(run *store.Run, a *Admission) error {
	object, spec := a.Object, &a.Object.Spec
	refuse := func(reason, message string) error {
		return c.failRun(run, event.Error{Reason: reason, Message: message})
	}
	if begun(object.Status.Progress) || madeFromRecord(object) {
		return refuse(v1alpha1.ReasonRecordLost, lostMessage)
	}
	if spec.RetryOf != "" {
		return refuse(v1alpha1.ReasonInvalidSpec, retryByHand)
	}
	problem := errors.Join(a.badID, checkDepth("context", spec.Context), checkDepth("outputSchema", spec.OutputSchema))
	if problem != nil {
		return refuse(v1alpha1.ReasonInvalidSpec, problem.Error())
	}
	run.Options = spec.RunOptions
	if spec.Context != nil {
		run.Context = c.Keep(run.ID, spec.Context.Raw)
	}
	if spec.FollowTask != "" {
		return c.admitFollower(run, a)
	}
	if a.Input == nil && a.upload.IsZero() {
		return refuse(v1alpha1.ReasonRecordLost, "storedInput: the database has no messages with this digest")
	}
	if a.Input == nil {
		run.Input = c.Copy(run.ID, a.upload)
	} else {
		run.Input = c.Keep(run.ID, a.Input)
	}
	if spec.Memory != nil {
		err := c.joinThread(run, *spec.Memory)
		if _, conflicts := errors.AsType[*ThreadConflict](err); conflicts && !a.recordFirst() {
			return refuse(v1alpha1.ReasonThreadConflict, "memory.resource: "+err.Error())
		} else if err != nil {
			return err
		}
	}
	if len(a.chat.MessageIDs) > 0 {
		if err := c.joinChat(run, a.chat); err != nil || !run.Open() {
			return err
		}
	}
	switch {
	case CancelRequested(object):
		return c.stopRun(run, v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, CancelledByAnnotation)
	case a.Agent != nil:
		c.queue(run, a.Agent)
	default:
		c.SaveRun(run)
	}
	return nil
}

// admitFollower starts a run that has no message, only a task to wait for.
func (c *change) admitFollower(run *store.Run, a *Admission) error {
	followable := c.LiveCalls(func(call *store.Call) bool {
		isNamed := a.followed != nil && call.ID == a.followed.ID
		return isNamed && call.Mode == store.ModeBackground && call.Thread.ID != ""
	})
	if len(followable) == 0 {
		return c.failRun(run, event.Error{
			Reason:  v1alpha1.ReasonInvalidSpec,
			Message: fmt.Sprintf("followTask: %q is not an open background task of a run", a.Object.Spec.FollowTask),
		})
	}
	run.Thread, run.UntilIdle, run.Stage = followable[0].Thread, true, store.StageIdle
	if a.Agent != nil {
		run.OnTurnFinished, run.OnRunFinished = a.Agent.Spec.OnTurnFinished, a.Agent.Spec.OnRunFinished
	}
	c.SaveRun(run)
	return c.takeOver(run, followable[0])
}
