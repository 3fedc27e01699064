package world

import (
	"fmt"

	"github.com/onsi/ginkgo/v2"

	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
)

// Issuer is a real OpenID Connect issuer.
type Issuer struct {
	*stack.Issuer
	world *World
}

// Issuer starts an issuer that lasts for the spec.
func (w *World) Issuer() Issuer {
	ginkgo.GinkgoHelper()
	issuer := must(stack.StartIssuer(w.Ctx))
	ginkgo.DeferCleanup(issuer.Close)
	return Issuer{issuer, w}
}

// Field opens an Agent to the issuer's users.
func (i Issuer) Field() string {
	return fmt.Sprintf("endUsers: {issuer: %q, audience: %s}", i.URL, stack.IssuerAudience)
}

// SignIn returns a user's client, whose paths start below the namespace's /api. See [stack.Issuer.Token].
func (i Issuer) SignIn(user string) sse.Client {
	ginkgo.GinkgoHelper()
	return sse.Client{URL: i.world.Gateway().URL, Token: must(i.Token(i.world.Ctx, user))}
}
