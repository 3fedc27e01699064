package catalog

import (
	"context"
	"errors"
	"net/http"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Secret returns the current value of a key, without the line break that editors and echo leave.
func (c *Catalog) Secret(ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef) (string, error) {
	key := types.NamespacedName{Namespace: namespace, Name: string(ref.Name)}
	secret, err := c.cachedSecret(ctx, namespace, ref.Name)
	if err != nil {
		return "", err
	}
	if secret == nil {
		secret = &corev1.Secret{}
		if err := c.Live.Get(ctx, key, secret); apierrors.IsNotFound(err) {
			return "", missing(v1alpha1.ReasonSecretNotFound, "Secret %q was deleted", ref.Name)
		} else if err != nil {
			return "", err
		}
		c.secrets.Store(key, secret)
	}
	value, found := secret.Data[ref.Key]
	if !found {
		return "", missing(v1alpha1.ReasonSecretNotFound, "Secret %q has no key %q", ref.Name, ref.Key)
	}
	return strings.TrimSpace(string(value)), nil
}

// Header fills in the values of headers.
func (c *Catalog) Header(ctx context.Context, namespace string, headers []v1alpha1.Header) (http.Header, error) {
	filled := make(http.Header, len(headers))
	for _, header := range headers {
		value := strings.TrimSpace(header.Value)
		if header.ValueFrom != nil {
			var err error
			if value, err = c.Secret(ctx, namespace, header.ValueFrom.SecretKeyRef); err != nil {
				return nil, err
			}
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, invalid(v1alpha1.ReasonInvalidSpec,
				"the value of header %q has a line break or control character", header.Name)
		}
		filled.Add(header.Name, value)
	}
	return filled, nil
}

// Signer returns what signs webhooks with the key in a Secret.
func (c *Catalog) Signer(
	ctx context.Context, namespace string, ref v1alpha1.SecretKeyRef,
) (*standardwebhooks.Webhook, error) {
	secret, err := c.Secret(ctx, namespace, ref)
	if err != nil {
		return nil, err
	}
	signer, err := NewSigner(secret)
	if err != nil {
		return nil, invalid(v1alpha1.ReasonInvalidSpec, "key %q of Secret %q cannot sign: %v", ref.Key, ref.Name, err)
	}
	return signer, nil
}

// NewSigner takes whsec_ followed by base64, or any other text as it is.
func NewSigner(secret string) (*standardwebhooks.Webhook, error) {
	if secret == "" {
		return nil, errors.New("it is empty")
	}
	if !strings.HasPrefix(secret, "whsec_") {
		return standardwebhooks.NewWebhookRaw([]byte(secret))
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, errors.New("what follows whsec_ is not base64")
	}
	return signer, nil
}

// checkCallbacks reports the first callback that could not be delivered as things stand.
func (c *Catalog) checkCallbacks(ctx context.Context, namespace string, callbacks ...*v1alpha1.Callback) error {
	for _, callback := range callbacks {
		if err := checkCallbackBody(callback); err != nil {
			return err
		}
		switch {
		case callback == nil:
		case callback.Function != nil && !c.Functions.HasCallback(callback.Function.Name):
			return invalid(v1alpha1.ReasonFunctionNotRegistered,
				"this manager has no callback function named %q", callback.Function.Name)
		case callback.SigningSecretRef != nil:
			if _, err := c.Signer(ctx, namespace, *callback.SigningSecretRef); err != nil {
				return err
			}
		}
	}
	return nil
}
