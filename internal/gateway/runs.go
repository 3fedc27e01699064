package gateway

import (
	"cmp"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

var runStatuses = []string{"pending", "running", "suspended", "completed", "failed", "cancelled"}

func (g *Gateway) listRuns(x *exchange) (err error) {
	query := x.URL.Query()
	search := store.RunSearch{
		Namespace: x.namespace, Among: x.among, Agent: query.Get("agentId"), ThreadName: query.Get("threadId"),
		Resource: x.resourceFilter(), Text: query.Get("search"),
	}
	if search.From, search.To, err = x.dates(); err != nil {
		return err
	}
	if search.Phases, err = x.statuses(runStatuses); err != nil {
		return err
	}
	page, err := x.orderedPage()
	if err != nil {
		return err
	}
	list := x.newListReply("runs")
	add := func(run *store.Run) error { return list.add(render.Run(run)) }
	total, err := g.Service.ListRuns(x.Context(), x.caller, search, page, add)
	if err != nil {
		return err
	}
	return list.end(wire.RunList{Total: total})
}

// runRef names a run, which must be of the agent in the path if there is one.
func (x *exchange) runRef(id string) service.RunRef {
	return service.RunRef{Namespace: x.namespace, ID: id, Agent: x.PathValue("agent")}
}

func (g *Gateway) run(x *exchange, id string) (*store.Run, error) {
	return g.Service.Run(x.Context(), x.caller, x.runRef(id))
}

func (g *Gateway) getRun(x *exchange) error {
	run, err := g.run(x, x.PathValue("run"))
	if err != nil {
		return err
	}
	return x.replyRun(run)
}

func (x *exchange) replyRun(run *store.Run) error {
	return x.reply(http.StatusOK, render.WholeRun(run))
}

// replayRun serves a run's stream to EventSource, which reconnects after every end until it gets a 204.
func (g *Gateway) replayRun(x *exchange) error {
	run, err := g.run(x, x.PathValue("run"))
	if err != nil {
		return err
	}
	cursor, _, err := x.cursor()
	if err != nil {
		return err
	}
	maxIdleMs, err := x.count("maxIdleMs", 0, 1)
	if err != nil {
		return err
	}
	over, err := g.Service.NothingLeft(x.Context(), run, cursor)
	if err != nil {
		return err
	}
	if over {
		x.response.WriteHeader(http.StatusNoContent)
		return nil
	}
	return g.streamFrom(x, run, cursor, 0, time.Duration(maxIdleMs)*time.Millisecond)
}

type observeRequest struct {
	runID  string
	offset int32
}

func (o *observeRequest) readers() readers {
	return readers{"runId": idInto(&o.runID), "offset": countInto(&o.offset, 0), "requestContext": ignore}
}

func (g *Gateway) observeRun(x *exchange) error {
	var request observeRequest
	cursor, resumes, cursorErr := x.cursor()
	if err := cmp.Or(x.decode(request.readers()), cursorErr); err != nil {
		return err
	}
	run, err := g.run(x, request.runID)
	if err != nil {
		return err
	}
	if resumes {
		// A client that reconnects sends its first body again.
		request.offset = 0
	}
	return g.streamFrom(x, run, cursor, request.offset, 0)
}

func (g *Gateway) cancelRun(x *exchange) error {
	run, _, err := g.Service.CancelRun(x.Context(), x.caller, x.runRef(x.PathValue("run")))
	if err != nil {
		return err
	}
	return x.replyRun(run)
}

func (g *Gateway) abortRun(x *exchange) error {
	_, stopped, err := g.Service.CancelRun(x.Context(), x.caller, x.runRef(x.PathValue("run")))
	// An abort can overtake the request that starts its run. Mastra's client asks again after false, but not
	// after a 404.
	if err != nil && asProblem(err).status != http.StatusNotFound {
		return err
	}
	return x.reply(http.StatusOK, wire.Abort{Aborted: stopped})
}
