package issuers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/netguard"
)

const (
	// keyLife is how long a key that its issuer has withdrawn may still be trusted.
	keyLife = time.Minute
	// refreshWait is how long a request waits for new keys when there are old ones.
	refreshWait = time.Second
	// fetchInterval keeps a flood of bad tokens away from the issuer.
	fetchInterval    = time.Second
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// source is where keys come from. The bundle is part of it, so that one team's authority vouches for no other's keys.
type source struct{ url, caBundle string }

// issuer holds the keys of one source.
//
// The library's RemoteKeySet would trust a withdrawn key until it met an unknown one, and ask the issuer again for
// every bad token.
type issuer struct {
	source
	verifier *Verifier
	fetches  singleflight.Group
	latest   atomic.Pointer[fetched]
}

// fetched is the state after a fetch. One that failed keeps the keys of the one before.
type fetched struct {
	keys *oidc.StaticKeySet
	at   time.Time
	err  error
}

// keys returns keys that are younger than keyLife or, while the issuer is down, the last that it gave.
func (i *issuer) keys(ctx context.Context) (*oidc.StaticKeySet, error) {
	latest := i.latest.Load()
	if latest == nil || latest.keys == nil {
		return i.newestKeys(ctx)
	}
	if i.verifier.clock.Since(latest.at) < keyLife {
		return latest.keys, nil
	}
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	if keys, err := i.newestKeys(ctx); err == nil {
		return keys, nil
	}
	return latest.keys, nil
}

// newestKeys asks the issuer. Requests that come together share one fetch.
func (i *issuer) newestKeys(ctx context.Context) (*oidc.StaticKeySet, error) {
	select {
	case <-i.fetches.DoChan("", func() (any, error) { return nil, i.refresh(context.WithoutCancel(ctx)) }):
	case <-ctx.Done():
		return nil, ErrUnavailable
	}
	latest := i.latest.Load()
	if latest.err != nil {
		return nil, ErrUnavailable
	}
	return latest.keys, nil
}

func (i *issuer) refresh(ctx context.Context) error {
	clock, next := i.verifier.clock, &fetched{}
	if previous := i.latest.Load(); previous != nil {
		clock.Sleep(max(fetchInterval-clock.Since(previous.at), 0))
		next.keys = previous.keys
	}
	keys, err := i.fetch(ctx)
	if err == nil {
		next.keys = keys
	} else {
		log.FromContext(ctx).Error(err, "Could not read the keys of an issuer", "issuer", i.url)
	}
	next.at, next.err = clock.Now(), err
	i.latest.Store(next)
	return err
}

func (i *issuer) fetch(ctx context.Context) (*oidc.StaticKeySet, error) {
	ctx, cancel := context.WithTimeout(netguard.WithCABundle(ctx, i.caBundle), fetchTimeout)
	defer cancel()
	var provider oidc.ProviderConfig
	if err := i.get(ctx, strings.TrimSuffix(i.url, "/")+"/.well-known/openid-configuration", &provider); err != nil {
		return nil, err
	}
	if provider.IssuerURL != i.url {
		return nil, fmt.Errorf("its discovery document is that of the issuer %q", provider.IssuerURL)
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := i.get(ctx, provider.JWKSURL, &set); err != nil {
		return nil, err
	}
	keys := &oidc.StaticKeySet{}
	for _, text := range set.Keys {
		// RFC 7517 has keys of unknown kinds ignored.
		var key jose.JSONWebKey
		if json.Unmarshal(text, &key) == nil && key.IsPublic() && key.Use != "enc" {
			keys.PublicKeys = append(keys.PublicKeys, key.Key)
		}
	}
	if len(keys.PublicKeys) == 0 {
		return nil, errors.New("it publishes no key for signatures")
	}
	return keys, nil
}

func (i *issuer) get(ctx context.Context, address string, document any) error {
	if err := i.verifier.CheckURL(address); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := i.verifier.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", address, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(document); err != nil {
		return fmt.Errorf("GET %s: %w", address, err)
	}
	return nil
}
