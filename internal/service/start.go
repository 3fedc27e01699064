package service

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/enduser"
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
	// Fingerprint, if set, refuses a run that has the ID but was started with another fingerprint.
	Fingerprint string

	// user is set once an end user's request has its stored ids.
	user *enduser.User
}

// Start starts the run that a request asks for. If its ID has a run already, it returns that one.
func (s *Service) Start(ctx context.Context, caller Caller, request *RunRequest) (*store.Run, error) {
	run, err := s.start(ctx, caller, request)
	return caller.EndUser().ShowRun(run), err
}

func (s *Service) start(ctx context.Context, caller Caller, asked *RunRequest) (*store.Run, error) {
	request, err := s.asStored(caller, asked)
	if err != nil {
		return nil, err
	}
	if request.ID != "" {
		_, err := s.Store.Work.RunKnownAs(request.Namespace, request.ID)
		if errors.Is(err, store.ErrFailed) {
			// To ask again would double the wait.
			return nil, err
		}
		if !errors.Is(err, store.ErrNotFound) || request.Messages == nil {
			return s.attach(ctx, caller, asked)
		}
	}
	if err := authorizeOwn(ctx, caller, Action{"create", Runs, request.Namespace, ""}); err != nil {
		return nil, err
	}
	admission, err := s.admission(ctx, request)
	if err != nil {
		return nil, err
	}
	admission.Fingerprint = request.Fingerprint
	run, err := s.withinOpenRuns(request.user, request.Namespace, request.ID, func() (*store.Run, error) {
		return s.createRun(ctx, admission)
	})
	if apierrors.IsAlreadyExists(err) || errors.Is(err, store.ErrNameTaken) {
		return s.attach(ctx, caller, asked)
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

// attach returns the run that a repeated request has started before.
func (s *Service) attach(ctx context.Context, caller Caller, request *RunRequest) (*store.Run, error) {
	run, err := s.run(ctx, caller, "get", request.RunRef)
	if err != nil || request.Fingerprint == "" || run.Fingerprint == "" {
		return run, err
	}
	if run.Fingerprint != request.Fingerprint {
		return nil, invalid("runId", "was used before, for other messages or another thread")
	}
	return run, nil
}
