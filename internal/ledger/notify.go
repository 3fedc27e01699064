package ledger

import (
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// notifyTask queues the callbacks of every level for something that happened to a task.
func (c *change) notifyTask(occasion store.Occasion, call *store.Call) {
	if call.Mode == store.ModeInline {
		return
	}
	var terms store.Terms
	if call.Terms != nil {
		terms = *call.Terms
	}
	manifests, manager := terms.OnComplete, c.ledger.OnComplete
	switch occasion {
	case store.TaskFailed:
		manifests, manager = terms.OnFailed, c.ledger.OnFailed
	case store.TaskSuspended:
		manifests, manager = terms.OnSuspended, c.ledger.OnSuspended
	case store.TaskCancelled:
		manifests, manager = terms.OnCancelled, c.ledger.OnCancelled
	}
	for i, callback := range slices.Concat(manifests, manager) {
		delivery := c.newDelivery(occasion, &call.Lifecycle, callback)
		delivery.FromManager = i >= len(manifests)
		task := *call
		task.Args, task.Result = c.Copy(delivery.ID, call.Args), c.Copy(delivery.ID, call.Result)
		task.Context, task.Shown, task.Images = payload.Value{}, payload.Value{}, payload.Value{}
		if call.Suspension != nil {
			task.Suspension = new(*call.Suspension)
			task.Suspension.Payload = c.Copy(delivery.ID, call.Suspension.Payload)
		}
		delivery.Call = &task
		c.AddDelivery(delivery)
	}
}

func (c *change) notifyRun(occasion store.Occasion, run *store.Run, callback *v1alpha1.Callback) {
	if callback == nil {
		return
	}
	delivery := c.newDelivery(occasion, &run.Lifecycle, *callback)
	delivery.Run = new(*run)
	delivery.Run.Text = c.Copy(delivery.ID, run.Text)
	delivery.Run.Context, delivery.Run.Options = payload.Value{}, v1alpha1.RunOptions{}
	c.AddDelivery(delivery)
}

func (c *change) newDelivery(
	occasion store.Occasion, about *store.Lifecycle, callback v1alpha1.Callback,
) *store.Delivery {
	return &store.Delivery{
		ID: "msg_" + digest(fmt.Sprint(about.ID, "/", c.Next())), Owner: about.ID, Namespace: about.Namespace,
		Callback: callback, Occasion: occasion, CreatedAt: c.Now,
	}
}
