package client

import (
	"context"
	"encoding/json"

	"github.com/offstage-dev/offstage/wire"
)

// ListTriggers returns the AgentTriggers, with what each last did.
func (c *Client) ListTriggers(ctx context.Context) (wire.TriggerList, error) {
	return fetch[wire.TriggerList](ctx, c, get(nil, "triggers"))
}

// RunTrigger starts a trigger's run now. A body, if it is not nil, stands for that of a delivery to its webhook.
// Each call starts another run.
func (c *Client) RunTrigger(ctx context.Context, name string, body json.RawMessage) (wire.Firing, error) {
	return fetch[wire.Firing](ctx, c, post(body, "triggers", name, "run"))
}
