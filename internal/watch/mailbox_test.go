package watch

import (
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/wire"
)

func TestWatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Watch")
}

func newWatcher() (*Hub, *Watcher) {
	hub := &Hub{objects: map[string]objectSet{}}
	w := &Watcher{hub: hub, filter: Filter{Kinds: []string{"tools"}}, mailbox: mailbox{wake: make(chan struct{}, 1)}}
	hub.watchers = map[*Watcher]bool{w: true}
	return hub, w
}

func tool(name string, uid, version int) *v1alpha1.Tool {
	return &v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(strconv.Itoa(uid)), ResourceVersion: strconv.Itoa(version),
	}}
}

var _ = It("gives a watcher of any pace the changes that lead to the cluster's state", func() {
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		g := NewWithT(t)
		hub, w := newWatcher()
		// seen is by name, as a client would keep it.
		cluster, seen, version := map[string]*v1alpha1.Tool{}, map[string]string{}, 0
		names := rapid.SampledFrom([]string{"a", "b", "c"})
		t.Repeat(map[string]func(*rapid.T){
			"apply": func(t *rapid.T) {
				name := names.Draw(t, "name")
				version++
				before, after := cluster[name], tool(name, version, version)
				if cluster[name] = after; before == nil {
					hub.observeObject("tools", wire.ObjectAdded, after)
					return
				}
				if !rapid.Bool().Draw(t, "replaced unseen") {
					after.UID = before.UID
				}
				hub.observeUpdate("tools", before, after)
			},
			"delete": func(t *rapid.T) {
				if object := cluster[names.Draw(t, "name")]; object != nil {
					delete(cluster, object.Name)
					hub.observeObject("tools", wire.ObjectDeleted, object)
				}
			},
			"start again": func(*rapid.T) {
				clear(seen)
				for _, object := range w.Snapshot() {
					seen[object.GetName()] = object.GetResourceVersion()
				}
			},
			"read": func(*rapid.T) {
				changes, _ := w.Take()
				for _, change := range changes {
					frame := gjson.ParseBytes(change.Frame())
					name, what := frame.Get("object.metadata.name").Str, wire.ObjectChange(frame.Get("change").Str)
					if what == wire.ObjectDeleted {
						delete(seen, name)
						continue
					}
					_, known := seen[name]
					g.Expect(known).To(Equal(what == wire.ObjectModified))
					seen[name] = frame.Get("object.metadata.resourceVersion").Str
				}
				g.Expect(seen).To(HaveLen(len(cluster)))
				for name, object := range cluster {
					g.Expect(seen).To(HaveKeyWithValue(name, object.ResourceVersion))
				}
			},
		})
	})
})

var _ = It("holds one change of each object for a watcher who has stalled, and none once they are too many", func() {
	hub, w := newWatcher()
	change := func(objects int) {
		for i := range 3 * objects {
			hub.observeObject("tools", wire.ObjectModified, tool("", i%objects, i))
		}
	}
	change(maxPending)
	changes, _ := w.Take()
	Expect(changes).To(HaveLen(maxPending))

	change(maxPending + 1)
	Expect(w.mailbox.pending).To(BeEmpty())
	_, missed := w.Take()
	Expect(missed).To(BeTrue())
	Expect(w.Snapshot()).To(HaveLen(maxPending + 1))
})
