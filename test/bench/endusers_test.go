package bench_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/stack"
)

// BenchmarkEndUser is BenchmarkSpeed for one end user, whose token and open runs are checked at each request.
func BenchmarkEndUser(b *testing.B) {
	for _, shape := range shapes {
		if shape.clients > 1 {
			continue
		}
		b.Run(shape.name, func(b *testing.B) {
			r := newRig(b)
			issuer, err := stack.StartIssuer(b.Context())
			r.check(err)
			b.Cleanup(func() { r.check(issuer.Close()) })
			r.kubectl("", "patch", "agent/main", "--type=merge", "--patch",
				fmt.Sprintf(`{"spec": {"endUsers": {"issuer": %q, "audience": %q}}}`, issuer.URL, stack.IssuerAudience))
			r.kubectl("", "wait", "--for=condition=Ready", "agent/main")
			token, err := issuer.Token(b.Context(), "ada")
			r.check(err)
			r.Client, err = client.New(client.Config{
				URL: r.manager.URL, Token: token, Namespace: r.namespace, HTTPClient: http.DefaultClient,
			})
			r.check(err)
			r.measure(shape.count, 1, func() error { return r.play(shape.plot, client.RunRequest{}) })
		})
	}
}
