package pod

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

// Reasons why the attempt of a pod tool fails, besides those that every runner has.
const (
	ReasonInvalidImage       = "InvalidImage"
	ReasonImagePullFailed    = "ImagePullFailed"
	ReasonCommandNotFound    = "CommandNotFound"
	ReasonUnschedulable      = "Unschedulable"
	ReasonQuotaExceeded      = "QuotaExceeded"
	ReasonPodRefused         = "PodRefused"
	ReasonPodNotStarted      = "PodNotStarted"
	ReasonManagerUnreachable = "ManagerUnreachable"
	ReasonOutOfMemory        = "OutOfMemory"
	ReasonPodDeleted         = "PodDeleted"
	ReasonPodFailed          = "PodFailed"
)

const maxMessageBytes = 4 << 10

var (
	errTimedOut = failure(v1alpha1.ReasonTimedOut, "the command did not finish in time")
	// missingSecret matches the kubelet's words for a Secret, or a key of one, in a variable or a volume.
	missingSecret = regexp.MustCompile(
		`secrets? "[^"]*" not found|couldn't find key \S+ in Secret|non-existent secret key`)
)

func failure(reason, message string) *runner.Error {
	return &runner.Error{Reason: reason, Message: jsonvalue.Shorten(message, maxMessageBytes)}
}

func permanent(reason, message string) *runner.Error {
	err := failure(reason, message)
	err.Permanent = true
	return err
}

// refusal explains why the API server did not create a pod. It returns nil if the server gave no answer.
func refusal(err error) *runner.Error {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return nil
	}
	message := "the pod could not be created: " + err.Error()
	switch {
	case apierrors.IsForbidden(err) && containsAny(message, "exceeded quota", "status unknown for quota"):
		return failure(ReasonQuotaExceeded, message)
	case apierrors.IsForbidden(err) && strings.Contains(message, "error looking up service account"):
		return failure(ReasonPodRefused, message)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return permanent(ReasonPodRefused, message)
	default:
		return failure(ReasonPodRefused, message)
	}
}

// obstacle returns what keeps the tool's container from starting, if the pod's status says.
func obstacle(pod *corev1.Pod) *runner.Error {
	if scheduled := conditionOf(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse &&
		scheduled.Reason != corev1.PodReasonSchedulingGated {
		return failure(ReasonUnschedulable, "no node can take the pod: "+scheduled.Message)
	}
	for _, status := range startupStatuses(pod) {
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "InvalidImageName":
			return permanent(ReasonInvalidImage, fmt.Sprintf("%q is not a valid image name: %s", status.Image, waiting.Message))
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError",
			"RegistryUnavailable", "SignatureValidationFailed":
			message := fmt.Sprintf("the image %s could not be pulled: %s", status.Image, waiting.Message)
			return failure(ReasonImagePullFailed, message)
		case "CreateContainerConfigError", "CreateContainerError":
			return notStarted(waiting.Message)
		}
	}
	return nil
}

func notStarted(cause string) *runner.Error {
	reason := ReasonPodNotStarted
	if missingSecret.MatchString(cause) {
		reason = v1alpha1.ReasonSecretNotFound
	}
	return failure(reason, "the pod could not start: "+cause)
}

// hasEnded reports whether the tool's container has ended or never will start. Sidecars do not count.
func hasEnded(pod *corev1.Pod) bool {
	return statusOf(pod, toolContainer).State.Terminated != nil ||
		pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func evicted(name, cause string) *runner.Error {
	return runner.Interrupted(fmt.Sprintf("the pod %s was evicted or lost its node: %s", name, cause))
}

// explainEnd explains a pod that ended or went without a report.
func explainEnd(pod *corev1.Pod) *runner.Error {
	if disrupted := conditionOf(pod, corev1.DisruptionTarget); disrupted.Status == corev1.ConditionTrue {
		return evicted(pod.Name, cmp.Or(disrupted.Message, disrupted.Reason))
	}
	if slices.Contains([]string{"Evicted", "NodeLost", "NodeShutdown", "Terminated", "Preempting"}, pod.Status.Reason) {
		return evicted(pod.Name, pod.Status.Message)
	}
	if pod.DeletionTimestamp != nil {
		return deleted(pod.Name)
	}
	if pod.Status.Reason != "" {
		return notStarted(cmp.Or(pod.Status.Message, pod.Status.Reason))
	}
	for _, status := range startupStatuses(pod) {
		ended := status.State.Terminated
		if ended == nil || (ended.ExitCode == 0 && status.Name != toolContainer) {
			continue
		}
		switch ended.Reason {
		case "OOMKilled":
			return outOfMemory(pod)
		case "Unknown", "ContainerStatusUnknown":
			return runner.Interrupted(fmt.Sprintf("the node lost the containers of the pod %s", pod.Name))
		case "StartError":
			return notStarted(ended.Message)
		default:
			message := fmt.Sprintf("the container %s exited with code %d before the outcome was reported. %s",
				status.Name, ended.ExitCode, ended.Message)
			return failure(ReasonPodFailed, strings.TrimSpace(message))
		}
	}
	return failure(ReasonPodFailed, fmt.Sprintf("the pod %s ended before the outcome was reported", pod.Name))
}

func deleted(name string) *runner.Error {
	return failure(ReasonPodDeleted, fmt.Sprintf("the pod %s was deleted before the outcome was reported", name))
}

func outOfMemory(pod *corev1.Pod) *runner.Error {
	message := "the command ran out of memory"
	if limit, ok := toolOf(pod).Resources.Limits[corev1.ResourceMemory]; ok {
		message += ", with a limit of " + limit.String()
	}
	return failure(ReasonOutOfMemory, message)
}

// startupStatuses returns the statuses of the init containers, and then that of the tool's.
func startupStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return append(slices.Clone(pod.Status.InitContainerStatuses), statusOf(pod, toolContainer))
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
