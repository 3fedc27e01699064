package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const discoveryTimeout = 10 * time.Second

var neededResources = []string{"agents", "agentruns", "agenttriggers", "backgroundtasks", "tools"}

// checkCRDs names the CRDs that a cluster lacks. It comes before the database is upgraded, which would shut out the
// manager that this one is to replace. A cluster that does not answer is left for later steps to report.
func checkCRDs(config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.Timeout = discoveryTimeout
	cluster, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	served, err := cluster.ServerResourcesForGroupVersion(v1alpha1.GroupVersion.String())
	if apierrors.IsNotFound(err) {
		served = &metav1.APIResourceList{}
	} else if err != nil {
		return nil //nolint:nilerr // It says nothing of the CRDs.
	}
	var missing []string
	for _, name := range neededResources {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name }) {
			missing = append(missing, name+"."+v1alpha1.GroupVersion.Group)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the cluster lacks Offstage's CRDs %s; apply config/crd of this version, or upgrade the chart "+
		"with crds.install=true. The database is unchanged", strings.Join(missing, ", "))
}
