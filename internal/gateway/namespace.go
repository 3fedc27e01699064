package gateway

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// checkServed refuses a field that does not name one of the namespaces which the manager serves.
func (o *Options) checkServed(field, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return badRequest(field, "%q is not a namespace's name: that has up to 63 lower-case letters, digits and "+
			"hyphens, and no hyphen at either end", jsonvalue.Shorten(namespace, 100))
	}
	if len(o.Namespaces) > 0 && !slices.Contains(o.Namespaces, namespace) {
		return notFound("this manager does not serve namespace %q: it is not in --namespaces", namespace)
	}
	return nil
}

// chooseNamespace sets the namespace that the path names, or the default one.
func (x *exchange) chooseNamespace(options *Options, anyNamespace bool) error {
	namespace := cmp.Or(x.PathValue("namespace"), options.DefaultNamespace)
	if namespace == allNamespaces {
		if !anyNamespace {
			return badRequest("namespace", "%s stands for all namespaces, which only lists and watches take", allNamespaces)
		}
		x.among = options.Namespaces
		return nil
	}
	if err := options.checkServed("namespace", namespace); err != nil {
		return err
	}
	x.namespace = namespace
	return nil
}

// listObjects reads the objects of the request's namespace from the cache. They must not be changed.
func (g *Gateway) listObjects(x *exchange, list client.ObjectList) error {
	return g.Client.List(x.Context(), list, client.InNamespace(x.namespace), client.UnsafeDisableDeepCopy)
}
