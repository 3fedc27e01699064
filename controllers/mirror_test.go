package controllers

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

var (
	testStart = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	testKey   = types.NamespacedName{Namespace: "shop", Name: "run"}
)

// oneObject is a cache or an API server that holds at most one object. It shows what a real one does only by chance:
// a cache that is behind, and an API server that is starting.
type oneObject struct {
	client.Client
	uid     types.UID
	version string
	// err is what every request fails with, if it is set.
	err   error
	reads int
}

func (o *oneObject) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	o.reads++
	switch {
	case o.err != nil:
		return o.err
	case o.uid == "":
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	object.SetUID(o.uid)
	object.SetResourceVersion(o.version)
	return nil
}

func (o *oneObject) Create(context.Context, client.Object, ...client.CreateOption) error {
	return o.err
}

var _ = Describe("A reconciler's view of an object", func() {
	var (
		clock       *clocktesting.FakeClock
		cache, live *oneObject
		m           *mirror
		object      *v1alpha1.AgentRun
	)
	fetch := func() (presence, error) {
		object = &v1alpha1.AgentRun{}
		return m.fetch(context.Background(), testKey, object, "uid")
	}
	BeforeEach(func() {
		clock, cache, live = clocktesting.NewFakeClock(testStart), &oneObject{version: "1"}, &oneObject{version: "1"}
		m = &mirror{client: cache, live: live, clock: clock}
	})

	It("waits for the cache to show a new object, and only then asks the API server", func() {
		live.uid = "uid"
		Expect(fetch()).To(Equal(unsure))
		clock.Step(cacheGrace - time.Millisecond)
		Expect(fetch()).To(Equal(unsure))
		Expect(live.reads).To(BeZero())
		clock.Step(time.Millisecond)
		Expect(fetch()).To(Equal(present))
	})

	It("takes an object for deleted only if the API server says so of that very object", func() {
		cache.uid = "uid"
		Expect(fetch()).To(Equal(present))
		cache.uid, live.err = "", apierrors.NewNotFound(schema.GroupResource{}, "")
		Expect(fetch()).Error().To(HaveOccurred())
		live.err = nil
		Expect(fetch()).To(Equal(absent))
	})

	It("does not act on the version that its own write replaced", func() {
		cache.uid = "uid"
		Expect(fetch()).To(Equal(present))
		Expect(m.write(object, func() error { object.ResourceVersion = "2"; return nil })).To(Succeed())
		Expect(fetch()).To(Equal(unsure))
		cache.version = "2"
		Expect(fetch()).To(Equal(present))
	})

	DescribeTable("takes a failure to create it for a refusal", func(failure error, atOnce, later bool) {
		cache.err = failure
		refused := func() bool {
			refused, err := m.createObject(context.Background(), &v1alpha1.AgentRun{})
			Expect(err).To(MatchError(failure))
			return refused
		}
		Expect(refused()).To(Equal(atOnce))
		clock.Step(refusalPatience + time.Second)
		Expect(refused()).To(Equal(later))
	},
		Entry("at once, for a quota", forbidden("exceeded quota: runs"), true, true),
		Entry("after a while, for a lack of rights", forbidden("cannot create"), false, true),
		Entry("never, for an outage", apierrors.NewServiceUnavailable("down"), false, false),
	)

	DescribeTable("delays a status", func(phase, written v1alpha1.Phase, elapsed, delay time.Duration) {
		clock.Step(elapsed)
		record := &store.Lifecycle{Phase: phase, PhaseAt: testStart}
		Expect(m.writeDelay(record, written, taskRunningDelay)).To(Equal(delay))
	},
		Entry("that says Running, since the work may end first",
			v1alpha1.PhaseRunning, v1alpha1.PhasePending, 50*time.Millisecond, 150*time.Millisecond),
		Entry("that keeps its phase, to one a second",
			v1alpha1.PhaseRunning, v1alpha1.PhaseRunning, 300*time.Millisecond, 700*time.Millisecond),
		Entry("not if it ends a suspension",
			v1alpha1.PhaseRunning, v1alpha1.PhaseSuspended, time.Millisecond, time.Duration(0)),
		Entry("not if it begins one",
			v1alpha1.PhaseSuspended, v1alpha1.PhaseRunning, time.Millisecond, time.Duration(0)),
		Entry("not if it is final",
			v1alpha1.PhaseFailed, v1alpha1.PhaseRunning, time.Millisecond, time.Duration(0)),
	)
})

func forbidden(why string) error {
	return apierrors.NewForbidden(schema.GroupResource{}, testKey.Name, errors.New(why))
}
