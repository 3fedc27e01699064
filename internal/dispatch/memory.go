package dispatch

import (
	"context"

	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// argumentCost is how many times its size a value takes while a tool has it: as it was read, and as it is sent.
const argumentCost = 3

// withArguments runs work once there is memory for the large values that a call's tool is given. It gives up when
// either context ends.
func (d *Dispatcher) withArguments(ctx, stopping context.Context, call *store.Call, work func()) {
	values := []payload.Value{call.Args, call.Context}
	if suspension := call.Suspension; suspension != nil {
		values = append(values, suspension.Payload, call.Answers[suspension.Number].Data)
	}
	size := 0
	for _, value := range values {
		size += value.Size() - len(value.JSON)
	}
	if size == 0 {
		work()
		return
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	claim := d.Memory.Arguments.NewClaim()
	defer claim.Close()
	if claim.Resize(waiting, argumentCost*size) == nil {
		work()
	}
}
