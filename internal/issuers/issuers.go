// Package issuers checks the tokens of OpenID Connect issuers.
package issuers

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/netguard"
)

const (
	maxIssuers    = 4096
	maxTokenBytes = 16 << 10
)

// ErrUnavailable says that a token could not be checked, because its issuer's keys could not be read.
var ErrUnavailable = errors.New("the token's issuer could not be asked for its keys")

// algorithms are all that use a public key.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512,
	oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// Token is a JSON Web Token that has yet to be verified.
type Token struct {
	// Issuer is what the token says of itself.
	Issuer    string
	audiences []string
	text      string
}

// Parse reads whom a token is from and for. It reports false for text that is no JSON Web Token.
func Parse(text string) (Token, bool) {
	if len(text) > maxTokenBytes || strings.Count(text, ".") != 2 {
		return Token{}, false
	}
	claims, err := base64.RawURLEncoding.DecodeString(strings.Split(text, ".")[1])
	if err != nil || !gjson.ValidBytes(claims) {
		return Token{}, false
	}
	token := Token{Issuer: gjson.GetBytes(claims, "iss").Str, text: text}
	for _, audience := range gjson.GetBytes(claims, "aud").Array() {
		token.audiences = append(token.audiences, audience.Str)
	}
	return token, token.Issuer != ""
}

// IsFor reports whether the token says that it is one for these end users. People often add or drop the slash
// at the end of an issuer, so that makes no difference.
func (t Token) IsFor(users *v1alpha1.EndUsers) bool {
	sameIssuer := strings.TrimSuffix(t.Issuer, "/") == strings.TrimSuffix(users.Issuer, "/")
	return sameIssuer && slices.Contains(t.audiences, users.Audience)
}

// Verifier checks tokens, and keeps the keys of their issuers.
type Verifier struct {
	guard  netguard.Guard
	client *http.Client
	clock  clock.Clock

	mutex   sync.Mutex
	issuers *lru.Cache
}

// NewVerifier returns a Verifier whose requests obey a guard.
func NewVerifier(guard netguard.Guard, clock clock.Clock) *Verifier {
	return &Verifier{guard: guard, client: guard.Client(), clock: clock, issuers: lru.New(maxIssuers)}
}

// CheckURL refuses an address from which keys must not be taken.
func (v *Verifier) CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	host, err := netip.ParseAddr(parsed.Hostname())
	if strings.EqualFold(parsed.Hostname(), "localhost") {
		host, err = netip.IPv6Loopback(), nil
	}
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !host.IsLoopback()) {
		return fmt.Errorf("%q must be https, since anyone on the way could otherwise sign tokens", address)
	}
	if isName := err != nil; isName {
		// The guard checks its addresses as they are dialled.
		return nil
	}
	return v.guard.Check(host)
}

// Verify returns the claims of a token that its issuer signed for an audience, and that is valid now.
// caBundle holds further authorities to trust for the issuer.
func (v *Verifier) Verify(
	ctx context.Context, token Token, audience, caBundle string,
) (claims map[string]json.RawMessage, err error) {
	issuer := v.issuer(source{url: token.Issuer, caBundle: caBundle})
	config := &oidc.Config{ClientID: audience, SupportedSigningAlgs: algorithms, Now: v.clock.Now}
	known, err := issuer.keys(ctx)
	if err != nil {
		return nil, err
	}
	verified, err := oidc.NewVerifier(token.Issuer, known, config).Verify(ctx, token.text)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); err != nil && !expired {
		// The issuer may have a new key.
		if known, err = issuer.newestKeys(ctx); err != nil {
			return nil, err
		}
		verified, err = oidc.NewVerifier(token.Issuer, known, config).Verify(ctx, token.text)
	}
	if err != nil {
		return nil, err
	}
	return claims, verified.Claims(&claims)
}

func (v *Verifier) issuer(from source) *issuer {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if known, found := v.issuers.Get(from); found {
		return known.(*issuer)
	}
	added := &issuer{source: from, verifier: v}
	v.issuers.Add(from, added)
	return added
}
