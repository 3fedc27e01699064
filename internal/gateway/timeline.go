package gateway

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/timeline"
	"github.com/offstage-dev/offstage/wire"
)

const (
	timelinesPerPage    = 20
	maxTimelinesPerPage = 100
	// outputPageBytes is roughly the most of a task's output that one reply holds. A piece counts as pieceBytes more
	// than its text.
	outputPageBytes = 1 << 20
	pieceBytes      = 48
)

func (g *Gateway) timelineOf(x *exchange, run *store.Run) (wire.Timeline, error) {
	prompt, err := g.Service.Prompt(x.Context(), run)
	if err != nil {
		return wire.Timeline{}, err
	}
	builder := timeline.New(run, prompt)
	err = g.Service.ReadTurns(x.Context(), run, func(id int64, e *event.Event) error {
		builder.Add(id, e)
		return nil
	})
	return builder.Timeline(), err
}

func (g *Gateway) getTimeline(x *exchange) error {
	run, err := g.run(x, x.PathValue("run"))
	if err != nil {
		return err
	}
	whole, err := g.timelineOf(x, run)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, whole)
}

// listThreadRuns counts pages from the newest run, and keeps each in the order of the conversation.
func (g *Gateway) listThreadRuns(x *exchange) error {
	page, err := x.page(timelinesPerPage)
	if err != nil {
		return err
	} else if page.Size == 0 || page.Size > maxTimelinesPerPage {
		return badRequest("perPage", "must be a whole number from 1 to %d", maxTimelinesPerPage)
	}
	page.Descending = true
	listing, err := g.Service.ThreadRuns(x.Context(), x.caller, x.threadRef(), page)
	if err != nil {
		return err
	}
	var runs []*store.Run
	if err := listing.Each(x.Context(), func(run *store.Run) error { runs = append(runs, run); return nil }); err != nil {
		return err
	}
	list := x.newListReply("runs")
	for _, run := range slices.Backward(runs) {
		whole, err := g.timelineOf(x, run)
		if err == nil {
			err = list.add(whole)
		}
		if err != nil {
			return err
		}
	}
	return list.end(wire.TimelineList{Paging: paging(page, listing.Total)})
}

func (g *Gateway) listOutput(x *exchange) (err error) {
	call, err := g.task(x)
	if err != nil {
		return err
	}
	var after int64
	if text := x.URL.Query().Get("after"); text != "" {
		if after, err = strconv.ParseInt(text, 10, 64); err != nil || after < 0 {
			return badRequest("after", "must be the id of a piece of output")
		}
	}
	list, size := x.newListReply("output"), 0
	left, err := g.Service.ReadOutput(x.Context(), call, after, func(id int64, e *event.Event) (bool, error) {
		text, err := render.OutputText(e, g.loader(x))
		if err != nil || text == "" {
			return true, err
		}
		size += pieceBytes + len(text)
		return size < outputPageBytes, list.add(wire.Output{ID: id, Attempt: e.Attempt, Text: text})
	})
	if err != nil {
		return err
	}
	return list.end(wire.OutputList{HasMore: left})
}

// loader returns what reads a large value whole. Its memory stays claimed until the next page of the log is read.
func (g *Gateway) loader(x *exchange) ledger.Loader {
	return func(value payload.Value) (json.RawMessage, error) {
		if value.Payload != 0 {
			if err := x.reading.Resize(x.Context(), max(x.reading.Size(), memory.Cost*value.Size())); err != nil {
				return nil, err
			}
		}
		return g.Store.Load(value)
	}
}
