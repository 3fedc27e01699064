package gateway

import (
	"cmp"

	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

func (g *Gateway) listRequests(x *exchange) error {
	step, stepErr := x.count("step", 0, 1)
	page, err := x.page(0)
	if err := cmp.Or(stepErr, err); err != nil {
		return err
	}
	requests, err := g.Service.Requests(x.Context(), x.caller, x.runRef(x.PathValue("run")), step, page)
	if err != nil {
		return err
	}
	list := x.newListReply("requests")
	if err := requests.Each(x.Context(), func(request *store.Request) error {
		x.values = claimedValues{x, g.Store.ValuesOf(request)}
		return list.add(render.Request(request))
	}); err != nil {
		return err
	}
	return list.end(wire.RequestList{Total: requests.Total})
}
