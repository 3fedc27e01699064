package netguard

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 5

// FollowWithinOrigin returns a copy of client that follows 307 and 308 within the request's origin. Any other
// redirect would turn a POST into a GET or carry secret headers to another host, and is returned as the response.
func FollowWithinOrigin(client *http.Client) *http.Client {
	following := *client
	following.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		status, first := next.Response.StatusCode, via[0]
		keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
		if !keepsMethod || origin(next.URL) != origin(first.URL) || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		next.URL.User, next.Host = first.URL.User, first.Host
		return nil
	}
	return &following
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), defaultPorts[u.Scheme])
}
