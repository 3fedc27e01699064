package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

func (g *Gateway) listTriggers(x *exchange) error {
	if err := x.authorizeList(service.Triggers); err != nil {
		return err
	}
	var objects v1alpha1.AgentTriggerList
	if err := g.listObjects(x, &objects); err != nil {
		return err
	}
	triggers := make([]wire.Trigger, len(objects.Items))
	for i := range objects.Items {
		triggers[i] = render.Trigger(&objects.Items[i])
	}
	slices.SortFunc(triggers, func(a, b wire.Trigger) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.ID, b.ID))
	})
	return x.reply(http.StatusOK, wire.TriggerList{Triggers: triggers})
}
