package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/trigger"
	"github.com/offstage-dev/offstage/wire"
)

const (
	// maxDeliveryBytes is more than most models can read. A signature can be checked only after this much is read.
	maxDeliveryBytes = 1 << 20
	deliveryTimeout  = 30 * time.Second
)

var skipStatuses = map[string]int{
	v1alpha1.ReasonExpressionFailed: http.StatusUnprocessableEntity,
	v1alpha1.ReasonObjectRefused:    http.StatusForbidden,
	v1alpha1.ReasonEarlierRunOpen:   http.StatusTooManyRequests,
	v1alpha1.ReasonBudgetExhausted:  http.StatusTooManyRequests,
}

func (x *exchange) triggerKey() types.NamespacedName {
	return types.NamespacedName{Namespace: x.namespace, Name: x.PathValue("trigger")}
}

func (g *Gateway) deliverWebhook(x *exchange) error {
	delivery := service.Delivery{Header: x.Header, Read: x.readDelivery, Parse: parseDelivery}
	return x.replyFiring(g.Service.Deliver(x.Context(), x.triggerKey(), delivery))
}

func (g *Gateway) runTrigger(x *exchange) error {
	return x.replyFiring(g.Service.RunTrigger(x.Context(), x.caller, x.triggerKey(), func() (json.RawMessage, error) {
		raw, err := x.readDelivery()
		if err != nil {
			return nil, err
		}
		return parseDelivery(raw)
	}))
}

// readDelivery returns the body byte for byte.
func (x *exchange) readDelivery() ([]byte, error) {
	return x.receiveWithin(maxDeliveryBytes, deliveryTimeout, func(body io.Reader) ([]byte, error) {
		// A stranger gets memory for what it has sent, and not for what it says that it will.
		x.ContentLength = -1
		return x.readBody(body)
	})
}

// parseDelivery takes JSON under any content type, or in the form that is GitHub's default. A body may be empty.
func parseDelivery(raw []byte) (json.RawMessage, error) {
	if bytes.HasPrefix(raw, []byte("payload=")) {
		if form, err := url.ParseQuery(string(raw)); err == nil {
			raw = []byte(form.Get("payload"))
		}
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		return nil, nil
	}
	body, err := jsonvalue.Parse(raw)
	if err != nil {
		return nil, badRequest("body", "is not JSON: %v", err)
	}
	return body, nil
}

func (x *exchange) replyFiring(outcome trigger.Outcome, err error) error {
	skip, isSkip := errors.AsType[*trigger.Skipped](err)
	switch {
	case isSkip:
		return skipProblem(skip)
	case errors.Is(err, service.ErrUnknownSender):
		x.response.Header().Set("WWW-Authenticate", "Bearer")
		return problemf(http.StatusUnauthorized, "%v", err)
	case errors.Is(err, trigger.ErrOverloaded):
		return problemf(http.StatusServiceUnavailable, "%v", err)
	case err != nil:
		return err
	case outcome.Repeat:
		return x.reply(http.StatusOK, wire.Firing{Outcome: wire.FiringRepeat, RunID: outcome.Run})
	case outcome.Run == "":
		return x.reply(http.StatusOK, wire.Firing{Outcome: wire.FiringIgnored})
	}
	return x.reply(http.StatusAccepted, wire.Firing{Outcome: wire.FiringStarted, RunID: outcome.Run})
}

func skipProblem(skip *trigger.Skipped) *problem {
	refusal := problemf(cmp.Or(skipStatuses[skip.Reason], http.StatusConflict), "%v", cmp.Or[error](skip.Cause, skip))
	refusal.Reason, refusal.retryAfter = skip.Reason, skip.RetryAfter
	return refusal
}
