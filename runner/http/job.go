package http

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/expression"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

var (
	overReply = expression.NewScope(expression.Variables{
		"status": expression.Int, "headers": expression.Headers, "body": expression.Any,
	})
	overJob = expression.NewScope(expression.Variables{
		"status": expression.Int, "headers": expression.Headers, "body": expression.Any, "statusURL": expression.String,
	})

	statusURLField = expression.Field{Path: "http.job.statusURL", Scope: overReply, Result: expression.String}
	doneField      = expression.Field{Path: "http.job.done", Scope: overReply, Result: expression.Bool}
	errorField     = expression.Field{Path: "http.job.error", Scope: overReply, Result: expression.String}
	resultField    = expression.Field{Path: "http.job.result", Scope: overReply, Result: expression.Any}
	progressField  = expression.Field{Path: "http.job.progress", Scope: overReply, Result: expression.Any}
	cancelURLField = expression.Field{Path: "http.job.cancel.url", Scope: overJob, Result: expression.String}
)

// jobAddress is what is stored of a job.
type jobAddress struct {
	StatusURL string `json:"statusURL"`
	CancelURL string `json:"cancelURL"`
}

func jobSpec(tool *v1alpha1.Tool) v1alpha1.HTTPJob {
	return ptr.Deref(tool.Spec.HTTP.Job, v1alpha1.HTTPJob{})
}

func cancelSpec(spec v1alpha1.HTTPJob) v1alpha1.JobCancel {
	return ptr.Deref(spec.Cancel, v1alpha1.JobCancel{})
}

// Sync checks the Tool's expressions.
func (r *Runner) Sync(
	_ context.Context, tool *v1alpha1.Tool, _ http.Header, _ func(),
) ([]v1alpha1.ToolDefinition, error) {
	spec := jobSpec(tool)
	if err := cmp.Or(
		statusURLField.Check(spec.StatusURL), doneField.Check(spec.Done), errorField.Check(spec.Error),
		resultField.Check(spec.Result), progressField.Check(spec.Progress), cancelURLField.Check(cancelSpec(spec).URL),
	); err != nil {
		return nil, &runner.Error{Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error(), Permanent: true}
	}
	return nil, nil
}

// Forget has nothing to drop.
func (r *Runner) Forget(context.Context, types.NamespacedName) error { return nil }

func valuesOf(response *http.Response, body json.RawMessage) expression.Values {
	return expression.Values{
		"status": response.StatusCode, "headers": expression.FromHeader(response.Header),
		"body": expression.FromJSON(body),
	}
}

// readFirstReply reads a 2xx reply to the call itself, which may say that a job has started.
func readFirstReply(
	ctx context.Context, target *endpoint.Endpoint, response *http.Response, attempt *runner.Attempt,
) (runner.Outcome, error) {
	spec := jobSpec(attempt.Tool)
	if spec.Disabled || strings.EqualFold(response.Header.Get(HeaderSuspend), "true") {
		return readReply(ctx, target, response, attempt.Output)
	}
	var reference string
	if response.StatusCode == http.StatusAccepted || spec.Done != "" {
		reference = response.Header.Get("Location")
	}
	if reference != "" && spec.StatusURL == "" && cancelSpec(spec).URL == "" {
		// The body is not needed, so one that hangs or breaks off cannot cost the address.
		return startJob(target, spec, reference, response, nil)
	}

	outcome, err := readReply(ctx, target, response, attempt.Output)
	if spec.StatusURL != "" && !outcome.Suspended {
		var problem error
		reference, problem = statusURLField.String(spec.StatusURL, valuesOf(response, outcome.Value))
		if problem != nil {
			return runner.Outcome{}, cannotFollow(target, cmp.Or(err, problem).Error())
		}
	}
	if reference == "" || outcome.Suspended {
		return outcome, err
	}
	return startJob(target, spec, reference, response, outcome.Value)
}

func startJob(
	target *endpoint.Endpoint, spec v1alpha1.HTTPJob, reference string, response *http.Response, body json.RawMessage,
) (runner.Outcome, error) {
	statusURL, err := target.At(response.Request.URL).Resolve(reference)
	if err != nil {
		return runner.Outcome{}, cannotFollow(target, "its status URL is not valid: "+err.Error())
	}
	status := target.At(statusURL)
	if spec.StatusURL == "" && !target.SameOrigin(statusURL) {
		return runner.Outcome{}, cannotFollow(status,
			"that is not the Tool's origin; to poll it all the same, set http.job.statusURL")
	}
	address := jobAddress{StatusURL: statusURL.String(), CancelURL: statusURL.String()}
	if source := cancelSpec(spec).URL; source != "" {
		values := valuesOf(response, body)
		values["statusURL"] = address.StatusURL
		if address.CancelURL, err = cancelURLField.String(source, values); err != nil {
			return runner.Outcome{}, cannotFollow(target, err.Error())
		}
		if _, err := target.Resolve(address.CancelURL); err != nil {
			return runner.Outcome{}, cannotFollow(target, cancelURLField.Path+": "+err.Error())
		}
	}
	return runner.Outcome{Job: &runner.Job{
		Address: jsonvalue.Encode(address), Description: "the job at " + status.String(),
		PollAfter: pollAfter(spec, response),
	}}, nil
}

// cannotFollow is permanent, since a retry would start a second job beside this one.
func cannotFollow(target *endpoint.Endpoint, cause string) *runner.Error {
	failure := target.Errorf("a job may have started at %s, and cannot be followed: %s", target, cause)
	failure.Reason, failure.Permanent = v1alpha1.ReasonInvalidResult, true
	return failure
}
