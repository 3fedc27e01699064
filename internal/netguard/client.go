package netguard

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"k8s.io/utils/lru"
)

const (
	dialTimeout = 30 * time.Second
	// maxTransports bounds the pools of connections. One that is dropped closes its own as they fall idle.
	maxTransports = 256
)

// Client returns an HTTP client that checks each address as it dials it, once DNS has resolved it, or else
// before it hands the request to the proxy that the environment names. It follows no redirect, which would
// carry secret headers to another host. It has no timeout: each request's context decides.
func (g Guard) Client() *http.Client {
	return &http.Client{
		Transport:     &router{guard: g, proxies: newProxies(g), transports: lru.New(maxTransports)},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type caBundleKey struct{}

// WithCABundle makes a Guard's client trust these PEM certificates too, for requests under the context.
func WithCABundle(ctx context.Context, bundle string) context.Context {
	return context.WithValue(ctx, caBundleKey{}, bundle)
}

// CABundle returns what WithCABundle was given, or "".
func CABundle(ctx context.Context) string {
	bundle, _ := ctx.Value(caBundleKey{}).(string)
	return bundle
}

// route is all that a connection depends on besides its host. Each route has its own transport,
// so that a connection which one bundle vouched for never serves a request without it.
type route struct {
	// proxy is zero for a direct connection.
	proxy    url.URL
	caBundle string
}

type router struct {
	guard      Guard
	proxies    *proxies
	transports *lru.Cache
}

func (r *router) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := r.transportFor(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	if transport.Proxy == nil {
		return transport.RoundTrip(request)
	}
	response, err := transport.RoundTrip(pinHost(request))
	if err == nil {
		response.Request = request
	}
	return response, err
}

func (r *router) transportFor(request *http.Request) (*http.Transport, error) {
	proxy, err := r.proxies.choose(request.Context(), request.URL)
	if err != nil {
		return nil, err
	}
	way := route{proxy: proxy, caBundle: CABundle(request.Context())}
	if known, ok := r.transports.Get(way); ok {
		return known.(*http.Transport), nil
	}
	transport, err := r.newTransport(way)
	if err == nil {
		r.transports.Add(way, transport)
	}
	return transport, err
}

func (r *router) newTransport(way route) (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{
		DialContext:         dialer.DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
	if r.guard.Dial != nil {
		transport.DialContext = r.guard.Dial
	}
	if way.proxy.Host == "" {
		dialer.Control = r.guard.checkDial
	} else {
		// This transport dials nothing but the proxy, which is the administrator's and may be anywhere.
		transport.Proxy, transport.OnProxyConnectResponse = http.ProxyURL(&way.proxy), checkTunnel
	}
	if way.caBundle == "" {
		return transport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(way.caBundle)) {
		return nil, errors.New("the CA bundle holds no PEM certificate")
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

func (g Guard) checkDial(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.Check(target.Addr())
}
