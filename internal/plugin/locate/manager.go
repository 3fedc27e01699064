package locate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// What the chart calls things.
const (
	managerLabels  = "app.kubernetes.io/name=offstage,app.kubernetes.io/component=manager"
	defaultBinding = "offstage-manager"
	gatewayPort    = "https"
)

// manager picks out the pods of one installation.
type manager struct {
	api       *rest.RESTClient
	namespace string
	// account is empty if the user named the namespace.
	account string
}

// newAPI knows only the kinds that are read here: a clientset would double the plugin's size.
func newAPI(cluster *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), rbacv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(cluster)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}

// readBinding learns whom the cluster's admins made the manager. A Service or a pod with the right
// labels would prove nothing, since any tenant can make one.
func (m *manager) readBinding(ctx context.Context) error {
	const path = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
	bindings := rbacv1.ClusterRoleBindingList{Items: make([]rbacv1.ClusterRoleBinding, 1)}
	// Users who may not list bindings can be allowed to get this one.
	err := m.api.Get().AbsPath(path, defaultBinding).Do(ctx).Into(&bindings.Items[0])
	if apierrors.IsNotFound(err) {
		bindings.Items = nil
		err = m.api.Get().AbsPath(path).Param("labelSelector", managerLabels).Do(ctx).Into(&bindings)
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("looking for the manager: %w\n"+
			"Ask an admin for that right, or for the value of --gateway-url or --gateway-namespace", err)
	} else if err != nil {
		return fmt.Errorf("looking for the manager: %w", err)
	}
	var accounts []string
	for _, binding := range bindings.Items {
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == binding.Name {
				m.namespace, m.account = subject.Namespace, subject.Name
				accounts = append(accounts, subject.Namespace+"/"+subject.Name)
			}
		}
	}
	switch len(accounts) {
	case 0:
		return errors.New("this cluster has no Offstage: install it, or give --gateway-url")
	case 1:
		return nil
	}
	managers := strings.Join(accounts, ", ")
	return fmt.Errorf("this cluster has several managers (%s): choose one with --gateway-namespace", managers)
}

// readyPod returns a pod that serves the gateway, and its port.
func (m *manager) readyPod(ctx context.Context) (name string, port int32, err error) {
	var pods corev1.PodList
	request := m.api.Get().Namespace(m.namespace).Resource("pods").Param("labelSelector", managerLabels)
	if err := request.Do(ctx).Into(&pods); err != nil {
		return "", 0, fmt.Errorf("looking for the manager's pod: %w", err)
	}
	// On SQLite a manager that is being deleted stays ready while it drains, and is then the only one.
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int {
		return ptr.Deref(a.DeletionTimestamp, metav1.Time{}).Compare(ptr.Deref(b.DeletionTimestamp, metav1.Time{}).Time)
	})
	for _, pod := range pods.Items {
		if !ready(&pod) || m.account != "" && pod.Spec.ServiceAccountName != m.account {
			continue
		}
		for _, container := range pod.Spec.Containers {
			for _, port := range container.Ports {
				if port.Name == gatewayPort {
					return pod.Name, port.ContainerPort, nil
				}
			}
		}
	}
	return "", 0, fmt.Errorf("no manager is ready in namespace %q", m.namespace)
}

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
