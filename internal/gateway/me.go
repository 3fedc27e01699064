package gateway

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

// reviewsAtOnce bounds the questions that one request has open with the API server.
const reviewsAtOnce = 8

var (
	shownVerbs     = []string{"get", "list", "watch", "create", "patch", "delete"}
	shownResources = []service.Resource{
		service.Agents, service.Tools, service.Triggers, service.Runs, service.Tasks, service.Threads,
	}
	// browsed are the resources of which a caller must be able to list one, for a namespace to be of use to them.
	browsed = []service.Resource{service.Tasks, service.Runs, service.Agents}
)

func (g *Gateway) getCaller(x *exchange) (err error) {
	// The grant would refuse what is allowed in a namespace that does not exist.
	ctx, caller := x.Context(), x.grant.Caller
	me := wire.Caller{User: caller.Name(), DefaultNamespace: g.Options.DefaultNamespace, Rights: map[string][]string{}}
	if me.AllNamespaces, err = mayBrowse(ctx, caller, ""); err != nil {
		return err
	}
	if me.Namespaces, err = g.namespacesInUse(ctx); err != nil {
		return err
	}
	if !me.AllNamespaces {
		mayUse := func(namespace string) (bool, error) { return mayBrowse(ctx, caller, namespace) }
		if me.Namespaces, err = keep(me.Namespaces, mayUse); err != nil {
			return err
		}
	}
	for _, resource := range shownResources {
		if me.Rights[string(resource)], err = keep(shownVerbs, func(verb string) (bool, error) {
			return service.May(ctx, caller, service.Action{Verb: verb, Resource: resource, Namespace: x.namespace})
		}); err != nil {
			return err
		}
	}
	return x.reply(http.StatusOK, me)
}

// namespacesInUse returns the default namespace and those with an Agent or a Tool, if the manager serves them.
func (g *Gateway) namespacesInUse(ctx context.Context) ([]string, error) {
	if len(g.Options.Namespaces) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(g.Options.Namespaces))), nil
	}
	var agents v1alpha1.AgentList
	var tools v1alpha1.ToolList
	for _, list := range []client.ObjectList{&agents, &tools} {
		if err := g.Client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	names := []string{g.Options.DefaultNamespace}
	for i := range agents.Items {
		names = append(names, agents.Items[i].Namespace)
	}
	for i := range tools.Items {
		names = append(names, tools.Items[i].Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func mayBrowse(ctx context.Context, caller service.Caller, namespace string) (bool, error) {
	for _, resource := range browsed {
		allowed, err := service.May(ctx, caller, service.Action{Verb: "list", Resource: resource, Namespace: namespace})
		if allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}

// keep returns the names that pass a test, in their order. It makes several tests at once.
func keep(names []string, test func(string) (bool, error)) ([]string, error) {
	passed := make([]bool, len(names))
	var tests errgroup.Group
	tests.SetLimit(reviewsAtOnce)
	for i, name := range names {
		tests.Go(func() (err error) {
			passed[i], err = test(name)
			return err
		})
	}
	err, kept := tests.Wait(), []string{}
	for i, name := range names {
		if passed[i] {
			kept = append(kept, name)
		}
	}
	return kept, err
}
