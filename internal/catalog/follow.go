package catalog

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// FollowTools keeps the runners of this replica in step with the Tools, since every replica may call them.
// Call it after Watch, and before the cache starts.
func (c *Catalog) FollowTools(ctx context.Context) error {
	informer, err := c.Cache.GetInformer(ctx, &v1alpha1.Tool{})
	if err != nil {
		return err
	}
	// A lookup makes the runner connect. What is wrong with the Tool is for its reconciler to report.
	connect := func(object any) {
		if tool, ok := object.(*v1alpha1.Tool); ok && tool.Spec.MCP != nil {
			_, _, _ = c.namedOffer(ctx, tool.Namespace, tool.Name)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    connect,
		UpdateFunc: func(_, object any) { connect(object) },
		DeleteFunc: func(object any) {
			name, err := toolscache.DeletionHandlingObjectToName(object)
			if err == nil {
				err = c.forgetTool(ctx, name.AsNamespacedName())
			}
			if err != nil {
				log.FromContext(ctx).Error(err, "Could not forget a Tool", "tool", name)
			}
		},
	})
	return err
}

// IsCached reports whether Callable would return without asking the API server for a Secret or a ConfigMap.
// It returns at the first thing that is missing, so that counts as cached.
func (c *Catalog) IsCached(ctx context.Context, namespace, ref string) bool {
	name, _, _ := strings.Cut(ref, "/")
	tool := &v1alpha1.Tool{}
	if c.get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, tool, "Tool", "") != nil {
		return true
	}
	for _, header := range tool.Spec.Headers() {
		if header.ValueFrom == nil {
			continue
		}
		secret, err := c.cachedSecret(ctx, namespace, header.ValueFrom.SecretKeyRef.Name)
		if err != nil {
			return true
		}
		if secret == nil {
			return false
		}
		if _, found := secret.Data[header.ValueFrom.SecretKeyRef.Key]; !found {
			return true
		}
	}
	if ref := tool.Spec.CABundleRef(); ref != nil {
		key, metadata := types.NamespacedName{Namespace: namespace, Name: string(ref.Name)}, configMapMetadata()
		entry, _ := c.bundles.LoadOrStore(key, bundles{})
		missing := c.get(ctx, key, metadata, "ConfigMap", "") != nil
		return missing || entry.(bundles).resourceVersion == metadata.ResourceVersion
	}
	return true
}

// cachedSecret returns a Secret if its current version has been read, and otherwise nil.
func (c *Catalog) cachedSecret(
	ctx context.Context, namespace string, name v1alpha1.ObjectName,
) (*corev1.Secret, error) {
	key := types.NamespacedName{Namespace: namespace, Name: string(name)}
	metadata := SecretMetadata()
	if err := c.get(ctx, key, metadata, "Secret", v1alpha1.ReasonSecretNotFound); err != nil {
		return nil, err
	}
	known, _ := c.secrets.Load(key)
	if secret, ok := known.(*corev1.Secret); ok && secret.ResourceVersion == metadata.ResourceVersion {
		return secret, nil
	}
	return nil, nil
}
