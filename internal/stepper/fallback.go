package stepper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// quickRetries bounds the pauses within one step of a run that can wait in a better way.
const quickRetries = 10 * time.Second

// modelKey names one of an agent's models by its place: 0 for its own, and then its fallbacks.
type modelKey struct {
	namespace, agent string
	place            int
}

// askInTurn gets a reply from the first of an agent's models that gives one. It fails as Client.Step does.
//
// If the agent's own model rejects the request however much is left out, that is the result. If all fail, the result
// is the failure that leaves the most hope.
func (s *Stepper) askInTurn(
	ctx context.Context, run *store.Run, w *window, request model.Request, relay *relay, meter *meter,
) (*model.Reply, error) {
	agent := w.agent
	request.OnFailure = relay.noteFailure
	switch {
	case run.ModelWait.Tries > 0:
		request.RetryFor = model.NoRetries
	case s.Model.Patience() > 0 || run.Tasks.Total > 0 || run.BuildsOnTasks:
		request.RetryFor = quickRetries
	}
	endpoints := append([]model.Endpoint{agent.Endpoint}, agent.Fallbacks...)
	failures := make([]*model.Error, len(endpoints))
	for _, key := range s.inOrder(agent) {
		endpoint := endpoints[key.place]
		relay.model = endpoint.Spec.Name
		recordReply := telemetry.StartStep(ctx, run, endpoint.Spec.Name)
		meter.latest = v1alpha1.Usage{}
		reply, err := s.ask(ctx, w, endpoint, request, relay, meter)
		recordReply(reply, meter.latest)
		failure, failed := errors.AsType[*model.Error](err)
		if !failed || failure.Rejected && key.place == 0 {
			return reply, err
		}
		failures[key.place] = failure
		if !failure.Rejected && len(endpoints) > 1 {
			s.demote(key)
		}
	}
	return nil, slices.MaxFunc(failures, func(a, b *model.Error) int { return cmp.Compare(hope(a), hope(b)) })
}

func hope(failure *model.Error) int {
	switch {
	case failure.Transient:
		return 3
	case failure.Outage:
		return 2
	case failure.Rejected:
		return 1
	default:
		return 0
	}
}

// inOrder returns an agent's models, with those that have just failed last.
func (s *Stepper) inOrder(agent *catalog.Agent) []modelKey {
	var healthy, failing []modelKey
	for place := range 1 + len(agent.Fallbacks) {
		key := modelKey{agent.Namespace, agent.Name, place}
		if _, demoted := s.demoted.Load(key); demoted {
			failing = append(failing, key)
		} else {
			healthy = append(healthy, key)
		}
	}
	return append(healthy, failing...)
}

// demote spares the steps of the next while the retries of a model that is down.
func (s *Stepper) demote(key modelKey) {
	if _, already := s.demoted.LoadOrStore(key, true); !already {
		time.AfterFunc(s.Model.Cooldown(), func() { s.demoted.Delete(key) })
	}
}
