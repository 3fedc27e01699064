package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/service"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

const (
	allowTTL      = 10 * time.Second
	denyTTL       = time.Second
	reviewTimeout = 10 * time.Second
)

// Access asks Kubernetes who a caller is and what they may do.
type Access struct {
	authenticator authenticator.Request
	authorizer    authorizer.Authorizer
}

// NewAccess returns an Access that sends its reviews to a cluster. It lets nobody in anonymously.
// Besides tokens it takes the certificates of clientCA, unless that is nil.
func NewAccess(
	config *rest.Config, client *http.Client, clientCA dynamiccertificates.CAContentProvider,
) (access Access, err error) {
	tokens, err := authenticationv1.NewForConfigAndClient(config, client)
	if err != nil {
		return access, err
	}
	reviews, err := authorizationv1.NewForConfigAndClient(config, client)
	if err != nil {
		return access, err
	}
	backoff := &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 3}
	access.authenticator, _, err = authenticatorfactory.DelegatingAuthenticatorConfig{
		TokenAccessReviewClient:            tokens,
		TokenAccessReviewTimeout:           reviewTimeout,
		CacheTTL:                           allowTTL,
		WebhookRetryBackoff:                backoff,
		ClientCertificateCAContentProvider: clientCA,
	}.New()
	if err != nil {
		return access, err
	}
	access.authorizer, err = authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: reviews, AllowCacheTTL: allowTTL, DenyCacheTTL: denyTTL, WebhookRetryBackoff: backoff,
	}.New()
	return access, err
}

func (g *Gateway) authenticate(x *exchange) (err error) {
	x.grant = &grant{authorization: x.Header.Get("Authorization")}
	x.caller = x.grant
	x.grant.Caller, err = g.identify(x.Request, x.PathValue("namespace"))
	if err != nil && asProblem(err).status == http.StatusUnauthorized {
		x.response.Header().Set("WWW-Authenticate", "Bearer")
	}
	return err
}

func (g *Gateway) identify(request *http.Request, namespace string) (service.Caller, error) {
	if endUser, err := g.identifyEndUser(request, namespace); err != nil {
		return nil, err
	} else if endUser != nil {
		return service.EndUserCaller(endUser), nil
	}
	identity, ok, err := g.Access.authenticator.AuthenticateRequest(request)
	// Clients give up on a 401, so that must not be the answer while nobody can check their token.
	causes, several := errors.AsType[utilerrors.Aggregate](err)
	if several && slices.ContainsFunc(causes.Errors(), reviewFailed) {
		return nil, problemf(http.StatusServiceUnavailable, "the cluster could not be asked who the caller is")
	}
	if !ok {
		return nil, problemf(http.StatusUnauthorized,
			"the header Authorization must hold a bearer token that the cluster accepts, "+
				"or one with the issuer and audience of an Agent's endUsers; "+
				"over TLS, one of the cluster's client certificates will also do")
	}
	return clusterUser{identity.User, g.Access.authorizer}, nil
}

// reviewFailed reports whether a token's review gave no verdict, because it failed, broke off or was given up.
func reviewFailed(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	brokeOff := errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err)
	return refused || brokeOff || service.Unreachable(err) || service.Stopping(err)
}

// clusterUser is a caller whom Kubernetes knows.
type clusterUser struct {
	user       user.Info
	authorizer authorizer.Authorizer
}

func (c clusterUser) Name() string { return c.user.GetName() }

func (clusterUser) EndUser() *enduser.User { return nil }

// Authorize checks that the caller could do the same with kubectl.
func (c clusterUser) Authorize(ctx context.Context, action service.Action) error {
	api := v1alpha1.GroupVersion
	decision, _, err := c.authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: c.user, Verb: action.Verb, Namespace: action.Namespace, Name: action.Name, ResourceRequest: true,
		APIGroup: api.Group, APIVersion: api.Version, Resource: string(action.Resource),
	})
	if decision == authorizer.DecisionAllow {
		return nil
	}
	if err != nil {
		return service.Errorf(service.Unavailable, "the cluster could not be asked what the caller may do")
	}
	where := "all namespaces"
	if action.Namespace != "" {
		where = fmt.Sprintf("namespace %q", action.Namespace)
	}
	return service.Errorf(service.Forbidden,
		"user %q may not %s %s.%s in %s", c.Name(), action.Verb, action.Resource, api.Group, where)
}

// authorizeList is for staff. A list that end users may read goes through service.AuthorizeList.
func (x *exchange) authorizeList(resource service.Resource) error {
	return x.caller.Authorize(x.Context(), service.Action{Verb: "list", Resource: resource, Namespace: x.namespace})
}

// resourceFilter returns the stored resource that the query names, if any.
func (x *exchange) resourceFilter() string {
	query := x.URL.Query()
	return service.StoredResource(x.caller, query.Get("issuer"), query.Get("resourceId"))
}
