package watch

import (
	"context"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/wire"
)

// Kinds holds an empty object of each kind that can be watched, by the name of its resource.
var Kinds = map[string]client.Object{
	"agents": &v1alpha1.Agent{}, "tools": &v1alpha1.Tool{}, "agenttriggers": &v1alpha1.AgentTrigger{},
	"agentruns": &v1alpha1.AgentRun{}, "backgroundtasks": &v1alpha1.BackgroundTask{},
}

// objectSet holds the informer's own objects of one kind, as far as watchers have been told of them.
type objectSet map[types.UID]client.Object

// follow registers the hub with a kind's informer, and waits until the hub has all that the informer had.
func (h *Hub) follow(ctx context.Context, kind string) error {
	synced, err := h.addHandler(ctx, kind)
	if err == nil && !synced() && !toolscache.WaitForCacheSync(ctx.Done(), synced) {
		return ctx.Err()
	}
	return err
}

func (h *Hub) addHandler(ctx context.Context, kind string) (synced func() bool, err error) {
	h.starting.Lock()
	defer h.starting.Unlock()
	if synced := h.synced[kind]; synced != nil {
		return synced, nil
	}
	informer, err := h.informers.GetInformer(ctx, Kinds[kind])
	if err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { h.observeObject(kind, wire.ObjectAdded, object.(client.Object)) },
		UpdateFunc: func(before, after any) { h.observeUpdate(kind, before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(object any) {
			if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = unknown.Obj
			}
			h.observeObject(kind, wire.ObjectDeleted, object.(client.Object))
		},
	})
	if err != nil {
		return nil, err
	}
	h.synced[kind] = registration.HasSynced
	return registration.HasSynced, nil
}

func (h *Hub) observeUpdate(kind string, before, after client.Object) {
	switch {
	case before.GetUID() != after.GetUID():
		// The informer has listed again, and found another object under the name.
		h.observeObject(kind, wire.ObjectDeleted, before)
		h.observeObject(kind, wire.ObjectAdded, after)
	case before.GetResourceVersion() != after.GetResourceVersion():
		h.observeObject(kind, wire.ObjectModified, after)
	}
}

func (h *Hub) observeObject(kind string, what wire.ObjectChange, object client.Object) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.objects[kind] == nil {
		h.objects[kind] = objectSet{}
	}
	if what == wire.ObjectDeleted {
		delete(h.objects[kind], object.GetUID())
	} else {
		h.objects[kind][object.GetUID()] = object
	}
	change := sync.OnceValue(func() *Change { return objectChange(what, object) })
	for w := range h.watchers {
		if slices.Contains(w.filter.Kinds, kind) && w.filter.covers(object.GetNamespace()) {
			w.mailbox.add(change())
		}
	}
}

func objectChange(what wire.ObjectChange, object client.Object) *Change {
	change := &Change{
		key: "object/" + string(object.GetUID()), isNew: what == wire.ObjectAdded,
		Frame: sync.OnceValue(func() []byte { return ObjectFrame(what, object) }),
	}
	if what == wire.ObjectModified {
		change.asNew = objectChange(wire.ObjectAdded, object)
	}
	return change
}

// ObjectFrame returns the JSON that tells of an object, without what kubectl and the API server keep for themselves.
func ObjectFrame(what wire.ObjectChange, cached client.Object) []byte {
	object, kind := cached.DeepCopyObject().(client.Object), reflect.TypeOf(cached).Elem().Name()
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetManagedFields(nil)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	return jsonvalue.Encode(wire.ObjectFrame{
		Type: wire.FrameObject, Change: what, Kind: kind, Object: jsonvalue.Encode(object),
	})
}

// Snapshot returns the watcher's objects, which must not be changed. The changes that it takes next follow on from
// them, and it takes none from before, of records either.
func (w *Watcher) Snapshot() (objects []client.Object) {
	w.hub.mutex.RLock()
	defer w.hub.mutex.RUnlock()
	w.mailbox.take()
	for _, kind := range w.filter.Kinds {
		for _, object := range w.hub.objects[kind] {
			if w.filter.covers(object.GetNamespace()) {
				objects = append(objects, object)
			}
		}
	}
	return objects
}
