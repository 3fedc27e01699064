package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/internal/redact"
	"github.com/offstage-dev/offstage/internal/retry"
)

const (
	maxErrorBodyBytes    = 64 << 10
	maxErrorMessageBytes = 2 << 10
	// A shorter header value, such as "1" or "prod", would blank out ordinary words.
	minSecretBytes = 6
)

// failure is why one try failed.
type failure struct {
	message    string
	status     int
	transient  bool
	rejected   bool
	retryAfter time.Duration
	// code holds the provider's names for the error.
	code string
	// unexplained is set for a rejection that names no known cause, and may be a proxy's own fault.
	unexplained bool
	tooLong     *TooLong
	// outage marks one that is not worth a retry now, but that a later try may not meet.
	outage bool
}

func (f *failure) Error() string { return f.message }

func (f *failure) words() string { return f.message + " " + f.code }

func transientf(format string, args ...any) error {
	return &failure{message: fmt.Sprintf(format, args...), transient: true}
}

func cutShort() error {
	return transientf("the provider's stream ended before the reply was complete")
}

func abortedByProvider(reason string) error {
	return transientf("the provider gave up on the reply, with the reason %q", reason)
}

// asFailure takes any error that is not yet a failure to come from the network.
func asFailure(err error) *failure {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed
	}
	// The URL may have a key in its query.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	message := "the connection to the provider failed: " + err.Error()
	if untrusted {
		message += " (to trust a private authority, set model.caBundleRef)"
	}
	return &failure{
		message:   message,
		transient: !untrusted && !errors.Is(err, netguard.ErrForbidden) && !errors.Is(err, http.ErrSchemeMismatch),
	}
}

// public returns the failure as callers may show it: short, and without the secrets that its request held.
func (f *failure) public(secrets []string) *Error {
	var forms []string
	for _, secret := range secrets {
		// A server may echo the token without the scheme before it.
		forms = append(forms, secret, secret[strings.LastIndexByte(secret, ' ')+1:])
	}
	forms = slices.DeleteFunc(forms, func(form string) bool { return len(form) < minSecretBytes })
	message := redact.Text(strings.ToValidUTF8(f.message, "\ufffd"), forms)
	return &Error{
		Message: jsonvalue.Shorten(message, maxErrorMessageBytes), StatusCode: f.status,
		Rejected: f.rejected, TooLong: f.tooLong,
		Outage: (f.outage || f.transient) && !f.rejected, Transient: f.transient, RetryAfter: f.retryAfter,
	}
}

// checkResponse returns a failure unless the response can hold a reply.
func checkResponse(response *http.Response) error {
	isPage := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
	status, path := response.StatusCode, response.Request.URL.Path
	if status/100 == 2 {
		if isPage {
			message := fmt.Sprintf("POST %s gave a web page and no reply: check model.baseURL", path)
			return &failure{status: status, message: message}
		}
		return nil
	}
	var body []byte
	if !isPage {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	}
	failed := providerFailure(status, string(body))
	switch {
	case failed.message == "":
		failed.message = fmt.Sprintf("POST %s gave %s", path, response.Status)
	case status == http.StatusNotFound:
		failed.message += fmt.Sprintf(" (POST %s gave %s)", path, response.Status)
	}
	failed.retryAfter = cmp.Or(retry.After(response.Header), failed.retryAfter)
	verdict, err := strconv.ParseBool(response.Header.Get("X-Should-Retry"))
	if err == nil && !blamesOutput.MatchString(failed.words()) {
		failed.outage = failed.outage || failed.transient
		failed.transient, failed.unexplained = verdict, false
	}
	return failed
}

