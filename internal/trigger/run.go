package trigger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// admission fills in a trigger's template. It fails with a *Skipped while a daily budget of the agent is spent.
func (s *Starter) admission(ctx context.Context, object *v1alpha1.AgentTrigger, o occasion) (ledger.Admission, error) {
	run := &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: ledger.ObjectName(object.Name, rand.Text())},
		Spec:       *object.Spec.Run.DeepCopy(),
	}
	spec := &run.Spec
	Own(run, store.TriggerRef{Name: object.Name, UID: object.UID, TTL: spec.TTLAfterFinished})
	if o.thread != "" {
		spec.Memory = &v1alpha1.RunMemory{Thread: o.thread, Resource: resourceOf(object)}
	} else if object.Spec.Webhook != nil && spec.Memory == nil {
		// One erasure then reaches all that senders have said.
		spec.Resource = resourceOf(object)
	}
	admission := ledger.Admission{Object: run, Input: setInput(spec, o.data)}

	// The run of an agent that is missing waits for it.
	if agent, err := s.Intake.Catalog.AgentObject(ctx, run.Namespace, string(spec.Agent)); err == nil {
		// Only an object keeps a time to live.
		if spec.TTLAfterFinished == "" {
			admission.Delay = min(agent.Spec.ObjectDelay.Or(0), s.MaxObjectDelay)
		}
		return admission, s.checkBudget(agent, spec)
	}
	return admission, nil
}

func (s *Starter) checkBudget(agent *v1alpha1.Agent, spec *v1alpha1.AgentRunSpec) error {
	now, thread := s.Clock.Now(), ""
	if spec.Memory != nil {
		thread = spec.Memory.Thread
	}
	spent, err := budget.CheckNew(s.store.Work, agent, thread, spec.Owner(), now)
	if spent == nil {
		return err
	}
	return &Skipped{Reason: v1alpha1.ReasonBudgetExhausted, Message: spent.Message, RetryAfter: spent.Until.Sub(now)}
}

// checkObject tries a run's object on the API server, unless the agent delays its objects. It is created after the
// record, by when a quota or an admission rule could no longer keep the run from starting.
func (s *Starter) checkObject(ctx context.Context, admission ledger.Admission, hasBody bool) error {
	if admission.Delay > 0 {
		return nil
	}
	err := s.Client.Create(ctx, admission.Object.DeepCopy(), client.DryRunAll)
	if !intake.IsRefusal(err) {
		return err
	}
	if !hasBody {
		return skipped(v1alpha1.ReasonObjectRefused, "the API server refused the run: %v", err)
	}
	skip := skipped(v1alpha1.ReasonObjectRefused, "the API server refused the run, and the sender was told why")
	skip.Cause = err
	return skip
}

// replace cancels a trigger's earlier runs, unless the new one could not take their place on its thread.
func (s *Starter) replace(earlier []*store.Run, run *v1alpha1.AgentRun) error {
	records := s.Intake.Ledger
	if len(earlier) > 0 && run.Spec.Memory != nil {
		if err := records.CheckThread(run.Namespace, *run.Spec.Memory); err != nil {
			return orThreadConflict(err)
		}
	}
	const message = "its trigger started a newer run, and has concurrencyPolicy Replace"
	for _, old := range earlier {
		err := records.StopRun(old.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonReplaced, message)
		if ledger.IgnoreStale(err) != nil {
			return err
		}
	}
	return nil
}

// Own marks the object of a run as a trigger's, with which it is deleted.
func Own(run *v1alpha1.AgentRun, trigger store.TriggerRef) {
	labels := map[string]string{
		v1alpha1.LabelCreatedBy: v1alpha1.CreatedByTrigger,
		v1alpha1.LabelAgent:     string(run.Spec.Agent),
		v1alpha1.LabelTrigger:   trigger.Name,
	}
	for key, value := range labels {
		// A name may be longer than a label's value.
		if len(validation.IsValidLabelValue(value)) == 0 {
			metav1.SetMetaDataLabel(&run.ObjectMeta, key, value)
		}
	}
	run.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "AgentTrigger", Name: trigger.Name, UID: trigger.UID,
		Controller: new(true),
	}}
	run.Spec.TTLAfterFinished = trigger.TTL
}

// setInput adds data to the last message of a spec, and returns all of its messages. Unless they are one short text,
// it leaves the spec only referring to them.
func setInput(spec *v1alpha1.AgentRunSpec, data string) json.RawMessage {
	last := &spec.Prompt
	if count := len(spec.Messages); count > 0 {
		last = &spec.Messages[count-1].Content
	}
	if data != "" {
		*last += "\n\n" + data
	}
	input := ledger.MessagesOf(spec)
	if len(spec.Messages) > 0 || len(spec.Prompt) > payload.InlineBytes {
		spec.StoredInput = ledger.StoredInput(input, *last)
		spec.Prompt, spec.Messages = "", nil
	}
	return input
}

func orThreadConflict(err error) error {
	if conflict, ok := errors.AsType[*ledger.ThreadConflict](err); ok {
		skip := skipped(v1alpha1.ReasonThreadConflict, "the run's thread belongs to another resource")
		skip.Cause = conflict
		return skip
	}
	return err
}
