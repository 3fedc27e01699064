package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/openai"
	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/service"
)

// retryWindow is how long after a run has become idle a request may still be a retry of the one that started it.
// OpenAI's clients wait at most 8 s before each.
const retryWindow = time.Minute

func (g *Gateway) listModels(x *exchange) error {
	agents, err := g.Service.UsableAgents(x.Context(), x.caller, x.namespace)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, openai.ModelsOf(agents))
}

func (g *Gateway) getModel(x *exchange) error {
	agent, err := g.Service.Agent(x.Context(), x.caller, x.namespace, x.PathValue("agent"))
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, openai.ModelOf(agent))
}

func (*Gateway) refuseOpenAIRoute(x *exchange) error {
	return notFound("%s %s is not supported: of OpenAI's API, there are POST /v1/chat/completions and GET /v1/models",
		x.Method, x.URL.Path)
}

func (g *Gateway) complete(x *exchange) error {
	if err := g.Service.MayStart(x.Context(), x.caller, x.namespace); err != nil {
		return err
	}
	request, started, err := g.startCompletion(x)
	if err != nil {
		if asProblem(err).retryAfter > 0 {
			// A client would sleep through all of Retry-After, which for a budget may be hours.
			x.response.Header().Set("X-Should-Retry", "false")
		}
		return err
	}
	// A retry could only wait for the same run, or start another.
	x.response.Header().Set("X-Should-Retry", "false")
	x.response.Header().Set("X-Request-Id", started.ID)
	x.body.Release()
	if request.stream {
		return x.streamCompletion(started, request.withUsage)
	}
	whole, err := started.Whole(x.Context())
	if err != nil {
		return withRunStatus(err)
	}
	return x.reply(http.StatusOK, whole)
}

func (g *Gateway) startCompletion(x *exchange) (delivery completionDelivery, started *openai.Request, err error) {
	body, err := x.parseBody()
	if err != nil {
		return delivery, nil, err
	}
	request, err := readCompletionRequest(body, x.Header)
	if err != nil {
		return delivery, nil, err
	}
	run := &request.run
	run.Namespace, run.Traceparent = x.namespace, x.Header.Get("traceparent")
	if run.ID == "" {
		if run.ID, err = g.completionID(x, service.SeriesOf("chatcmpl", x.caller, run.Thread.Name, body.Raw)); err != nil {
			return delivery, nil, err
		}
	}
	started = &openai.Request{Client: g.replyClient(x), ID: run.ID}
	started.Run, err = g.Service.Start(x.Context(), x.caller, run)
	return request.completionDelivery, started, withOpenAIName(err)
}

// completionID returns the id for the run of a request that has no Idempotency-Key.
//
// OpenAI's clients send none by themselves, and they repeat a request that times out or loses its connection, where
// no header of ours can stop them. But they count their retries, so a retry takes up the run of its first attempt.
func (g *Gateway) completionID(x *exchange, series service.Series) (string, error) {
	if retries := x.Header.Get("X-Stainless-Retry-Count"); retries == "" || retries == "0" {
		return series.NewID(), nil
	}
	id, err := g.Service.LatestOf(x.Context(), x.caller, x.namespace, series)
	if err != nil || id == "" {
		return series.NewID(), err
	}
	run, err := g.run(x, id)
	if err != nil && asProblem(err).status == http.StatusNotFound {
		return series.NewID(), nil
	} else if err != nil {
		return "", err
	}
	idle := run.Phase.Final() || run.Phase == v1alpha1.PhaseSuspended
	if idle && time.Since(run.PhaseAt) > retryWindow {
		// That run was an earlier request's, and the first attempt of this one never arrived.
		return series.NewID(), nil
	}
	return id, nil
}

func (x *exchange) streamCompletion(request *openai.Request, withUsage bool) error {
	// OpenAI's clients do not miss [DONE].
	x.abortive = true
	frames := &eventStream{exchange: x}
	frames.Begin()
	err := request.Stream(x.Context(), frames, withUsage)
	if err == nil || errors.Is(err, errClientGone) {
		return err
	}
	if _, ofRun := errors.AsType[*openai.RunError](err); !ofRun {
		err = reply.Explain(x.Context(), err)
	}
	return cmp.Or(frames.Data(explainToOpenAI(asProblem(withRunStatus(err)))), frames.Flush())
}

// withRunStatus gives a run's failure a status that no client or proxy retries.
func withRunStatus(err error) error {
	if failure, ok := errors.AsType[*openai.RunError](err); ok {
		return &problem{status: http.StatusFailedDependency, Message: failure.Message, Reason: failure.Code}
	}
	return err
}

func explainToOpenAI(p *problem) json.RawMessage {
	var param string
	if len(p.Issues) > 0 {
		param = p.Issues[0].Field
	}
	return jsonvalue.Encode(openai.NewFailure(p.status, p.Message, param, p.Reason))
}
