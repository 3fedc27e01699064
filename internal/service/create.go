package service

import (
	"context"
	"crypto/rand"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/offstage-dev/offstage/api/v1alpha1"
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
		object.Name = ledger.ObjectName(string(spec.Agent), rand.Text())
	}
	if len(validation.IsValidLabelValue(string(spec.Agent))) == 0 {
		object.Labels[v1alpha1.LabelAgent] = string(spec.Agent)
	}
	if traceparent := telemetry.Clean(request.Traceparent); traceparent != "" {
		object.Annotations = map[string]string{v1alpha1.AnnotationTraceparent: traceparent}
	}
	return object
}

// createRun creates a run's object and gives it a record. Every new run comes through here.
func (s *Service) createRun(ctx context.Context, object *v1alpha1.AgentRun) (*store.Run, error) {
	// A request that was read whole is carried out, whether or not its client stays.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createTimeout)
	defer cancel()
	if err := s.Client.Create(ctx, object); err != nil {
		return nil, err
	}
	return s.Loop.Admit(ctx, object)
}
