package model

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const redacted = "[redacted]"

// Try is one request to a provider, and what came of it.
type Try struct {
	Endpoint Endpoint
	// Request is what Body was encoded from. Neither may be changed.
	Request *Request
	Body    []byte

	Began time.Time
	Took  time.Duration
	// Either Reply or Err is set.
	Reply *Reply
	Err   *Error
	// Usage is what the provider reported, even if the try then failed. OutputBytes is what the model wrote.
	Usage       v1alpha1.Usage
	OutputBytes int

	call *call
}

// URL returns where the request went. Any part of model.baseURL that may be a key is redacted.
func (t *Try) URL() string {
	address, err := url.Parse(t.call.url)
	if err != nil {
		return redacted
	}
	query := address.Query()
	for name := range query {
		if name != "alt" && name != "api-version" {
			query.Set(name, redacted)
		}
	}
	address.User, address.RawQuery = nil, query.Encode()
	return address.String()
}

// Header returns the request's headers, less its credentials. Any of model.headers may be one, and is redacted.
func (t *Try) Header() map[string]string {
	header := map[string]string{}
	for name, values := range t.call.header {
		header[name] = strings.Join(values, ", ")
	}
	for name := range t.Endpoint.Header {
		header[http.CanonicalHeaderKey(name)] = redacted
	}
	return header
}

// observe tells the request's observer of a try that has ended.
func observe(endpoint Endpoint, request *Request, call *call, began time.Time, d *draft, reply *Reply, err error) {
	if request.Observe == nil {
		return
	}
	try := &Try{
		Endpoint: endpoint, Request: request, Body: call.body, Began: began, Took: time.Since(began),
		Reply: reply, Usage: d.usage, OutputBytes: d.size, call: call,
	}
	if err != nil {
		try.Err = asFailure(err).public(call.secrets)
	}
	request.Observe(try)
}
