package netguard

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
)

// WithHosts stands in for DNS when a proxy is chosen. No other name resolves.
func (g Guard) WithHosts(hosts map[string]string) Guard {
	g.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if address, ok := hosts[host]; ok {
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		}
		return nil, errors.New("no such host")
	}
	return g
}

// ProxyFor returns the host of the proxy for a URL, or "", and sends nothing.
func (g Guard) ProxyFor(target string) (string, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return "", err
	}
	proxy, err := newProxies(g).choose(context.Background(), parsed)
	return proxy.Host, err
}
