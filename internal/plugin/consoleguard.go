package plugin

import (
	"context"
	"crypto/subtle"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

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
