package ledger

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// Builtin carries out a call of a built-in tool within the change that stores its step. The call thus has no
// record and no attempt, and takes effect exactly once. It gives a result, or a failure for the model to read.
type Builtin func(c *change, run *store.Run) (result json.RawMessage, failure *event.Error, err error)

// Returning returns the Builtin of a call whose result is known before its step is stored.
func Returning(result json.RawMessage) Builtin {
	return func(*change, *store.Run) (json.RawMessage, *event.Error, error) { return result, nil, nil }
}

func (c *change) callBuiltin(run *store.Run, reply *store.Reply, builtin Builtin) error {
	result, failure, err := builtin(c, run)
	switch {
	case err != nil:
		return err
	case failure != nil:
		return c.setResult(run, reply, nil, payload.Value{}, failure)
	default:
		return c.setResult(run, reply, nil, c.Keep(run.ID, result), nil)
	}
}
