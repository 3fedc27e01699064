package service

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

// RunRequest asks for a run of an agent. Its ID may be empty.
type RunRequest struct {
	RunRef
	// Messages gives at least one. It is nil in a request that only attaches to a run.
	Messages Deferred[[]chat.Message]
	// Thread has no name if the run is to have no memory.
	Thread    ThreadRequest
	UntilIdle bool
	IfBusy    v1alpha1.IfBusy
	// Context is a JSON object for the run's tools.
	Context json.RawMessage
	Timeout v1alpha1.Duration
	// ExtraInstructions are added to those of Options, or else to the agent's.
	ExtraInstructions string
	Options           v1alpha1.RunOptions
	// Chat is set by Chat.
	Chat ledger.ChatTerms
	// Traceparent is the caller's W3C trace context. One that is not valid is ignored.
	Traceparent string
}

// Start starts the run that a request asks for. If its ID has a run already, it returns that one.
func (s *Service) Start(ctx context.Context, caller Caller, request *RunRequest) (*store.Run, error) {
	if request.ID != "" {
		_, err := s.Store.Work.RunKnownAs(request.Namespace, request.ID)
		if errors.Is(err, store.ErrFailed) {
			// To ask again would double the wait.
			return nil, err
		}
		if !errors.Is(err, store.ErrNotFound) || request.Messages == nil {
			return s.Run(ctx, caller, request.RunRef)
		}
	}
	if err := caller.Authorize(ctx, Action{"create", Runs, request.Namespace, ""}); err != nil {
		return nil, err
	}
	admission, err := s.admission(ctx, request)
	if err != nil {
		return nil, err
	}
	run, err := s.createRun(ctx, admission)
	if apierrors.IsAlreadyExists(err) || errors.Is(err, store.ErrNameTaken) {
		return s.Run(ctx, caller, request.RunRef)
	} else if err != nil {
		return nil, err
	}
	if err = s.labelThread(run, request.Thread); errors.Is(err, store.ErrFailed) {
		// The run is stored and will go on, so its request must not be refused.
		log.FromContext(ctx).Error(err, "Could not give a thread its title and metadata", "run", run.Name)
		return run, nil
	}
	return run, err
}
