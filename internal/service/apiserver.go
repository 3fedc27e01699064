package service

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Unreachable reports whether a request to the API server got no answer.
func Unreachable(err error) bool {
	_, ok := errors.AsType[net.Error](err)
	return ok
}

// absent reports whether the API server says that an object does not exist. One that is starting gives a 404 that
// is no Status.
func absent(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// readLive reads an object from the API server, for one that may be too new for the cache. It reports whether that
// exists, which none with an illegal name does.
func (s *Service) readLive(ctx context.Context, key client.ObjectKey, object client.Object) (found bool, err error) {
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return false, nil
	}
	err = s.Live.Get(ctx, key, object)
	if absent(err) {
		return false, nil
	}
	return err == nil, err
}

var rbacDenial = regexp.MustCompile(`User ".*" cannot \w+ resource`)

// notForCaller reports whether a refusal is of the manager's own rights, which an API server denies until it has
// read its roles.
func notForCaller(err error) bool {
	if apierrors.IsForbidden(err) && rbacDenial.MatchString(err.Error()) {
		return true
	}
	return apierrors.IsUnauthorized(err) || apierrors.IsUnexpectedServerError(err)
}

// fromAPIServer passes on why the API server refused a run, in terms of the request's own fields.
func fromAPIServer(refused *apierrors.StatusError) *Error {
	status := refused.Status()
	switch {
	case apierrors.IsInvalid(refused) && status.Details != nil && len(status.Details.Causes) > 0:
		cause := status.Details.Causes[0]
		return invalid(strings.TrimPrefix(cause.Field, "spec."), "%s", strings.ReplaceAll(cause.Message, "spec.", ""))
	case status.Code/100 == 4 && !notForCaller(refused):
		return &Error{Kind: Refused, Code: status.Code, Message: "the API server refused: " + status.Message}
	default:
		return Errorf(Unavailable, "the API server failed: %s", status.Message)
	}
}
