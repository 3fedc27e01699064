package catalog

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/netguard"
)

// hasEndUsers indexes the Agents that have end users, under "true".
const hasEndUsers = "hasEndUsers"

func (c *Catalog) indexEndUsers(ctx context.Context) error {
	return c.Cache.IndexField(ctx, &v1alpha1.Agent{}, hasEndUsers, func(object client.Object) []string {
		if object.(*v1alpha1.Agent).Spec.EndUsers == nil {
			return nil
		}
		return []string{"true"}
	})
}

// AgentsWithEndUsers returns those of a namespace, from the cache. The caller must not change them.
func (c *Catalog) AgentsWithEndUsers(ctx context.Context, namespace string) ([]v1alpha1.Agent, error) {
	var list v1alpha1.AgentList
	err := c.Cache.List(ctx, &list,
		client.InNamespace(namespace), client.MatchingFields{hasEndUsers: "true"}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// IssuerBundle returns the certificates to trust for the issuer of an Agent's end users.
func (c *Catalog) IssuerBundle(ctx context.Context, agent *v1alpha1.Agent) (string, error) {
	return c.caBundle(ctx, agent.Namespace, agent.Spec.EndUsers.CABundleRef)
}

// checkEndUsers does not ask the issuer, whose outage stops no run.
func (c *Catalog) checkEndUsers(ctx context.Context, agent *v1alpha1.Agent) error {
	users := agent.Spec.EndUsers
	if users == nil {
		return nil
	}
	if err := c.Issuers.CheckURL(users.Issuer); err != nil {
		return invalid(v1alpha1.ReasonInvalidSpec, "endUsers.issuer: %v", err)
	}
	for i, origin := range users.AllowedOrigins {
		if _, err := netguard.ParseOrigin(origin); err != nil {
			return invalid(v1alpha1.ReasonInvalidSpec, "endUsers.allowedOrigins[%d]: %v", i, err)
		}
	}
	_, err := c.IssuerBundle(ctx, agent)
	return err
}
