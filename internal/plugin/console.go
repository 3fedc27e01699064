package plugin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/locate"
)

const (
	signInPath = "/sign-in"
	// proxyHeader tells the console that a refusal is about the kubeconfig's credentials.
	proxyHeader = "Offstage-Console-Proxy"

	howToSignIn = "Sign in to the cluster again, until kubectl works with the same context, and then try again here. " +
		"If you gave --token, start kubectl offstage console anew."
	howToOpen = "To open this page as yourself, run kubectl offstage console 'URL' with the page's whole address."
)

// browsers holds the command that opens a link, where that is not xdg-open.
var browsers = map[string]string{"darwin": "open", "windows": "explorer"}

var errLinkReused = errors.New("the link was opened a second time, by another browser or user, so the console has stopped; start it again for a new link")

func (a *app) consoleCommand() *cobra.Command {
	var port uint16
	var open bool
	cmd := &cobra.Command{
		Use:   "console [URL]",
		Short: "Open the web console with your own identity, or a page of it that somebody passed on",
		Args:  arguments(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			page, err := a.firstPage(args)
			if err != nil {
				return err
			}
			// A terminal is a better place than a browser to hear that signing in fails.
			if _, err := a.client.ListRuns(ctx, client.RunFilter{Page: client.Page{Size: 1}}); err != nil && !errors.Is(err, client.ErrForbidden) {
				return err
			}
			return a.serveConsole(ctx, port, open, page)
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port on 127.0.0.1. Default: any that is free")
	cmd.Flags().BoolVar(&open, "open", true, "Open the link in a browser")
	return cmd
}

// firstPage returns the part of the console's address after #. Of a URL that was passed on, nothing else is used.
func (a *app) firstPage(args []string) (string, error) {
	if len(args) == 0 {
		return "/inbox?" + url.Values{"namespace": {a.gateway.Namespace}}.Encode(), nil
	}
	address, err := url.Parse(args[0])
	if err != nil || !strings.HasPrefix(address.Fragment, "/") {
		return "", errors.New("URL: must be the address of a page of the console, which ends like /console/#/runs")
	}
	return address.EscapedFragment(), nil
}

func (a *app) serveConsole(ctx context.Context, port uint16, open bool, page string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	serving, stop := context.WithCancelCause(ctx)
	guard := &consoleGuard{
		host: listener.Addr().String(), key: rand.Text(), session: rand.Text(), stop: stop,
		home: "/console/#" + page, next: newProxy(a.gateway),
	}
	server := &http.Server{Handler: guard, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	go func() { stop(server.Serve(listener)) }()

	link := "http://" + guard.host + signInPath + "?key=" + guard.key
	remark("This link works once. The console acts as you until Ctrl-C.")
	fmt.Println(link)
	if open {
		// Where there is no browser, the printed link does.
		go func() { _ = exec.Command(cmp.Or(browsers[runtime.GOOS], "xdg-open"), link).Run() }()
	}
	if <-serving.Done(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

func newProxy(gateway *locate.Gateway) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &renewingTransport{gateway: gateway},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(gateway.URL)
			for _, name := range []string{"Authorization", "Cookie", "Origin"} {
				r.Out.Header.Del(name)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errSignedOut) {
				// After a 401 the console would ask for a token, which this proxy would not pass on.
				w.Header().Set(proxyHeader, "credentials")
				http.Error(w, "Signed out: "+err.Error()+". "+howToSignIn, http.StatusForbidden)
				return
			}
			http.Error(w, "cannot reach the gateway: "+err.Error(), http.StatusBadGateway)
		},
	}
}

// consoleGuard lets through only the console's own page, in the browser that opened the link.
type consoleGuard struct {
	host, home   string
	key, session string
	used         atomic.Bool
	stop         context.CancelCauseFunc
	next         http.Handler
}

func (g *consoleGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A page on another port of this host is of the same site, so its requests carry the cookie.
	foreign := !slices.Contains([]string{"", "http://" + g.host}, r.Header.Get("Origin")) ||
		!slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
	switch {
	case r.Host != g.host:
		http.Error(w, "The console is at http://"+g.host+" only.", http.StatusForbidden)
	case r.URL.Path == signInPath && equal(r.URL.Query().Get("key"), g.key):
		g.signIn(w, r)
	case foreign:
		http.Error(w, "Other pages may not use the console. "+howToOpen, http.StatusForbidden)
	case !g.signedIn(r):
		// After a 401 the console would ask for a token.
		http.Error(w, "Open the link that kubectl offstage console printed. "+howToOpen, http.StatusForbidden)
	case r.URL.Path == "/":
		http.Redirect(w, r, g.home, http.StatusSeeOther)
	default:
		g.next.ServeHTTP(w, r)
	}
}

func (g *consoleGuard) signIn(w http.ResponseWriter, r *http.Request) {
	// Other users can read the link in the browser's command line. If one came first, this ends their session.
	if g.used.Swap(true) && !g.signedIn(r) {
		http.Error(w, errLinkReused.Error(), http.StatusForbidden)
		_ = http.NewResponseController(w).Flush()
		g.stop(errLinkReused)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: g.session, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	// A redirect would not carry the cookie if the link was clicked on another site, such as a web terminal.
	fmt.Fprintf(w, `<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, html.EscapeString(g.home))
}

func (g *consoleGuard) signedIn(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(g.cookieName()), func(cookie *http.Cookie) bool { return equal(cookie.Value, g.session) })
}

// cookieName differs between consoles, since browsers share cookies across ports.
func (g *consoleGuard) cookieName() string {
	_, port, _ := strings.Cut(g.host, ":")
	return "offstage-console-" + port
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
