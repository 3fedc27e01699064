package pod

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/shim"
	"github.com/offstage-dev/offstage/runner"
)

// work describes the attempt to the shim in its pod.
func (r *Runner) work(ctx context.Context, attempt *runner.Attempt, pod *corev1.Pod) (*shim.Work, error) {
	secretEnv, err := r.secretEnv(ctx, pod)
	if err != nil {
		return nil, err
	}
	work := &shim.Work{
		Args:    attempt.Args,
		Context: attempt.Context,
		Env: map[string]string{
			"OFFSTAGE_TASK":            attempt.Task,
			"OFFSTAGE_RUN":             attempt.Run,
			"OFFSTAGE_THREAD":          attempt.Thread,
			"OFFSTAGE_RESOURCE":        attempt.Resource,
			"OFFSTAGE_ISSUER":          attempt.Issuer,
			"OFFSTAGE_ATTEMPT":         strconv.Itoa(int(attempt.Attempt)),
			"OFFSTAGE_SUSPENSION":      strconv.Itoa(int(attempt.Suspension)),
			"OFFSTAGE_IDEMPOTENCY_KEY": attempt.IdempotencyKey,
		},
		SecretEnv:     secretEnv,
		Grace:         time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second,
		MaxValueBytes: runner.MaxResultBytes,
	}
	if traceparent := attempt.Header.Get("Traceparent"); traceparent != "" {
		work.Env["TRACEPARENT"] = traceparent
	}
	if attempt.Resume != nil {
		work.SuspendPayload, work.ResumeData = attempt.Resume.Payload, attempt.Resume.Data
	}
	if !attempt.Deadline.IsZero() {
		work.Timeout = max(time.Until(attempt.Deadline), time.Nanosecond)
	}
	return work, nil
}

// secretEnv names the variables that the tool's container takes from Secrets.
func (r *Runner) secretEnv(ctx context.Context, pod *corev1.Pod) ([]string, error) {
	container := toolOf(pod)
	var names []string
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			names = append(names, variable.Name)
		}
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef == nil {
			continue
		}
		var secret corev1.Secret
		err := r.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretRef.Name}, &secret)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for key := range secret.Data {
			names = append(names, source.Prefix+key)
		}
	}
	return names, nil
}

// toolOf returns the tool's container, which admission may have put after a sidecar.
func toolOf(pod *corev1.Pod) corev1.Container {
	for _, container := range pod.Spec.Containers {
		if container.Name == toolContainer {
			return container
		}
	}
	return corev1.Container{}
}

func isPastDeadline(attempt *runner.Attempt) bool {
	return !attempt.Deadline.IsZero() && time.Now().After(attempt.Deadline)
}
