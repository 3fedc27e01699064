package gateway

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
)

const (
	// bodyPatience is how long a request waits for the memory to read its body, before it is refused.
	bodyPatience = 2 * time.Second
	// stallPatience is how long a client may take no data while others wait for the memory that it holds.
	stallPatience = time.Second
	// partCost is what a reader holds while a large value passes: a part, its copy in the driver, and a write.
	partCost = 256<<10 + flushBytes
)

var errNoMemory = problemf(http.StatusServiceUnavailable, "this replica has no memory free for a body of this size now")

// claimMemory gives the exchange its claims, of no bytes yet, and returns what ends them.
func (x *exchange) claimMemory(budget *memory.Budget) (release func()) {
	x.body, x.reading, x.readers = budget.Requests.NewClaim(), budget.Readers.NewClaim(), budget.Readers
	x.Request = x.WithContext(memory.WithClaim(x.Context(), x.reading))
	x.values = claimedValues{x, x.values}
	return func() {
		x.body.Close()
		x.reading.Close()
	}
}

// readBody reads the request's body once there is memory for it and for its parsing.
func (x *exchange) readBody(body io.Reader) ([]byte, error) {
	fit := func(size int) error {
		if size <= memory.FreeBytes || x.body.TryResize(memory.Cost*size) {
			return nil
		}
		ctx, cancel := context.WithTimeoutCause(x.Context(), bodyPatience, errNoMemory)
		defer cancel()
		return x.body.Fit(ctx, size)
	}
	return memory.ReadAll(body, x.ContentLength, fit)
}

// claimedValues streams large values within the exchange's claim.
type claimedValues struct {
	exchange *exchange
	source   payload.Source
}

func (v claimedValues) Stream(value payload.Value, write func([]byte) error) error {
	x := v.exchange
	held := x.reading.Size()
	if err := x.reading.Resize(x.Context(), held+partCost); err != nil {
		return err
	}
	defer x.reading.TryResize(held)
	return v.source.Stream(value, write)
}

// send makes a write that may block. It drops a client that has stalled with memory which other readers wait for.
func (x *exchange) send(write func() error) error {
	control := http.NewResponseController(x.response)
	if err := control.SetWriteDeadline(time.Now().Add(x.writeTimeout)); err != nil {
		return clientGone(err)
	}
	if x.reading.Size() == 0 {
		return clientGone(write())
	}
	var mutex sync.Mutex
	var watch *time.Timer
	written := false
	mutex.Lock()
	watch = time.AfterFunc(stallPatience, func() {
		mutex.Lock()
		defer mutex.Unlock()
		switch _, _, waiting := x.readers.Usage(); {
		case written:
		case waiting > 0:
			_ = control.SetWriteDeadline(time.Now())
		default:
			watch.Reset(stallPatience / 4)
		}
	})
	mutex.Unlock()
	err := write()
	mutex.Lock()
	defer mutex.Unlock()
	written = true
	watch.Stop()
	return clientGone(err)
}
