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
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// admission fills in a trigger's template, and checks that the run could be admitted.
func (s *Starter) admission(
	ctx context.Context, object *v1alpha1.AgentTrigger, o occasion,
) (admission ledger.Admission, err error) {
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
	admission = ledger.Admission{Object: run, Input: setInput(spec, o.data)}

	// The run of an agent that is missing waits for it. A time to live is kept by the object.
	agent, err := s.Intake.Catalog.AgentObject(ctx, run.Namespace, string(spec.Agent))
	if err == nil && spec.TTLAfterFinished == "" {
		admission.Delay = min(agent.Spec.ObjectDelay.Or(0), s.MaxObjectDelay)
	}
	if spec.Memory != nil && object.Spec.Concurrency() == v1alpha1.ConcurrencyReplace {
		// No run is to be cancelled for one that cannot take its place.
		if err := s.Intake.Ledger.CheckThread(run.Namespace, *spec.Memory); err != nil {
			return admission, orThreadConflict(err)
		}
	}
	if admission.Delay > 0 {
		return admission, nil
	}
	// The object is created after the record, by when a quota or an admission rule could no longer tell the sender.
	err = s.Client.Create(ctx, run.DeepCopy(), client.DryRunAll)
	if intake.IsRefusal(err) {
		skip := skipped(v1alpha1.ReasonObjectRefused, "the API server refused the run: %v", err)
		if o.data != "" {
			skip.Message, skip.Cause = "the API server refused the run, and the sender was told why", err
		}
		return admission, skip
	}
	return admission, err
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
