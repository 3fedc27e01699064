package stack

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/wait"
)

// IssuerAudience is that of an Issuer's tokens, unless another is asked for.
const IssuerAudience = "shop"

// Issuer is npm's oidc-provider, as test/node/issuer.mjs sets it up. Its one client is "web".
type Issuer struct {
	URL string

	port    port
	keys    []jose.JSONWebKey
	process *exec.Cmd
	log     logBuffer
}

// StartIssuer starts an issuer with a new key. Close it when done.
func StartIssuer(ctx context.Context) (*Issuer, error) {
	reserved, err := reservePort()
	if err != nil {
		return nil, err
	}
	issuer := &Issuer{URL: "http://" + reserved.address, port: reserved}
	return issuer, issuer.Rotate(ctx)
}

// Rotate restarts the issuer with a new key, and withdraws the old one.
func (i *Issuer) Rotate(ctx context.Context) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	i.Stop()
	i.keys = []jose.JSONWebKey{{Key: key, KeyID: rand.Text(), Use: "sig"}}
	return i.Start(ctx)
}

// Start brings back an issuer that was stopped.
func (i *Issuer) Start(ctx context.Context) error {
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: i.keys})
	if err != nil {
		return err
	}
	root, err := Root()
	if err != nil {
		return err
	}
	argv := tethered("node", filepath.Join(root, "test", "node", "issuer.mjs"), i.URL)
	process := exec.Command(argv[0], argv[1:]...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), "ISSUER_KEYS="+string(keys)), &i.log, &i.log
	if err := process.Start(); err != nil {
		return err
	}
	i.process = process
	answers := func(ctx context.Context) (bool, error) {
		_, err := get(ctx, http.DefaultClient, i.URL+"/jwks")
		return err == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, answers); err != nil {
		return fmt.Errorf("the issuer did not start: %w\n%s", err, i.log.tail())
	}
	return nil
}

// Stop ends the issuer, which keeps its address and its key.
func (i *Issuer) Stop() {
	if i.process != nil {
		_ = i.process.Process.Kill()
		_ = i.process.Wait()
		i.process = nil
	}
}

// Close stops the issuer for good.
func (i *Issuer) Close() error {
	i.Stop()
	return i.port.claim.Close()
}

// Token signs a user in with the authorization code flow, and returns an access token for IssuerAudience.
// The user ada@acme has the claims sub: ada@acme, email: ada@acme.example and tenant: acme.
func (i *Issuer) Token(ctx context.Context, user string) (string, error) {
	return i.TokenFor(ctx, user, IssuerAudience, time.Hour)
}

// TokenFor is Token with another audience or lifetime.
func (i *Issuer) TokenFor(ctx context.Context, user, audience string, life time.Duration) (string, error) {
	config := oauth2.Config{
		ClientID: "web", RedirectURL: "http://127.0.0.1/", Scopes: []string{"openid"},
		Endpoint: oauth2.Endpoint{AuthURL: i.URL + "/auth", TokenURL: i.URL + "/token", AuthStyle: oauth2.AuthStyleInParams},
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return "", err
	}
	browser := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if next.URL.Host != i.port.address {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	verifier := oauth2.GenerateVerifier()
	resource := fmt.Sprintf("urn:%s?seconds=%.0f", audience, life.Seconds())
	header, err := get(ctx, browser, config.AuthCodeURL("", oauth2.S256ChallengeOption(verifier),
		oauth2.SetAuthURLParam("login_hint", user), oauth2.SetAuthURLParam("resource", resource)))
	if err != nil {
		return "", err
	}
	back, err := url.Parse(header.Get("Location"))
	if err != nil || !back.Query().Has("code") {
		return "", errors.Join(err, fmt.Errorf("signing in ended at %q\n%s", header.Get("Location"), i.log.tail()))
	}
	token, err := config.Exchange(ctx, back.Query().Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// get returns the header of a response.
func get(ctx context.Context, client *http.Client, address string) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	return response.Header, response.Body.Close()
}
