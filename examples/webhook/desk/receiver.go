package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

const (
	limitEuros   = 100
	maxBodyBytes = 1 << 20
)

// receiver takes the tool's onSuspended callbacks.
type receiver struct {
	signature *standardwebhooks.Webhook
	gateway   *client.Client
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The signature covers the bytes as they came, so it is checked before they are parsed.
	if err := rc.signature.Verify(body, r.Header); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	if err := rc.answer(r.Context(), body); err != nil {
		// After any response but a 2xx, the callback comes again.
		log.Printf("Could not answer: %v", err)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (rc *receiver) answer(ctx context.Context, body []byte) error {
	var event wire.Event
	if err := json.Unmarshal(body, &event); err != nil {
		return err
	}
	if event.Type != wire.TaskSuspended {
		return nil
	}
	task, err := event.Task()
	if err != nil {
		return err
	}
	var asked expense
	if err := json.Unmarshal(task.SuspendPayload, &asked); err != nil {
		return err
	}
	if asked.Euros > limitEuros {
		log.Printf("Left %s to a person", task.ID)
		return nil
	}

	// With the suspension's number and the record's id, a callback that comes twice can answer neither a later
	// question nor a later task with the same name.
	yes := wire.Resume{ResumeData: json.RawMessage("true"), Suspension: task.Suspension, RecordID: task.RecordID}
	_, err = rc.gateway.In(task.Namespace).ResumeTask(ctx, task.ID, yes)
	if errors.Is(err, client.ErrConflict) || errors.Is(err, client.ErrNotFound) {
		// Somebody else was first, or the task is gone.
		return nil
	}
	return err
}
