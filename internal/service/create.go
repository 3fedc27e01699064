package service

import (
	"context"
	"crypto/rand"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

const createTimeout = 30 * time.Second

// runName returns the name of the object for a run's id, which may be any text.
func runName(runID string) string {
	if len(validation.IsDNS1123Subdomain(runID)) == 0 {
		return runID
	}
	return ledger.ObjectName("run", runID)
}

// runObject returns the object for a new run. It takes the namespace and the trace of the request that leads to it.
func runObject(request *RunRequest, spec v1alpha1.AgentRunSpec) *v1alpha1.AgentRun {
	object := &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: request.Namespace, Name: runName(spec.RunID),
			Labels: map[string]string{v1alpha1.LabelCreatedBy: v1alpha1.CreatedByGateway},
		},
		Spec: spec,
	}
	if spec.RunID == "" {
		object.Name = request.user.StoredID(ledger.ObjectName(string(spec.Agent), rand.Text()))
	}
	if len(validation.IsValidLabelValue(string(spec.Agent))) == 0 {
		object.Labels[v1alpha1.LabelAgent] = string(spec.Agent)
	}
	if traceparent := telemetry.Clean(request.Traceparent); traceparent != "" {
		object.Annotations = map[string]string{v1alpha1.AnnotationTraceparent: traceparent}
	}
	if len(request.Chat.MessageIDs) > 0 {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationChat, string(jsonvalue.Encode(request.Chat)))
	}
	return object
}

// createRun gives a run its record and, unless that may wait, its object. Every new run comes through here.
func (s *Service) createRun(ctx context.Context, admission ledger.Admission) (*store.Run, error) {
	// A request that was read whole is carried out, whether or not its client stays.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createTimeout)
	defer cancel()
	prepare := s.createObject
	if admission.Delay > 0 {
		prepare = s.checkObject
	}
	if err := prepare(ctx, admission); err != nil {
		return nil, err
	}
	admission.Refusable = true
	run, err := s.Intake.Admit(ctx, admission)
	if admission.Delay == 0 && admission.RefusedBy(err) {
		s.withdraw(ctx, admission.Object)
	}
	return run, err
}

func (s *Service) createObject(ctx context.Context, admission ledger.Admission) error {
	object := admission.Object
	if memory := object.Spec.Memory; memory != nil && memory.Resource != "" {
		if err := s.Ledger.CheckThread(object.Namespace, *memory); err != nil {
			return err
		}
	}
	if stored := object.Spec.StoredInput; stored != nil {
		// If this replica dies, the leader admits the run from its object.
		if err := s.Store.AddUpload(object.Namespace, stored.Digest, admission.Input); err != nil {
			return err
		}
	}
	err := s.Client.Create(ctx, object)
	if stored := object.Spec.StoredInput; stored != nil && err != nil && AsError(err).Kind != Unavailable {
		// No run will own these messages, so no erasure could find them.
		_ = s.Store.ReleaseUpload(object.Namespace, stored.Digest)
	}
	return err
}

// checkObject does what it can of the API server's work for a run that has no object yet.
func (s *Service) checkObject(ctx context.Context, admission ledger.Admission) error {
	object := admission.Object
	if object.Spec.RunID != "" {
		// An applied run may be so new that it has no record.
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(object), &v1alpha1.AgentRun{}); err == nil {
			return store.ErrNameTaken
		}
	}
	return intake.Validate(ctx, object)
}