// statusByCode gives the HTTP status that an error inside a stream stands for.
// Any other such error is taken for the server's own.
var statusByCode = map[string]int{
	"invalid_request_error":    http.StatusBadRequest,
	"invalid_prompt":           http.StatusBadRequest,
	"context_length_exceeded":  http.StatusBadRequest,
	"content_filter":           http.StatusBadRequest,
	"content_policy_violation": http.StatusBadRequest,
	"validationException":      http.StatusBadRequest,
	"authentication_error":     http.StatusUnauthorized,
	"billing_error":            http.StatusPaymentRequired,
	"permission_error":         http.StatusForbidden,
	"not_found_error":          http.StatusNotFound,
	"request_too_large":        http.StatusRequestEntityTooLarge,
	"insufficient_quota":       http.StatusTooManyRequests,
	"rate_limit_error":         http.StatusTooManyRequests,
	"rate_limit_exceeded":      http.StatusTooManyRequests,
	"throttlingException":      http.StatusTooManyRequests,
	"bio_policy":               http.StatusBadRequest,
	"data_residency_mismatch":  http.StatusForbidden,
}

var (
	// The model garbled its reply, which it may not do again. Some providers call that a bad request.
	blamesOutput = anyOfPatterns(
		`tool_use_failed|output_parse_failed|json_validate_failed|failed_generation|failed to call a function`,
		`(failed to|error|could not|unable to) pars(e|ing) (the )?(model|tool.call|output|generat)`,
		`model (produced|generated|returned)|model output|tool call validation failed|malformed.function.call`,
		`output blocked`)
	// Such a verdict on the request would be the same every time.
	blamesContent = anyOfPatterns(
		`content_filter|content.(management.)?policy|invalid_prompt|bio_policy|was flagged`,
		`(against|violat).{0,30}polic`)
)

// providerFailure reads an error in any provider's shape. The status is 0 for one inside a stream.
func providerFailure(status int, body string) *failure {
	message, codes, counts := strings.TrimSpace(body), []string(nil), ""
	failed := &failure{}
	if gjson.Valid(body) {
		root := gjson.Parse(body)
		if root.IsArray() {
			root = root.Get("0")
		}
		message = cmp.Or(firstString(root, "error.message", "error", "message", "Message", "detail"), message)
		// OpenRouter's own message only says that the provider behind it failed.
		if upstream := firstString(root, "error.metadata.raw"); upstream != "" {
			message += ": " + upstream
		}
		for _, path := range []string{"error.code", "error.type", "code"} {
			codes = append(codes, root.Get(path).String())
		}
		// llama.cpp gives the figures of a request that is too long in fields of their own.
		counts = root.Get("error.{n_ctx,n_prompt_tokens}").Raw
		failed.retryAfter, _ = time.ParseDuration(firstString(root, "error.details.#(retryDelay).retryDelay"))
	}
	for _, code := range codes {
		if number, _ := strconv.Atoi(code); number >= 400 && number < 600 {
			status = cmp.Or(status, number)
		}
		status = cmp.Or(status, statusByCode[code])
	}

	failed.message, failed.status, failed.code = message, status, strings.Join(codes, " ")
	failed.retryAfter = cmp.Or(failed.retryAfter, waitInWords(message))
	failed.classify(counts, blamesAccount.MatchString(body))
	return failed
}

// classify decides what may help. Only waiting does if the account is at fault, whatever the status suggests.
func (f *failure) classify(counts string, accountAtFault bool) {
	if accountAtFault {
		f.outage = true
		return
	}
	words, status := f.words(), f.status
	f.tooLong = tooLong(status, counts+" "+words)
	switch {
	case f.tooLong != nil:
		f.rejected = true
	case blamesOutput.MatchString(words):
		f.transient = true
	case blamesContent.MatchString(words), strings.Contains(f.code, "image"):
		// Responses has some fifteen codes for an image that it cannot use.
		f.rejected, f.status = true, cmp.Or(status, http.StatusBadRequest)
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		f.rejected, f.unexplained = true, true
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		f.outage = true
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == http.StatusFailedDependency, status == http.StatusTooManyRequests,
		status >= 500 && status != http.StatusNotImplemented:
		f.transient = true
	}
}

func firstString(value gjson.Result, paths ...string) string {
	for _, path := range paths {
		if text := value.Get(path).Str; text != "" {
			return text
		}
	}
	return ""
}
