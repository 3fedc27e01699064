package tenancy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

const (
	readTimeout = 10 * time.Second
	// refusalLife is how long a 403 is remembered.
	refusalLife = 10 * time.Second
	// everyName is the key of the informer that watches all namespaces.
	everyName = ""
)

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// Cluster knows the UIDs of the namespaces that the manager serves. It has informers of its own, since the
// manager's cache would not start without the right to list them.
type Cluster struct {
	client    metadata.Interface
	informers map[string]toolscache.SharedIndexInformer
	// changed receives when a namespace is deleted or replaced.
	changed   chan struct{}
	refusedAt sync.Map
}

// Watch follows some namespaces, or all if none is named, until ctx ends.
func Watch(ctx context.Context, config *rest.Config, httpClient *http.Client, names []string) (*Cluster, error) {
	client, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	c := &Cluster{client: client, informers: map[string]toolscache.SharedIndexInformer{}, changed: make(chan struct{}, 1)}
	if len(names) == 0 {
		names = []string{everyName}
	}
	for _, name := range names {
		// A role that lists names allows a watch of one name at a time.
		informer := metadatainformer.NewFilteredMetadataInformer(client, namespaces, "", 0, nil,
			func(options *metav1.ListOptions) {
				if name != everyName {
					options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
				}
			}).Informer()
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			DeleteFunc: func(any) { c.signal() },
			UpdateFunc: func(former, current any) {
				if former.(metav1.Object).GetUID() != current.(metav1.Object).GetUID() {
					c.signal()
				}
			},
		}); err != nil {
			return nil, err
		}
		c.informers[name] = informer
		go informer.RunWithContext(ctx)
	}
	return c, nil
}

func (c *Cluster) signal() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *Cluster) informer(name string) toolscache.SharedIndexInformer {
	if all := c.informers[everyName]; all != nil {
		return all
	}
	return c.informers[name]
}

func (c *Cluster) serves(name string) bool { return c.informer(name) != nil }

// cached returns what read would, if that is known without asking. It is not for a namespace that is being
// deleted, which may have been replaced a moment ago.
func (c *Cluster) cached(name string) (uid types.UID, known bool) {
	if informer := c.informer(name); informer != nil {
		if item, exists, _ := informer.GetStore().GetByKey(name); exists {
			namespace := item.(metav1.Object)
			return namespace.GetUID(), namespace.GetDeletionTimestamp() == nil
		}
	}
	refusedAt, refused := c.refusedAt.Load(name)
	return "", refused && time.Since(refusedAt.(time.Time)) < refusalLife
}

// read asks the API server for a namespace's UID. It returns none, and no error, if the manager may not know.
func (c *Cluster) read(ctx context.Context, name string) (types.UID, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	namespace, err := c.client.Resource(namespaces).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		c.refusedAt.Delete(name)
		return namespace.UID, nil
	case apierrors.IsForbidden(err):
		if _, again := c.refusedAt.Swap(name, time.Now()); !again {
			log.FromContext(ctx).Error(err, "Cannot tell a namespace from an earlier one with its name", "namespace", name)
		}
		return "", nil
	case isMissing(err, name):
		return "", ErrMissing
	}
	return "", err
}

// isMissing tells the absence of a namespace from the 404 of a proxy, or of an API server that is starting.
func isMissing(err error, name string) bool {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	return failure.ErrStatus.Details != nil && failure.ErrStatus.Details.Name == name
}
