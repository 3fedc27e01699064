// Package netguard keeps URLs from manifests away from the manager's own host and from cloud metadata services.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// ErrForbidden is wrapped by the error of a request to an address that is out of bounds.
var ErrForbidden = errors.New("forbidden address")

// Metadata services that are not link-local: those of AWS and Google over IPv6, and Alibaba's.
var metadataServices = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/64"),
	netip.MustParsePrefix("fd20:ce::254/128"),
	netip.MustParsePrefix("100.100.100.200/32"),
}

// Guard decides which addresses may be dialled.
type Guard struct {
	AllowLoopback bool

	// Dial stands in for the network in tests on a fake clock. Its connections are not checked.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// lookup stands in for DNS in tests.
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Check returns an error if addr may not be dialled.
func (g Guard) Check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	switch {
	case addr.IsLinkLocalUnicast(), addr.IsMulticast(),
		slices.ContainsFunc(metadataServices, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return fmt.Errorf("%w: %s is link-local, multicast or a metadata service", ErrForbidden, addr)
	case (addr.IsLoopback() || addr.IsUnspecified()) && !g.AllowLoopback:
		return fmt.Errorf("%w: %s is loopback, and the manager runs without --allow-loopback-urls", ErrForbidden, addr)
	}
	return nil
}
