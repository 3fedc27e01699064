// Package http runs a tool as a POST to a URL. docs/tools-http.md gives the contract.
package http

import (
	"context"
	"net/http"

	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// Runner runs the attempts of Tools that have spec.http.
type Runner struct {
	client *http.Client
}

var _ runner.Runner = (*Runner)(nil)

// New returns a Runner that sends its requests through client, and follows redirects only
// within an origin. The client should have no timeout: each attempt's context decides.
func New(client *http.Client) *Runner {
	return &Runner{client: netguard.FollowWithinOrigin(client)}
}

// Run posts the attempt's arguments and reads the reply.
func (r *Runner) Run(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	outcome, err := r.call(ctx, attempt)
	if err != nil && ctx.Err() != nil {
		return runner.Outcome{}, context.Cause(ctx)
	}
	return outcome, err
}

func (r *Runner) call(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	spec := attempt.Tool.Spec.HTTP
	target, err := endpoint.New(spec.URL, spec.Headers, attempt.Header, attempt.CABundle)
	if err != nil {
		return runner.Outcome{}, err
	}
	request, err := newRequest(ctx, target, attempt)
	if err != nil {
		return runner.Outcome{}, err
	}
	if !attempt.Tool.Spec.Idempotent {
		endpoint.ForbidReplay(request.Header)
	}
	response, err := endpoint.Send(r.client, request)
	if err != nil {
		return runner.Outcome{}, target.Unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return runner.Outcome{}, target.Refused(response)
	}
	return readReply(ctx, target, response, attempt.Output)
}
