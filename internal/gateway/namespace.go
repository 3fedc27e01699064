package gateway

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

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
