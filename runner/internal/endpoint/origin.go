package endpoint

import (
	"errors"
	"net/url"
	"slices"

	"github.com/offstage-dev/offstage/internal/netguard"
)

// maxAddressBytes bounds an address that a service names, since it is stored.
const maxAddressBytes = 8 << 10

// Resolve returns the absolute form of an address that is relative to the endpoint's, without credentials.
func (e *Endpoint) Resolve(reference string) (*url.URL, error) {
	address, err := e.url.Parse(reference)
	if err != nil || !slices.Contains([]string{"http", "https"}, address.Scheme) || address.Hostname() == "" {
		return nil, errors.New("it is not an http or https URL")
	}
	if len(reference) > maxAddressBytes {
		return nil, errors.New("it is over 8 KiB")
	}
	address.User = nil
	return address, nil
}

// SameOrigin reports whether an address has the endpoint's scheme, host and port.
func (e *Endpoint) SameOrigin(address *url.URL) bool {
	return netguard.SameOrigin(address, e.url)
}

// At returns the endpoint at an address from Resolve. It keeps the headers and credentials only within their origin.
func (e *Endpoint) At(address *url.URL) *Endpoint {
	moved := &Endpoint{url: new(*address), declared: e.declared, caBundle: e.caBundle, source: e}
	if e.SameOrigin(address) {
		moved.header, moved.url.User = e.header, e.url.User
	}
	return moved
}
