// Package endpoint holds what the HTTP and MCP runners share: it puts a Tool's
// headers on requests, and turns failures into errors that hold no secret.
package endpoint

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/internal/redact"
	"github.com/offstage-dev/offstage/internal/retry"
	"github.com/offstage-dev/offstage/runner"
)

const (
	maxMessageBytes = 2 << 10
	// More of an error body is read than shown, so that no secret is cut in two before it is redacted.
	maxErrorBodyBytes = 64 << 10
)

// Endpoint is a Tool's URL with its headers.
type Endpoint struct {
	url      *url.URL
	header   http.Header
	declared []v1alpha1.Header
	caBundle string
	// source is the endpoint that led to this one, if any. Its secrets are redacted too.
	source *Endpoint
}

// New checks a URL and the headers for it. declared is what the Tool's spec says of those headers.
func New(address v1alpha1.URL, declared []v1alpha1.Header, header http.Header, caBundle string) (*Endpoint, error) {
	parsed, err := url.Parse(string(address))
	if err != nil {
		return nil, invalidSpec("the tool's url is not a valid URL")
	}
	clean := make(http.Header, len(header))
	for name, values := range header {
		for _, value := range values {
			// A Secret made from a file usually ends in a newline.
			value = strings.TrimSpace(value)
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, invalidSpec(fmt.Sprintf("the value of header %s holds a line break or control character", name))
			}
			clean.Add(name, value)
		}
	}
	return &Endpoint{url: parsed, header: clean, declared: declared, caBundle: caBundle}, nil
}

// SamePeer reports whether two endpoints are one server, reached with the same credentials.
func (e *Endpoint) SamePeer(other *Endpoint) bool {
	lasting := func(header http.Header) http.Header {
		header = header.Clone()
		header.Del("Traceparent")
		return header
	}
	return e.url.String() == other.url.String() && e.caBundle == other.caBundle &&
		maps.EqualFunc(lasting(e.header), lasting(other.header), slices.Equal)
}

func invalidSpec(message string) *runner.Error {
	return &runner.Error{Reason: v1alpha1.ReasonInvalidSpec, Message: message, Permanent: true}
}

// String returns the URL without its userinfo and query.
func (e *Endpoint) String() string { return withoutSecrets(e.url) }

func withoutSecrets(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// Errorf returns a failure that may be retried, with a message that is short and holds no secret.
func (e *Endpoint) Errorf(format string, args ...any) *runner.Error {
	message := redact.Text(strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd"), e.secrets())
	if len(message) > maxMessageBytes {
		message = jsonvalue.Head(message, maxMessageBytes) + "… (cut)"
	}
	return &runner.Error{Reason: v1alpha1.ReasonToolError, Message: message}
}

// Unanswered describes a request that got no response.
func (e *Endpoint) Unanswered(err error) *runner.Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if errors.Is(err, io.EOF) {
		return e.Errorf("%s closed the connection without an answer", e).Unconfirm()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted {
		err = fmt.Errorf("%w (to trust a private authority, set caBundleRef)", err)
	}
	failure := e.Errorf("no answer from %s: %v", e, err)
	failure.Permanent = errors.Is(err, netguard.ErrForbidden)
	unsent := untrusted || failure.Permanent || NeverConnected(err)
	failure.Unconfirmed = !unsent
	return failure
}

// NeverConnected reports whether a request failed before any of it was sent.
func NeverConnected(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// Refused describes a response whose status is not 2xx, and reads its body.
func (e *Endpoint) Refused(response *http.Response) *runner.Error {
	code := response.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	if target, err := response.Location(); err == nil && code/100 == 3 {
		failure := e.Errorf("%s answered %s, to %s; redirects are not followed, but for 307 and 308 within an origin, "+
			"so put the final address in the Tool's url",
			e, status, withoutSecrets(target))
		failure.Permanent = true
		return failure
	}

	// The status stands even if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	if detail := strings.TrimSpace(string(body)); detail != "" {
		status += ": " + detail
	}
	failure := e.Errorf("%s answered %s", e, status)
	failure.Permanent = code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
	failure.RetryAfter = retry.After(response.Header)
	return failure
}
