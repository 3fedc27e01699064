package catalog

import (
	"context"
	"crypto/x509"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

func configMapMetadata() *metav1.PartialObjectMetadata {
	configMap := &metav1.PartialObjectMetadata{}
	configMap.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	return configMap
}

// bundles is one version of a ConfigMap, reduced to its keys. One that holds no certificate has the value "".
type bundles struct {
	resourceVersion string
	byKey           map[string]string
}

// caBundle returns the current certificates behind a caBundleRef, or "" if ref is nil.
func (c *Catalog) caBundle(ctx context.Context, namespace string, ref *v1alpha1.ConfigMapKeyRef) (string, error) {
	if ref == nil {
		return "", nil
	}
	key := types.NamespacedName{Namespace: namespace, Name: string(ref.Name)}
	// The key is there before the cache is read, so that no later change goes unnoticed.
	entry, _ := c.bundles.LoadOrStore(key, bundles{})
	known := entry.(bundles)
	metadata := configMapMetadata()
	if err := c.get(ctx, key, metadata, "ConfigMap", v1alpha1.ReasonConfigMapNotFound); err != nil {
		return "", err
	}
	if known.resourceVersion != metadata.ResourceVersion {
		configMap := &corev1.ConfigMap{}
		if err := c.Live.Get(ctx, key, configMap); apierrors.IsNotFound(err) {
			return "", missing(v1alpha1.ReasonConfigMapNotFound, "ConfigMap %q was deleted", ref.Name)
		} else if err != nil {
			return "", err
		}
		known = bundlesOf(configMap)
		c.bundles.Store(key, known)
	}
	switch bundle, found := known.byKey[ref.Key]; {
	case !found:
		return "", missing(v1alpha1.ReasonConfigMapNotFound, "ConfigMap %q has no key %q", ref.Name, ref.Key)
	case bundle == "":
		return "", invalid(v1alpha1.ReasonInvalidSpec,
			"caBundleRef: key %q of ConfigMap %q holds no PEM certificate", ref.Key, ref.Name)
	default:
		return bundle, nil
	}
}

func bundlesOf(configMap *corev1.ConfigMap) bundles {
	found := bundles{resourceVersion: configMap.ResourceVersion, byKey: map[string]string{}}
	add := func(key string, value []byte) {
		if !x509.NewCertPool().AppendCertsFromPEM(value) {
			value = nil
		}
		found.byKey[key] = string(value)
	}
	for key, value := range configMap.Data {
		add(key, []byte(value))
	}
	for key, value := range configMap.BinaryData {
		add(key, value)
	}
	return found
}

// watchBundles follows the ConfigMaps that were asked for. Others change all the time, and concern nobody here.
func (c *Catalog) watchBundles(ctx context.Context) error {
	informer, err := c.Cache.GetInformer(ctx, configMapMetadata())
	if err != nil {
		return err
	}
	changed := func(object any) {
		name, err := toolscache.DeletionHandlingObjectToName(object)
		if _, wanted := c.bundles.Load(name.AsNamespacedName()); wanted && err == nil {
			c.bundleChanged(context.WithoutCancel(ctx), name.AsNamespacedName())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: changed,
	})
	return err
}

func (c *Catalog) bundleChanged(ctx context.Context, configMap types.NamespacedName) {
	c.changed()
	var tools v1alpha1.ToolList
	err := c.Cache.List(ctx, &tools, client.InNamespace(configMap.Namespace), client.UnsafeDisableDeepCopy)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list tools")
	}
	for i := range tools.Items {
		tool := &tools.Items[i]
		if ref := tool.Spec.CABundleRef(); ref != nil && string(ref.Name) == configMap.Name {
			c.ToolChanged(client.ObjectKeyFromObject(tool))
		}
	}
}
