package triggers_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
	"github.com/offstage-dev/offstage/internal/trigger"
	"github.com/offstage-dev/offstage/test/property"
	"github.com/offstage-dev/offstage/test/world"
)

// rig is the manager's Starter, on the real API server and a database of its own, with a clock that the spec sets.
// Nothing makes steps, so a run stays open until the spec ends it.
type rig struct {
	*trigger.Starter
	clock  *clocktesting.FakePassiveClock
	ledger *ledger.Ledger
	object *v1alpha1.AgentTrigger
}

func newSQLite() string   { return filepath.Join(GinkgoT().TempDir(), "offstage.db") }
func newPostgres() string { return must(postgres().NewDatabase(context.Background())) }

func newRig(database string) *rig {
	GinkgoHelper()
	r := &rig{clock: clocktesting.NewFakePassiveClock(time.Now())}
	db := must(store.Open(w.Ctx, store.Options{Location: database, StepLimit: 1000, Clock: r.clock}))
	DeferCleanup(db.Close)
	Expect(db.Joined(w.Ctx)).To(Succeed())
	r.ledger = &ledger.Ledger{Store: db}

	objects := must(cache.New(w.Stack.Config, cache.Options{
		Scheme: w.Client.Scheme(), DefaultNamespaces: map[string]cache.Config{w.Namespace: {}},
	}))
	cluster := must(tenancy.Watch(w.Ctx, w.Stack.Config, must(rest.HTTPClientFor(w.Stack.Config)), nil))
	runs := &intake.Intake{
		Ledger: r.ledger, Cache: objects, Catalog: &catalog.Catalog{Cache: objects, Live: w.Stack.Client},
		Namespaces: &tenancy.Guard{Ledger: r.ledger, Cluster: cluster},
	}
	Expect(runs.Catalog.Watch(w.Ctx)).To(Succeed())
	Expect(runs.Watch(w.Ctx)).To(Succeed())
	go objects.Start(w.Ctx) //nolint:errcheck // The wait below fails if it does.
	Expect(objects.WaitForCacheSync(w.Ctx)).To(BeTrue())
	r.Starter = trigger.New(trigger.Config{Intake: runs, Client: w.Stack.Client, Clock: r.clock})
	return r
}

func instant(text string) time.Time {
	GinkgoHelper()
	return must(time.Parse("2006-01-02 15:04", text))
}

// create makes the trigger at a time in UTC.
func (r *rig) create(at string, spec ...string) {
	GinkgoHelper()
	r.clock.SetTime(instant(at))
	r.object = &v1alpha1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{
		Namespace: w.Namespace, Name: "timed", UID: types.UID(rand.Text()),
		CreationTimestamp: metav1.NewTime(instant(at)),
	}}
	Expect(yaml.UnmarshalStrict([]byte(world.JSON(append([]string{template}, spec...)...)), &r.object.Spec)).
		To(Succeed())
}

// advance does what the reconciler does at a time, and reports whether that started a run.
func (r *rig) advance(now time.Time) (started bool, wait time.Duration) {
	GinkgoHelper()
	r.clock.SetTime(now)
	before := must(r.ledger.Store.Trigger(r.object)).LastRun
	wait = must(r.Advance(w.Ctx, r.object, &r.object.Status))
	return must(r.ledger.Store.Trigger(r.object)).LastRun != before, wait
}

func (r *rig) startsAt(at string) bool {
	GinkgoHelper()
	started, _ := r.advance(instant(at))
	return started
}

// follow wakes whenever the Starter asks to be woken, and returns the times of the runs in UTC.
func (r *rig) follow(until string) (times []string) {
	GinkgoHelper()
	for now := r.clock.Now(); now.Before(instant(until)); {
		started, wait := r.advance(now)
		if started {
			times = append(times, now.Format("01-02 15:04"))
		}
		Expect(r.object.Status.NextTime.Time).To(BeTemporally("==", now.Add(wait)))
		now = now.Add(wait)
	}
	return times
}

func (r *rig) live() []*store.Run { return must(r.ledger.Store.LiveRunsOf(r.object.UID)) }

