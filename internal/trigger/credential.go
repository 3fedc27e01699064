package trigger

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
)

const gitHubSignature = "X-Hub-Signature-256"

// credentialHeader matches the names under which senders and proxies pass credentials.
var credentialHeader = regexp.MustCompile(
	`(?i)auth|cookie|token|secret|signature|hmac|password|credential|jwt|api-?key`)

// Credential tells a webhook's sender from others. It gives nothing of its secret away but a yes or a no.
type Credential struct {
	secret string
	// signer is nil for a bearer token.
	signer *standardwebhooks.Webhook
}

// Credential reads the Secret of a trigger that has a webhook. What is wrong with that is a *catalog.Problem.
func (s *Starter) Credential(ctx context.Context, object *v1alpha1.AgentTrigger) (c Credential, err error) {
	webhook := object.Spec.Webhook
	ref := *cmp.Or(webhook.SigningSecretRef, webhook.TokenSecretRef)
	if c.secret, err = s.Intake.Catalog.Secret(ctx, object.Namespace, ref); err != nil {
		return c, err
	}
	if c.secret == "" {
		message := fmt.Sprintf("key %q of Secret %q is empty", ref.Key, ref.Name)
		return c, &catalog.Problem{Reason: v1alpha1.ReasonInvalidSpec, Message: message, Permanent: true}
	}
	if webhook.SigningSecretRef != nil {
		c.signer, err = s.Intake.Catalog.Signer(ctx, object.Namespace, ref)
	}
	return c, err
}

// MayAccept reports whether a request's body is worth reading.
func (c Credential) MayAccept(header http.Header) bool {
	if c.signer != nil {
		return header.Get(gitHubSignature) != "" || header.Get(standardwebhooks.HeaderWebhookSignature) != ""
	}
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	// Digests have one length, so the comparison does not show the secret's.
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(c.secret))
	return strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:])
}

// Accepts reports whether a request is the sender's.
func (c Credential) Accepts(header http.Header, body []byte) bool {
	switch {
	case c.signer == nil:
		return c.MayAccept(header)
	case header.Get(standardwebhooks.HeaderWebhookSignature) != "":
		return c.signer.Verify(body, header) == nil
	}
	mac := hmac.New(sha256.New, []byte(c.secret))
	mac.Write(body)
	return hmac.Equal([]byte(header.Get(gitHubSignature)), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}

// Strip returns the headers that hold no credential, by their names or their values.
func (c Credential) Strip(header http.Header) http.Header {
	kept := header.Clone()
	maps.DeleteFunc(kept, func(name string, values []string) bool {
		return credentialHeader.MatchString(name) || strings.Contains(strings.Join(values, ", "), c.secret)
	})
	return kept
}
