package intake

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// deliberate matches the refusals of a quota, an admission policy and an admission webhook.
var deliberate = regexp.MustCompile(`exceeded quota|denied (the )?request`)

// IsRefusal reports whether the API server meant not to take a new object, as opposed to failing or starting up.
func IsRefusal(err error) bool {
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return true
	default:
		return apierrors.IsForbidden(err) && deliberate.MatchString(err.Error())
	}
}
