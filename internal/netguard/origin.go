package netguard

import (
	"fmt"
	"net/url"
	"strings"
)

// ParseOrigin returns the origin of a site as browsers send it. Its host may begin with "*.".
func ParseOrigin(origin string) (string, error) {
	origin = strings.ToLower(strings.TrimSuffix(origin, "/"))
	parsed, err := url.Parse(origin)
	if err != nil || parsed.Host == "" || origin != parsed.Scheme+"://"+parsed.Host ||
		strings.Contains(strings.TrimPrefix(parsed.Host, "*."), "*") {
		return "", fmt.Errorf("%q is not an origin such as https://app.example.com or https://*.example.com", origin)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return strings.TrimSuffix(origin, defaultPort), nil
}
