package netguard

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/idna"
	"k8s.io/apimachinery/pkg/util/cache"
)

// Behind a proxy, local DNS often knows no public name and may not even answer, so a lookup is brief
// and its result is cached.
const (
	lookupTimeout = 2 * time.Second
	lookupLife    = 30 * time.Second
	maxLookups    = 1024
)

var (
	// Several clouds give pods and Services addresses from the range of carrier-grade NAT.
	sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")
	// A proxy reads 127.1 or 10.0x1 as an address, where Go sees a name.
	endsInNumber = regexp.MustCompile(`\.(\d+|0x[0-9a-f]*)$`)
)

// proxies decides which requests go through the proxies of HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
type proxies struct {
	guard      Guard
	configured func(*url.URL) (*url.URL, error)
	lookups    *cache.LRUExpireCache
}

func newProxies(guard Guard) *proxies {
	if guard.lookup == nil {
		guard.lookup = net.DefaultResolver.LookupNetIP
	}
	return &proxies{
		guard:      guard,
		configured: httpproxy.FromEnvironment().ProxyFunc(),
		lookups:    cache.NewLRUExpireCache(maxLookups),
	}
}

// choose returns the proxy for a URL, or zero to go direct. A direct request is checked when it is dialled.
// One for the proxy is checked here, as far as its address can be known.
func (p *proxies) choose(ctx context.Context, target *url.URL) (url.URL, error) {
	proxy, err := p.configured(target)
	if proxy == nil || err != nil {
		return url.URL{}, err
	}
	// This is the form in which net/http names the host to the proxy.
	host := target.Hostname()
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))

	var addresses []netip.Addr
	switch literal, err := netip.ParseAddr(host); {
	case err == nil:
		addresses = []netip.Addr{literal}
	case isClusterName(host):
		return url.URL{}, nil
	case endsInNumber.MatchString(host):
		return url.URL{}, fmt.Errorf("%w: %s is neither a name nor an address in its usual form", ErrForbidden, host)
	default:
		addresses = p.resolve(ctx, host)
	}
	for _, address := range addresses {
		if err := p.guard.Check(address); err != nil {
			return url.URL{}, err
		}
	}
	if slices.ContainsFunc(addresses, isPrivate) {
		return url.URL{}, nil
	}
	return *proxy, nil
}

func isClusterName(host string) bool {
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".svc") || strings.HasSuffix(host, ".cluster.local")
}

func isPrivate(address netip.Addr) bool {
	return address.IsPrivate() || sharedAddresses.Contains(address.Unmap())
}

// resolve returns nothing for a name that only the proxy can resolve.
func (p *proxies) resolve(ctx context.Context, host string) []netip.Addr {
	if known, ok := p.lookups.Get(host); ok {
		return known.([]netip.Addr)
	}
	// A request that is cancelled must not leave the next one with an empty answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	addresses, _ := p.guard.lookup(ctx, "ip", host)
	p.lookups.Add(host, addresses, lookupLife)
	return addresses
}

// pinHost has the proxy go to the host that was checked. For plain HTTP, net/http would
// name it the host in the Host header, which a manifest can set.
func pinHost(request *http.Request) *http.Request {
	if request.URL.Scheme != "http" || request.Host == "" || request.Host == request.URL.Host {
		return request
	}
	pinned := request.Clone(request.Context())
	pinned.URL.Opaque = "//" + request.URL.Host + "/" + strings.TrimPrefix(request.URL.EscapedPath(), "/")
	return pinned
}

// checkTunnel says who refused, where net/http would only say "Forbidden".
func checkTunnel(_ context.Context, proxy *url.URL, connect *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	return fmt.Errorf("the proxy %s answered %s for %s", proxy.Host, response.Status, connect.Host)
}