func (r *rig) endRuns() {
	GinkgoHelper()
	for _, run := range r.live() {
		Expect(r.ledger.StopRun(run.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, "")).To(Succeed())
	}
}

func (r *rig) expectSkipped(reason, at string) {
	GinkgoHelper()
	Expect(r.object.Status.LastSkipped).To(And(
		HaveField("Reason", reason), HaveField("Time.Time", BeTemporally("==", instant(at)))))
}

var _ = Describe("By the clock", func() {
	const hourly, allow = "schedule: {cron: '0 * * * *'}", "concurrencyPolicy: Allow"
	var r *rig
	BeforeEach(func() { r = newRig(newSQLite()) })

	DescribeTable("a schedule keeps to its zone", func(cron, zone, from, until string, times ...string) {
		r.create(from, allow, "schedule: {cron: '"+cron+"', timeZone: '"+zone+"'}")
		Expect(r.follow(until)).To(Equal(times))
	},
		Entry("in UTC by default", "@daily", "", "2027-01-01 12:00", "2027-01-03 12:00", "01-02 00:00", "01-03 00:00"),
		Entry("on weekdays, into summer time", "0 7 * * 1-5", "Europe/Oslo", "2027-03-26 00:00", "2027-03-30 00:00",
			"03-26 06:00", "03-29 05:00"),
		Entry("with no run for a time that summer time leaves out", "30 2 * * *", "Europe/Oslo",
			"2027-03-27 00:00", "2027-03-30 00:00", "03-27 01:30", "03-29 00:30"),
		Entry("with two for one that comes twice", "30 2 * * *", "Europe/Oslo", "2027-10-30 00:00", "2027-11-02 00:00",
			"10-30 00:30", "10-31 00:30", "10-31 01:30", "11-01 01:30"),
		Entry("at intervals from its creation", "@every 90m", "", "2027-01-01 00:10", "2027-01-01 04:00",
			"01-01 01:40", "01-01 03:10"),
	)

	It("a schedule starts only the latest time that was missed, however many there were", func() {
		r.create("2027-01-01 00:30", allow, "schedule: {cron: '* * * * *'}")
		Expect(r.startsAt("2031-06-01 09:41")).To(BeTrue())
		Expect(r.object.Status.LastScheduleTime.Time).To(BeTemporally("==", instant("2031-06-01 09:41")))
		Expect(r.startsAt("2031-06-01 09:41")).To(BeFalse())
		Expect(r.live()).To(HaveLen(1))
	})

	It("a schedule skips a time that is past startingDeadline", func() {
		r.create("2027-01-01 00:30", allow, hourly, "schedule: {startingDeadline: 10m}")
		Expect(r.startsAt("2027-01-01 03:10")).To(BeTrue())
		Expect(r.startsAt("2027-01-01 05:11")).To(BeFalse())
		r.expectSkipped(v1alpha1.ReasonMissedDeadline, "2027-01-01 05:00")
		Expect(r.follow("2027-01-01 06:30")).To(HaveExactElements("01-01 06:00"))
	})

	It("a time has one run if the status is lost, the database is, or the clock is set back", func() {
		r.create("2027-01-01 00:30", allow, hourly)
		Expect(r.startsAt("2027-01-01 02:00")).To(BeTrue())
		r.object.Status = v1alpha1.AgentTriggerStatus{}
		Expect(r.startsAt("2027-01-01 02:01")).To(BeFalse())
		Expect(r.startsAt("2027-01-01 01:00")).To(BeFalse())
		Expect(r.ledger.Store.DeleteTrigger(r.object.UID)).To(Succeed())
		Expect(r.startsAt("2027-01-01 02:02")).To(BeFalse())
		Expect(r.startsAt("2027-01-01 03:00")).To(BeTrue())
	})

	It("under Forbid a time waits for the earlier run, until its deadline", func() {
		r.create("2027-01-01 00:30", hourly, "schedule: {startingDeadline: 30m}")
		Expect(r.startsAt("2027-01-01 01:00")).To(BeTrue())
		started, wait := r.advance(instant("2027-01-01 02:00"))
		Expect(started).To(BeFalse())
		Expect(wait).To(BeNumerically("<", time.Minute))
		r.expectSkipped(v1alpha1.ReasonEarlierRunOpen, "2027-01-01 02:00")
		r.endRuns()
		Expect(r.startsAt("2027-01-01 02:20")).To(BeTrue())

		By("leaving that run open for days")
		r.clock.SetTime(instant("2027-01-05 03:00"))
		Expect(r.ledger.Store.Sweep(w.Ctx, time.Hour)).To(Succeed())
		Expect(r.startsAt("2027-01-05 03:00")).To(BeFalse())
		r.endRuns()
		Expect(r.startsAt("2027-01-05 03:31")).To(BeFalse())
		r.expectSkipped(v1alpha1.ReasonMissedDeadline, "2027-01-05 03:00")
	})

	It("a time that was missed while it was suspended starts afterwards", func() {
		r.create("2027-01-01 00:30", hourly, "suspend: true")
		Expect(r.startsAt("2027-01-01 04:10")).To(BeFalse())
		r.object.Spec.Suspend = false
		Expect(r.follow("2027-01-01 04:30")).To(HaveExactElements("01-01 04:10"))
	})

	DescribeTable("a repeat is known", func(life time.Duration, spec string, header http.Header) {
		r.create("2027-01-01 00:00", byToken, spec)
		repeatsAfter := func(elapsed time.Duration) bool {
			r.clock.SetTime(instant("2027-01-01 00:00").Add(elapsed))
			r.endRuns()
			Expect(r.ledger.Store.Sweep(w.Ctx, time.Hour)).To(Succeed())
			return must(r.Deliver(w.Ctx, r.object, trigger.Delivery{Header: header, Body: []byte(`{"id":"a"}`)})).Repeat
		}
		Expect(repeatsAfter(0)).To(BeFalse())
		Expect(repeatsAfter(life - time.Second)).To(BeTrue())
		Expect(repeatsAfter(life)).To(BeFalse())
		Expect(repeatsAfter(life + time.Second)).To(BeTrue())
	},
		Entry("for a day by its key", 24*time.Hour, "webhook: {key: body.id}", nil),
		Entry("for a day by its id", 24*time.Hour, "", http.Header{"Idempotency-Key": {"1"}}),
		Entry("for five minutes by its body", 5*time.Minute, "", nil),
	)
})

