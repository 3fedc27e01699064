package model

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// authorizer adds credentials to a request, and returns the secrets among them.
type authorizer func(request *http.Request, body []byte) (secrets []string, err error)

func anonymous(*http.Request, []byte) ([]string, error) { return nil, nil }

// authorizer uses the Agent's own key. Without one it uses the manager's
// credentials, for a listed namespace and at the provider's own endpoint only.
func (c *Client) authorizer(endpoint Endpoint, t *target) (authorizer, error) {
	provider := providers[t.provider]
	hasKeyHeader := endpoint.Header.Get(provider.keyHeader) != "" || endpoint.Header.Get(headerAuthorization) != ""
	switch key := strings.TrimSpace(strings.TrimPrefix(endpoint.APIKey, "\ufeff")); {
	case strings.HasPrefix(key, "{") && (t.provider == providerBedrock || t.provider == providerGoogle):
		return withCloudKey(t, []byte(key))
	case key != "":
		return withKey(provider.keyHeader, key)
	case t.spec.APIKeySecretRef != nil:
		return nil, errors.New("model.apiKeySecretRef: the key in the Secret is empty")
	case t.spec.BaseURL != "", hasKeyHeader:
		return anonymous, nil
	}

	if t.spec.CABundleRef != nil {
		// Whoever chooses the authority chooses who may pose as the provider.
		return nil, errors.New("model.caBundleRef: needs apiKeySecretRef, in place of the manager's credentials")
	}
	allowed := c.options.CredentialNamespaces
	if !slices.Contains(allowed, endpoint.Namespace) && !slices.Contains(allowed, "*") {
		return nil, fmt.Errorf("%s needs a key: set model.apiKeySecretRef, "+
			"or list the namespace %s in the manager's --model-credential-namespaces", t.spec.Name, endpoint.Namespace)
	}
	// A key for the Gemini API is no good on Vertex AI.
	for _, variable := range provider.keyVariables {
		if key := strings.TrimSpace(os.Getenv(variable)); key != "" && t.spec.Project == "" {
			return withKey(provider.keyHeader, key)
		}
	}
	if authorize, err := c.cloud.authorizer(t); authorize != nil || err != nil {
		return authorize, err
	}
	return nil, fmt.Errorf("%s needs a key: set model.apiKeySecretRef, or %s in the manager's environment",
		t.spec.Name, provider.keyVariables[0])
}

func withKey(header, key string) (authorizer, error) {
	if !httpguts.ValidHeaderFieldValue(key) {
		return nil, errors.New("the API key has a line break or a control character in it")
	}
	if header == headerAuthorization {
		key = "Bearer " + strings.TrimPrefix(key, "Bearer ")
	}
	return func(request *http.Request, _ []byte) ([]string, error) {
		// One of model.headers wins.
		if request.Header.Get(header) == "" {
			request.Header.Set(header, key)
		}
		return []string{key}, nil
	}, nil
}
