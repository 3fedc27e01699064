// Package callbacks empties the outbox: it delivers each callback, and each request to stop a job, at least once.
package callbacks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/hook"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
	"github.com/offstage-dev/offstage/internal/workers"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/wire"
)

const (
	tryTimeout  = 30 * time.Second
	firstDelay  = time.Second
	maxDelay    = 10 * time.Minute
	giveUpAfter = 24 * time.Hour
	// bodyCost is how many times its size a body takes, with the copies that signing it makes.
	bodyCost = 3
	// wholeOutbox is the key that has every callback queued.
	wholeOutbox = "*"
)

// errNoBody is not worth another try, which would evaluate the same expression on the same event.
var errNoBody = errors.New("the callback has nothing to send")

// Courier delivers callbacks. Each has a goroutine while it is tried, so a receiver that hangs holds up no other.
type Courier struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Hooks   *hook.Registry
	// Guarded is for URLs from manifests, and Trusted for those from the manager's flags.
	Guarded, Trusted *http.Client
	// ManagerSigner returns what signs the manager's own callbacks, or nil.
	ManagerSigner func() (*standardwebhooks.Webhook, error)
	Clock         clock.WithTicker
	Memory        *memory.Share
	// StopJob makes one try at a delivery that stops a job, and is told whether it is the last.
	StopJob func(ctx context.Context, call *store.Call, isLast bool) error
}

// Run delivers the callbacks of all replicas until ctx ends, and then waits for the tries under way, until cutoff ends.
func (c *Courier) Run(ctx, cutoff context.Context) {
	const onFailure = "Could not deliver a callback; it will be tried again"
	queue := workers.NewQueue[string](c.Clock, onFailure, firstDelay, maxDelay)
	c.Store.Observe(func(changes *store.Changes) {
		for _, id := range changes.Deliveries {
			queue.Add(id)
		}
		if changes.Missed {
			queue.Add(wholeOutbox)
		}
	})
	queue.Add(wholeOutbox)
	tries := workers.NewGroup(queue.Done)
	queue.ServeIn(ctx, tries, func(ctx context.Context, id string) error {
		if id != wholeOutbox {
			return c.try(ctx, id)
		}
		ids, err := c.Store.Work.DeliveryIDs()
		for _, id := range ids {
			queue.Add(id)
		}
		return err
	})
	tries.Drain(cutoff, runner.ErrShutdown)
}

func (c *Courier) try(ctx context.Context, id string) error {
	delivery, err := c.Store.Work.Delivery(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if delivery.Occasion == store.JobAbandoned {
		return c.stopJob(ctx, delivery)
	}
	switch err := c.deliver(ctx, delivery); {
	case err == nil:
		telemetry.CallbackTried(delivery.Namespace, "delivered")
	case errors.Is(err, errNoBody):
		telemetry.CallbackTried(delivery.Namespace, "abandoned")
		log.FromContext(ctx).Error(err, "Giving up on a callback", "id", id, "namespace", delivery.Namespace)
	case c.Clock.Since(delivery.CreatedAt) < giveUpAfter:
		telemetry.CallbackTried(delivery.Namespace, "failed")
		return err
	default:
		telemetry.CallbackTried(delivery.Namespace, "abandoned")
		log.FromContext(ctx).Error(err, "Giving up on a callback",
			"id", id, "namespace", delivery.Namespace, "after", giveUpAfter)
	}
	return c.Store.DeleteDelivery(id)
}

func (c *Courier) stopJob(ctx context.Context, delivery *store.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if err := c.StopJob(ctx, delivery.Call, c.Clock.Since(delivery.CreatedAt) >= giveUpAfter); err != nil {
		return fmt.Errorf("stopping the job of task %s/%s: %w", delivery.Namespace, delivery.Call.Name, err)
	}
	return c.Store.DeleteDelivery(delivery.ID)
}

func (c *Courier) deliver(ctx context.Context, delivery *store.Delivery) error {
	claim := c.Memory.NewClaim()
	defer claim.Close()
	body, err := c.readBody(ctx, claim, delivery)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if function := delivery.Callback.Function; function != nil {
		event := wire.Event{ID: delivery.ID}
		if err := json.Unmarshal(body, &event); err != nil {
			return err
		}
		return c.Hooks.Call(ctx, function.Name, event)
	}

	if body, err = catalog.CallbackBody(&delivery.Callback, body); err != nil {
		return fmt.Errorf("%w: %w", errNoBody, err)
	}
	client := c.Guarded
	var signer *standardwebhooks.Webhook
	if delivery.FromManager {
		client = c.Trusted
		signer, err = c.ManagerSigner()
	} else if ref := delivery.Callback.SigningSecretRef; ref != nil {
		signer, err = c.Catalog.Signer(ctx, delivery.Namespace, *ref)
	}
	if err != nil {
		return err
	}
	return c.post(ctx, client, delivery, signer, body)
}

// readBody waits for the memory that a callback's body takes until it is delivered.
func (c *Courier) readBody(ctx context.Context, claim *memory.Claim, delivery *store.Delivery) ([]byte, error) {
	outline, largeBytes := render.Callback(delivery)
	cost := bodyCost
	if delivery.Callback.Body != "" {
		cost += memory.Cost
	}
	if largeBytes > payload.InlineBytes {
		if err := claim.Resize(ctx, cost*largeBytes); err != nil {
			return nil, err
		}
	}
	body := make([]byte, 0, len(outline)+largeBytes)
	err := payload.Expand(outline, c.Store.Work, func(piece []byte) error {
		body = append(body, piece...)
		return nil
	})
	return body, err
}

func (c *Courier) post(
	ctx context.Context, client *http.Client, delivery *store.Delivery, signer *standardwebhooks.Webhook, body []byte,
) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(delivery.Callback.URL), bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	now := c.Clock.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, delivery.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if signer != nil {
		signature, err := signer.Sign(delivery.ID, now, body)
		if err != nil {
			return err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}

	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The path of a webhook's URL is often a secret.
		return fmt.Errorf("POST to %s: %w", request.URL.Host, failed.Err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("POST to %s: %s", request.URL.Host, response.Status)
	}
	return nil
}