var _ = DescribeTable("Any schedule starts what a simple model of it does", func(database func() string) {
	r := newRig(database())
	property.Check(12, func(t *rapid.T, g Gomega) {
		policy := rapid.SampledFrom([]string{"Allow", "Forbid", "Replace"}).Draw(t, "policy")
		r.create("2027-01-01 00:00",
			"schedule: {cron: '*/10 * * * *', startingDeadline: 6m}, concurrencyPolicy: "+policy)
		now, open := r.clock.Now(), 0
		handled := now
		for range 12 {
			now = now.Add(time.Duration(rapid.IntRange(0, 25).Draw(t, "minutes")) * time.Minute)
			if rapid.Bool().Draw(t, "runs end") {
				r.endRuns()
				open = 0
			}
			if rapid.Bool().Draw(t, "status is lost") {
				r.object.Status = v1alpha1.AgentTriggerStatus{}
			}
			due := now.Truncate(10 * time.Minute)
			starts := due.After(handled) && now.Sub(due) <= 6*time.Minute && (policy != "Forbid" || open == 0)
			if starts {
				if handled = due; policy == "Replace" {
					open = 0
				}
				open++
			}
			started, _ := r.advance(now)
			g.Expect(started).To(Equal(starts))
			g.Expect(r.live()).To(HaveLen(open))
		}
	})
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))

var _ = DescribeTable("The database refuses a change of a trigger that has moved", func(database func() string) {
	r := newRig(database())
	r.create("2027-01-01 00:00", byToken)
	db := r.ledger.Store
	stale := must(db.Trigger(r.object))
	Expect(db.SaveTrigger(stale)).To(Succeed())
	Expect(db.SaveTrigger(stale)).To(MatchError(store.ErrTriggerMoved))
	Expect(db.SaveTrigger(must(db.Trigger(r.object)))).To(Succeed())
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
