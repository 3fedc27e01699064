// Package catalog turns Agents, Tools and Secrets into what a step or an attempt needs.
package catalog

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/issuers"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/runner"
)

// +kubebuilder:rbac:groups=offstage.dev,resources=agents;agenttriggers;tools,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch

// Catalog looks things up by name within a namespace. A lookup fails with a *Problem if an object is missing or
// wrong. Any other error says nothing about the objects.
type Catalog struct {
	Cache   cache.Cache
	Live    client.Reader
	Policy  policy.Manager
	Runners map[v1alpha1.RunnerKind]runner.Runner
	// Issuers checks the tokens of end users.
	Issuers *issuers.Verifier
	// Functions says which Go callbacks and output processors this build has.
	Functions Functions
	// ToolChanged is called when a runner has news of a Tool.
	ToolChanged func(types.NamespacedName)

	toolsMutex sync.Mutex
	tools      map[types.NamespacedName]*offer
	secrets    sync.Map
	// bundles holds each ConfigMap that was asked for, as last read.
	bundles sync.Map

	// agents holds those that were resolved in the current version.
	agents atomic.Pointer[sync.Map]

	versionMutex sync.Mutex
	version      context.Context
	endVersion   context.CancelFunc
}

// Functions reports whether Go functions other than tools are registered.
type Functions interface {
	HasCallback(name string) bool
	HasProcessor(name string) bool
}

// SecretMetadata returns the form in which Secrets are watched. Their values stay out of the cache.
func SecretMetadata() *metav1.PartialObjectMetadata {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return secret
}

// Watch makes the catalog follow its objects. Call it before the cache starts.
func (c *Catalog) Watch(ctx context.Context) error {
	c.agents.Store(&sync.Map{})
	c.tools = map[types.NamespacedName]*offer{}
	c.version, c.endVersion = context.WithCancel(context.Background())
	for _, object := range []client.Object{&v1alpha1.Agent{}, &v1alpha1.Tool{}, SecretMetadata()} {
		informer, err := c.Cache.GetInformer(ctx, object)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { c.changed() },
			UpdateFunc: func(_, _ any) { c.changed() },
			DeleteFunc: c.deleted,
		}); err != nil {
			return err
		}
	}
	return errors.Join(c.indexEndUsers(ctx), c.watchBundles(ctx))
}

// Version returns a context that ends with the next change. Take it before a
// lookup, and no change after that lookup can be missed.
func (c *Catalog) Version() context.Context {
	c.versionMutex.Lock()
	defer c.versionMutex.Unlock()
	return c.version
}

// OnChange calls react now and after each change, until ctx ends. Changes that come together share a call.
func (c *Catalog) OnChange(ctx context.Context, react func()) {
	for ctx.Err() == nil {
		version := c.Version()
		react()
		select {
		case <-ctx.Done():
		case <-version.Done():
		}
	}
}

func (c *Catalog) changed() {
	c.versionMutex.Lock()
	defer c.versionMutex.Unlock()
	c.agents.Store(&sync.Map{})
	c.endVersion()
	c.version, c.endVersion = context.WithCancel(context.Background())
}

func (c *Catalog) deleted(object any) {
	if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
		c.secrets.Delete(name.AsNamespacedName())
	}
	c.changed()
}

// get reads an object from the cache, without a copy: the caller must not change it.
func (c *Catalog) get(ctx context.Context, key types.NamespacedName, object client.Object, kind, reason string) error {
	err := c.Cache.Get(ctx, key, object, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return missing(reason, "%s %q does not exist in namespace %q", kind, key.Name, key.Namespace)
	}
	return err
}
