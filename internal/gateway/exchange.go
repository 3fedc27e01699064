package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

// writeBytes is how much a client has to take within one write timeout.
const writeBytes = 256 << 10

// exchange is one authenticated request and its response.
type exchange struct {
	*http.Request
	response http.ResponseWriter
	caller   service.Caller
	grant    *grant
	// streaming says that the response is a stream of events.
	streaming bool
	// abortive says that the client would take a stream that ends early for a whole one.
	abortive bool
	explain  func(*problem) json.RawMessage
	// namespace is empty for all of them.
	namespace string
	// among holds those that all of them means, if the manager does not serve the whole cluster.
	among []string
	// answered says that the response's header has gone out.
	answered     bool
	writeTimeout time.Duration
	values       payload.Source
	store        *store.Store
	// body is the memory of the request until the response begins. reading is that of the response, from readers.
	body, reading *memory.Claim
	readers       *memory.Share
}

// reply answers with JSON. Large values in it may be placeholders, which are read and sent piece by piece.
func (x *exchange) reply(status int, body any) error {
	x.begin(status, "application/json")
	return payload.Expand(append(jsonvalue.Encode(body), '\n'), x.values, x.write)
}

func (x *exchange) begin(status int, contentType string) {
	x.response.Header().Set("Content-Type", contentType)
	x.response.Header().Set("X-Content-Type-Options", "nosniff")
	x.response.WriteHeader(status)
	x.answered = true
	x.body.Release()
}

// write sends part of the response, and gives up on a client that has stopped reading.
func (x *exchange) write(data []byte) error {
	for part := range slices.Chunk(data, writeBytes) {
		if err := x.cutOff(); err != nil {
			return err
		}
		if err := x.send(func() error {
			_, err := x.response.Write(part)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// flush sends what has been written, and lifts the deadline for the wait that may follow.
func (x *exchange) flush() error {
	control := http.NewResponseController(x.response)
	return cmp.Or(x.send(control.Flush), clientGone(control.SetWriteDeadline(time.Time{})))
}

var errClientGone = errors.New("the client has left or stopped reading")

// clientGone marks the error of a write to the client, which the database's own network errors must not be taken for.
func clientGone(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errClientGone, err)
}

// fail tells the client of an error if it still can, and logs one that is the manager's.
func (x *exchange) fail(ctx context.Context, route string, err error) {
	if x.answered {
		// The client sees only that the response breaks off, so the log alone can say why.
		if ctx.Err() == nil && !errors.Is(err, errClientGone) && !service.Stopping(err) {
			log.FromContext(ctx).Error(err, "Could not finish a response", "route", route)
		}
		header := x.response.Header()
		if x.abortive || header.Get("Content-Type") == "application/json" || header.Get(uiStreamHeader) != "" {
			// Part of a document must not end like a whole one, and the AI SDK does not look for [DONE].
			panic(http.ErrAbortHandler)
		}
		return
	}
	problem := asProblem(err)
	if problem.status == http.StatusInternalServerError || errors.Is(err, store.ErrFailed) {
		log.FromContext(ctx).Error(err, "Could not serve a request", "route", route)
	}
	switch problem.status {
	case http.StatusServiceUnavailable:
		x.response.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		wait := cmp.Or(problem.retryAfter, 5*time.Second)
		x.response.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	if identified := x.grant != nil && x.grant.Caller != nil; identified {
		problem = problem.shownTo(x.grant.EndUser())
	}
	if x.explain != nil {
		_ = x.reply(problem.status, x.explain(problem))
		return
	}
	_ = x.reply(problem.status, problem)
}
