package console_test

import (
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
)

// proxy stands before the gateway and signs in, at first as the admin, as kubectl offstage console does.
// A spec uses it to play the network.
type proxy struct {
	*httptest.Server
	// gateway is where requests go.
	gateway atomic.Pointer[url.URL]
	// token is added to each request as it arrives.
	token atomic.Pointer[string]
	// down refuses every request.
	down atomic.Bool

	mutex    sync.Mutex
	requests []string
	// held has a channel for each ending of a path whose requests wait. Closing it lets them go on.
	held map[string]chan struct{}
}

func (s scene) newProxy() *proxy {
	p := &proxy{held: map[string]chan struct{}{}}
	p.gateway.Store(must(url.Parse(s.Manager.URL)))
	p.token.Store(&s.Stack.Admin.Token)
	forward := &httputil.ReverseProxy{ErrorLog: log.New(GinkgoWriter, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(p.gateway.Load())
	}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			panic(http.ErrAbortHandler)
		}
		r.Header.Set("Authorization", "Bearer "+*p.token.Load())
		if release := p.note(r); release != nil {
			select {
			case <-release:
			case <-r.Context().Done():
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	DeferCleanup(p.Close)
	return p
}

// note records a request, and returns what it has to wait for, if anything.
func (p *proxy) note(r *http.Request) chan struct{} {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.requests = append(p.requests, r.Method+" "+r.URL.RequestURI())
	for ending, release := range p.held {
		if strings.HasSuffix(r.URL.Path, ending) {
			return release
		}
	}
	return nil
}

// hold makes new requests hang if their path has an ending, until the returned function is called.
func (p *proxy) hold(ending string) (release func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	held := make(chan struct{})
	p.held[ending] = held
	release = sync.OnceFunc(func() { close(held) })
	DeferCleanup(release)
	return release
}

// takeRequests returns the requests since it was last called.
func (p *proxy) takeRequests() (requests []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	requests, p.requests = p.requests, nil
	return requests
}

// disconnect breaks every connection, and refuses new ones until the returned function is called.
func (p *proxy) disconnect() (reconnect func()) {
	p.down.Store(true)
	p.CloseClientConnections()
	return func() { p.down.Store(false) }
}
