package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	keyName         = "ca.key"
	refreshInterval = time.Minute
	secretTimeout   = 30 * time.Second
)

// Authority is a certificate authority that replicas share through a Secret. Each signs a serving
// certificate of its own, which is never stored, so they have nothing else to agree on.
type Authority struct {
	// Client must not read from a cache.
	Client client.Client
	Secret types.NamespacedName
	// Hosts are the DNS names and IP addresses to serve.
	Hosts []string
	Clock clock.Clock

	authority, serving atomic.Pointer[tls.Certificate]
}

// GetCertificate implements [Source]. Like Roots, it needs a Refresh to have succeeded.
func (a *Authority) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return a.serving.Load(), nil
}

// Roots implements [Source].
func (a *Authority) Roots() []byte { return encode(a.authority.Load()) }

// Start implements [Source].
func (a *Authority) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-a.Clock.After(refreshInterval):
		}
		if err := a.Refresh(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not refresh the certificate authority")
		}
	}
}

// Refresh makes or renews whatever is missing or due.
// The serving certificate is renewed even if the Secret is out of reach.
func (a *Authority) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() error { return a.syncSecret(ctx) })
	if err != nil {
		err = fmt.Errorf("the Secret %s: %w", a.Secret, err)
	}

	authority, serving := a.authority.Load(), a.serving.Load()
	if authority == nil {
		return err
	}
	isCurrent := serving != nil && !due(serving, a.Clock.Now())
	if isCurrent && serving.Leaf.CheckSignatureFrom(authority.Leaf) == nil {
		return err
	}
	serving, failed := signServing(authority, a.Hosts, a.Clock.Now())
	if failed == nil {
		a.serving.Store(serving)
	}
	return errors.Join(err, failed)
}

func (a *Authority) syncSecret(ctx context.Context) error {
	secret := &corev1.Secret{}
	err := a.Client.Get(ctx, a.Secret, secret)
	missing := apierrors.IsNotFound(err)
	// A Secret that was deleted is put back, because running pods trust nothing else.
	authority := a.authority.Load()
	if err == nil {
		authority, err = parseAuthority(secret)
	}
	if err != nil && !missing {
		return err
	}

	renew := authority == nil || due(authority, a.Clock.Now())
	if renew {
		if authority, err = signAuthority(authority, a.Clock.Now()); err != nil {
			return err
		}
	}
	if renew || missing {
		if err := a.save(ctx, secret, authority); err != nil {
			return err
		}
	}
	a.authority.Store(authority)
	return nil
}

func parseAuthority(secret *corev1.Secret) (*tls.Certificate, error) {
	authority, err := tls.X509KeyPair(secret.Data[rootsName], secret.Data[keyName])
	if err != nil || authority.Leaf.Subject.CommonName != authorityName {
		return nil, fmt.Errorf("it does not hold the %s and %s that Offstage made, and was left as it is; "+
			"delete it or choose another name", rootsName, keyName)
	}
	return &authority, nil
}

func (a *Authority) save(ctx context.Context, secret *corev1.Secret, authority *tls.Certificate) error {
	key, err := keyutil.MarshalPrivateKeyToPEM(authority.PrivateKey)
	if err != nil {
		return err
	}
	secret.Namespace, secret.Name = a.Secret.Namespace, a.Secret.Name
	secret.Data = map[string][]byte{rootsName: encode(authority), keyName: key}
	if secret.ResourceVersion == "" {
		return a.Client.Create(ctx, secret)
	}
	return a.Client.Update(ctx, secret)
}
