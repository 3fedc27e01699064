package model

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	googleScope       = "https://www.googleapis.com/auth/cloud-platform"
	tokenRequestLimit = 30 * time.Second
)

// cloudIdentity is who the manager is to AWS and to Google. Each is looked
// for on first use, so that a manager that needs neither never asks.
type cloudIdentity struct {
	aws    func() (aws.CredentialsProvider, error)
	google func() (oauth2.TokenSource, error)
}

func newCloudIdentity() cloudIdentity {
	return cloudIdentity{
		aws: onceSuccessful(func() (aws.CredentialsProvider, error) {
			config, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithDefaultRegion("us-east-1"))
			return config.Credentials, err
		}),
		google: onceSuccessful(func() (oauth2.TokenSource, error) {
			ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: tokenRequestLimit})
			return google.DefaultTokenSource(ctx, googleScope)
		}),
	}
}

// onceSuccessful is sync.OnceValues, but for trying again after an error.
func onceSuccessful[T any](find func() (T, error)) func() (T, error) {
	var (
		lock  sync.Mutex
		value T
		found bool
	)
	return func() (_ T, err error) {
		lock.Lock()
		defer lock.Unlock()
		if !found {
			value, err = find()
			found = err == nil
		}
		return value, err
	}
}

// authorizer returns nil for a provider that is not one of the clouds.
func (c cloudIdentity) authorizer(t *target) (authorizer, error) {
	switch {
	case t.provider == providerBedrock:
		credentials, err := c.aws()
		if err != nil {
			return nil, fmt.Errorf("finding the manager's AWS credentials: %w", err)
		}
		return withAWSSignature(credentials, t.spec.Region), nil
	case t.spec.Project != "":
		tokens, err := c.google()
		if err != nil {
			return nil, fmt.Errorf("finding the manager's Google credentials: %w", err)
		}
		return withGoogleToken(tokens), nil
	}
	return nil, nil
}

// withCloudKey takes an AWS access key or a Google service account's key, as JSON.
// Both are used without the network, so no URL in a Secret is ever followed.
func withCloudKey(t *target, key []byte) (authorizer, error) {
	if t.provider == providerGoogle {
		tokens, err := google.JWTAccessTokenSourceWithScope(key, googleScope)
		if err != nil {
			// The cause may quote the key.
			return nil, errors.New("model.apiKeySecretRef: the JSON in the Secret is not a service account's key")
		}
		return withGoogleToken(tokens), nil
	}
	var access struct{ AccessKeyID, SecretAccessKey, SessionToken string }
	if json.Unmarshal(key, &access) != nil || access.AccessKeyID == "" || access.SecretAccessKey == "" {
		return nil, errors.New("model.apiKeySecretRef: the JSON in the Secret needs AccessKeyId and SecretAccessKey")
	}
	if t.spec.Region == "" {
		return nil, errors.New("model.region: an AWS access key needs one")
	}
	credentials := aws.Credentials{
		AccessKeyID:     access.AccessKeyID,
		SecretAccessKey: access.SecretAccessKey,
		SessionToken:    access.SessionToken,
	}
	retrieve := func(context.Context) (aws.Credentials, error) { return credentials, nil }
	return withAWSSignature(aws.CredentialsProviderFunc(retrieve), t.spec.Region), nil
}

func withAWSSignature(provider aws.CredentialsProvider, region string) authorizer {
	return func(request *http.Request, body []byte) ([]string, error) {
		credentials, err := provider.Retrieve(request.Context())
		if err != nil {
			return nil, transientf("getting the manager's AWS credentials: %v", err)
		}
		sum := sha256.Sum256(body)
		bodyHash := hex.EncodeToString(sum[:])
		err = v4.NewSigner().SignHTTP(request.Context(), credentials, request, bodyHash, "bedrock", region, time.Now())
		// AWS quotes the whole request, token included, when a signature does not match.
		return []string{credentials.SecretAccessKey, credentials.SessionToken}, err
	}
}

func withGoogleToken(tokens oauth2.TokenSource) authorizer {
	return func(request *http.Request, _ []byte) ([]string, error) {
		token, err := tokens.Token()
		if err != nil {
			return nil, transientf("getting a Google access token: %v", err)
		}
		token.SetAuthHeader(request)
		return []string{token.AccessToken}, nil
	}
}
