package service

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/trigger"
)

// ErrUnknownSender is returned for a delivery with a bad credential. One for a trigger that does not exist gets the
// same, so that strangers learn no names.
var ErrUnknownSender = errors.New("no trigger of this name has a webhook that accepts this token or signature")

// Delivery is a request to a trigger's webhook, from somebody who has yet to be known as its sender.
type Delivery struct {
	Header http.Header
	// Read gives the body as it was signed. Parse turns that into JSON, once the sender is known.
	Read  Deferred[[]byte]
	Parse func([]byte) (json.RawMessage, error)
}

// Deliver checks a delivery's credential, and starts its run if it calls for one. It may fail with a *trigger.Skipped.
func (s *Service) Deliver(
	ctx context.Context, key types.NamespacedName, delivery Delivery,
) (outcome trigger.Outcome, err error) {
	// The cache alone is asked, so that strangers cannot load the API server.
	object := &v1alpha1.AgentTrigger{}
	err = s.Client.Get(ctx, key, object)
	if apierrors.IsNotFound(err) || err == nil && object.Spec.Webhook == nil {
		return outcome, ErrUnknownSender
	} else if err != nil {
		return outcome, err
	}
	credential, err := s.Triggers.Credential(ctx, object)
	if _, unready := errors.AsType[*catalog.Problem](err); unready {
		return outcome, Errorf(Unavailable, "the trigger cannot check credentials now; its status says why")
	} else if err != nil {
		return outcome, Errorf(Unavailable, "the trigger's Secret could not be read")
	}
	if !credential.MayAccept(delivery.Header) {
		return outcome, ErrUnknownSender
	}
	raw, err := delivery.Read()
	if err != nil {
		return outcome, err
	}
	if !credential.Accepts(delivery.Header, raw) {
		return outcome, ErrUnknownSender
	}
	body, err := delivery.Parse(raw)
	if err != nil {
		return outcome, err
	}
	return s.Triggers.Deliver(ctx, object, trigger.Delivery{Header: credential.Strip(delivery.Header), Body: body})
}

// RunTrigger starts a trigger's run now, which needs the same right as the annotation. A body, if there is one, stands
// for that of a delivery. It may fail with a *trigger.Skipped.
func (s *Service) RunTrigger(
	ctx context.Context, caller Caller, key types.NamespacedName, readBody Deferred[json.RawMessage],
) (outcome trigger.Outcome, err error) {
	if err := caller.Authorize(ctx, Action{"patch", Triggers, key.Namespace, key.Name}); err != nil {
		return outcome, err
	}
	// It may have been applied or changed a moment ago.
	object := &v1alpha1.AgentTrigger{}
	found, err := s.readLive(ctx, key, object)
	if err != nil {
		return outcome, err
	} else if !found {
		return outcome, Errorf(NotFound, "trigger %q does not exist in namespace %q", key.Name, key.Namespace)
	}
	body, err := readBody()
	if err != nil {
		return outcome, err
	}
	if len(body) > 0 && object.Spec.Webhook == nil {
		return outcome, invalid("body", "trigger %q has a schedule, and only a webhook takes one", key.Name)
	}
	return s.Triggers.RunNow(ctx, object, trigger.Delivery{Body: body})
}
