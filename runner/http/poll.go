package http

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/retry"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const maxRedirects = 5

// job is an attempt's job, for the time of one poll or one request to stop it.
type job struct {
	jobAddress
	client  *http.Client
	attempt *runner.Attempt
	spec    v1alpha1.HTTPJob
	// tool is the Tool's own URL. Every other address is reached from it, which decides who gets its headers.
	tool *endpoint.Endpoint
}

func (r *Runner) jobOf(attempt *runner.Attempt) (_ *job, err error) {
	j := &job{client: r.client, attempt: attempt, spec: jobSpec(attempt.Tool)}
	spec := attempt.Tool.Spec.HTTP
	if j.tool, err = endpoint.New(spec.URL, spec.Headers, attempt.Header, attempt.CABundle); err != nil {
		return nil, err
	}
	return j, json.Unmarshal(attempt.Job, &j.jobAddress)
}

// send makes a request with no body, to an address that is relative to base.
func (j *job) send(
	ctx context.Context, method string, base *endpoint.Endpoint, reference string,
) (*endpoint.Endpoint, *http.Response, error) {
	address, err := base.Resolve(reference)
	if err != nil {
		return nil, nil, base.Errorf("%s names an address that is not valid: %v", base, err)
	}
	target := j.tool.At(address)
	request, err := target.NewRequest(ctx, method, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Accept", cmp.Or(request.Header.Get("Accept"), "application/json, */*;q=0.5"))
	if j.tool.SameOrigin(address) {
		describeCall(request.Header, j.attempt)
		// A service that sees the key again may repeat its first reply.
		request.Header.Del(HeaderIdempotencyKey)
	}
	response, err := endpoint.Send(j.client, request)
	if err != nil {
		return nil, nil, target.Unanswered(err)
	}
	return target, response, nil
}

// Poll gets the job's status URL, and follows its redirects.
func (r *Runner) Poll(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	j, err := r.jobOf(attempt)
	if err != nil {
		return runner.Outcome{}, err
	}
	base, reference, isResult := j.tool, j.StatusURL, false
	for range maxRedirects + 1 {
		target, response, err := j.send(ctx, http.MethodGet, base, reference)
		if err != nil {
			return runner.Outcome{}, err
		}
		base, reference = target, response.Header.Get("Location")
		if response.StatusCode/100 != 3 || reference == "" {
			defer response.Body.Close()
			return j.read(ctx, target, response, isResult)
		}
		_ = response.Body.Close()
		isResult = isResult || response.StatusCode == http.StatusSeeOther
		if next, err := target.Resolve(reference); err == nil && !isResult && !target.SameOrigin(next) {
			return runner.Outcome{}, target.Errorf("%s redirects to another origin, which only a 303 may", target)
		}
	}
	return runner.Outcome{}, base.Errorf("%s is the last of more than %d redirects", base, maxRedirects)
}

// read interprets the reply to a poll. isResult says that a 303 led to it.
func (j *job) read(
	ctx context.Context, target *endpoint.Endpoint, response *http.Response, isResult bool,
) (runner.Outcome, error) {
	if response.StatusCode/100 != 2 {
		return runner.Outcome{}, refusedPoll(target, response)
	}
	accepted := response.StatusCode == http.StatusAccepted
	outcome, err := readReply(ctx, target, response, j.attempt.Output)
	if failure, ok := err.(*runner.Error); ok && !accepted { //nolint:errorlint // readReply wraps nothing.
		// Only a reply that broke off could be different the next time.
		isFinal := isResult || j.spec.Done == ""
		isUnreadable := isFinal && failure.Reason == v1alpha1.ReasonInvalidResult
		if failure.Permanent || isUnreadable {
			failure.Permanent = true
			return runner.Outcome{}, &runner.JobError{Failure: failure, Live: !isFinal}
		}
	}
	if outcome.Suspended {
		return outcome, err
	}
	// A 202 says that the job goes on, whatever its body is.
	if !accepted && (err != nil || isResult) {
		return outcome, err
	}
	return j.interpret(target, response, outcome.Value)
}

// refusedPoll tells a job that is lost from a fault that may pass, as that of a credential does when it is renewed.
func refusedPoll(target *endpoint.Endpoint, response *http.Response) error {
	failure := target.Refused(response)
	switch code := response.StatusCode; {
	case code == http.StatusNotFound, code == http.StatusGone:
		return runner.JobGone(failure)
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusTooEarly, !failure.Permanent:
		return failure
	default:
		return &runner.JobError{Failure: failure, Live: true}
	}
}

// interpret applies the Tool's expressions to a 2xx reply. Fields that only a finished job has may be missing until
// then, so an expression has to succeed only when its value is needed.
func (j *job) interpret(
	target *endpoint.Endpoint, response *http.Response, body json.RawMessage,
) (runner.Outcome, error) {
	spec, values := j.spec, valuesOf(response, body)
	var message string
	var problem error
	if spec.Error != "" {
		message, problem = errorField.String(spec.Error, values)
		if message != "" {
			return runner.Outcome{}, &runner.JobError{Failure: target.Errorf("%s", message)}
		}
	}
	done := response.StatusCode != http.StatusAccepted
	if spec.Done != "" {
		said, err := doneField.Bool(spec.Done, values)
		if err != nil && done {
			return runner.Outcome{}, invalidResult(target, err)
		}
		done = said
	}

	if !done {
		if spec.Progress != "" {
			body, _ = progressField.JSON(spec.Progress, values)
		}
		return runner.Outcome{Job: &runner.Job{
			Address: j.attempt.Job, Progress: body, PollAfter: pollAfter(spec, response),
		}}, nil
	}
	if problem == nil && spec.Result != "" {
		body, problem = resultField.JSON(spec.Result, values)
	}
	if problem != nil {
		failure := invalidResult(target, problem)
		failure.Permanent = true
		return runner.Outcome{}, &runner.JobError{Failure: failure}
	}
	return runner.Outcome{Value: body}, nil
}

func pollAfter(spec v1alpha1.HTTPJob, response *http.Response) time.Duration {
	return cmp.Or(retry.After(response.Header), spec.Interval.Or(0))
}

// StopJob sends the Tool's request to cancel.
func (r *Runner) StopJob(ctx context.Context, attempt *runner.Attempt) error {
	j, err := r.jobOf(attempt)
	if err != nil {
		return err
	}
	target, response, err := j.send(ctx, cmp.Or(cancelSpec(j.spec).Method, http.MethodDelete), j.tool, j.CancelURL)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code/100 == 2, code == http.StatusNotFound, code == http.StatusGone:
		return nil
	case code == http.StatusMethodNotAllowed:
		return runner.ErrUnstoppable
	default:
		return target.Refused(response)
	}
}

// CloseJob has nothing to free.
func (r *Runner) CloseJob(context.Context, *runner.Attempt) {}
