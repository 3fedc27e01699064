package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// observed returns a function that lists the runs which a store's observers were told of, and that match.
func observed(db *store.Store, matches func(*store.Changes) bool) func() []string {
	var mutex sync.Mutex
	var ids []string
	db.Observe(func(changes *store.Changes) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, run := range changes.Runs {
			if matches(changes) && !slices.Contains(ids, run.ID) {
				ids = append(ids, run.ID)
			}
		}
	})
	return func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(ids)
	}
}

func anyChange(*store.Changes) bool       { return true }
func isOwned(changes *store.Changes) bool { return changes.Owned }

var _ = Describe("Replicas on PostgreSQL", func() {
	var url string
	BeforeEach(func() { url = newPostgres() })
	execute := func(statement string, args ...any) {
		GinkgoHelper()
		raw, err := sql.Open("pgx", url)
		Expect(err).NotTo(HaveOccurred())
		defer raw.Close()
		Expect(raw.Exec(statement, args...)).Error().NotTo(HaveOccurred())
	}
	adopt := func(db *store.Store) {
		ctx, cancel := context.WithCancel(context.Background())
		DeferCleanup(cancel)
		go db.Adopt(ctx, passes)
	}

	It("lose no change of a conversation that they all change without pause, and a reader sees each in order", func() {
		const each = 60
		replicas := []*store.Store{openStore(url), openStore(url), openStore(url)}
		Expect(replicas[0].Change("shared", saveRun("run"))).To(Succeed())
		var group sync.WaitGroup
		for _, db := range replicas {
			group.Go(func() {
				defer GinkgoRecover()
				for range each {
					Expect(db.Change("shared", func(tx *store.Tx) error {
						run, err := tx.Run("run")
						if err == nil {
							run.Steps++
							tx.SaveRun(run)
							tx.Emit("run", say(fmt.Sprint(run.Steps)))
						}
						return err
					})).To(Succeed())
				}
			})
		}
		group.Wait()
		wanted := []string{"run"}
		for step := range each * len(replicas) {
			wanted = append(wanted, fmt.Sprint(step+1))
		}
		Expect(texts(replicas[1], "run")).To(Equal(wanted))
	})

	It("never refuse a change for what an old view says", func() {
		a, b := openStore(url), openStore(url)
		for i := range 50 {
			id := fmt.Sprint("run-", i)
			Expect(b.Change("shared", saveRun(id))).To(Succeed())
			Expect(a.Change("shared", func(tx *store.Tx) error {
				if len(tx.OpenRuns(func(run *store.Run) bool { return run.ID == id })) == 0 {
					return store.ErrNotFound
				}
				return nil
			})).To(Succeed())
		}
	})

	It("take no more slots between them than a limit allows", func() {
		replicas := []*store.Store{openStore(url), openStore(url), openStore(url)}
		results := make([]<-chan error, 30)
		for i := range results {
			id := fmt.Sprint("call-", i)
			results[i] = replicas[i%3].Enqueue(id, func(tx *store.Tx) error {
				tx.KeepTo(map[string]int{store.TaskSlots: 7})
				tx.SaveCall(&store.Call{Lifecycle: lifecycle(tx, id, v1alpha1.PhaseRunning), Mode: store.ModeBackground})
				return nil
			})
		}
		taken := 0
		for _, result := range results {
			if err := <-result; err == nil {
				taken++
			} else {
				Expect(err).To(MatchError(store.ErrNoSlot))
			}
		}
		Expect(taken).To(Equal(7))
		for _, db := range replicas {
			Eventually(db.SlotsInUse).Should(HaveKeyWithValue(store.TaskSlots, 7))
		}
	})

	It("wake the readers of more streams than one notice can name, and read nothing else again", func() {
		reading, writing := openStore(url), openStore(url)
		reading.Observe(func(changes *store.Changes) {
			defer GinkgoRecover()
			Expect(changes.Missed).To(BeFalse())
		})
		streams := make([]string, 300)
		subscriptions := make([]*store.Subscription, len(streams))
		for i := range streams {
			streams[i] = fmt.Sprintf("%0100d", i)
			subscriptions[i] = reading.Subscribe(streams[i], 0)
			subscriptions[i].News()
		}
		bystander := reading.Subscribe("bystander", 0)
		bystander.News()
		Expect(writing.Change("many", func(tx *store.Tx) error {
			for _, stream := range streams {
				tx.Emit(stream, say("news"))
			}
			return nil
		})).To(Succeed())
		for _, subscription := range subscriptions {
			Eventually(subscription.Wake).Should(Receive())
			Expect(subscription.News().Unread).To(BeTrue())
		}
		Expect(bystander.News().Unread).To(BeFalse())
	})

	It("tell the leader of all changes, and hand the lead on when it closes and not before", func(ctx context.Context) {
		first, err := store.Open(ctx, store.Options{Location: url, Address: "first", Clock: clock.RealClock{}})
		Expect(err).NotTo(HaveOccurred())
		Expect(first.Lead(ctx, passes)).To(Succeed())
		told := observed(first, anyChange)
		second, led := openStore(url), make(chan error, 1)
		go func() { led <- second.Lead(ctx, passes) }()
		Expect(second.Change("short", func(tx *store.Tx) error {
			tx.SaveRun(newRun(tx, "short", v1alpha1.PhaseCompleted))
			return nil
		})).To(Succeed())
		Eventually(told).Should(Equal([]string{"short"}))
		Consistently(led).WithTimeout(time.Second).ShouldNot(Receive())
		Expect(second.LeaderAddress()).To(Equal("first"))

		Expect(first.Close()).To(Succeed())
		Eventually(led).Should(Receive(BeNil()))
		Eventually(second.LeaderAddress).Should(Equal("address"))
	})

	It("leave new work to another once one has as many steps due as it may make", func() {
		idle, busy := openStore(url), openStore(url)
		onIdle, onBusy := observed(idle, isOwned), observed(busy, isOwned)
		Expect(busy.Change("first", func(tx *store.Tx) error { tx.Emit("first", say("")); return nil })).To(Succeed())
		adopt(idle)
		for _, id := range []string{"a", "b", "c", "d", "e"} {
			Expect(busy.Change(id, func(tx *store.Tx) error {
				run := newRun(tx, id, v1alpha1.PhaseRunning)
				run.Stage = store.StageStepping
				tx.SaveRun(run)
				return nil
			})).To(Succeed())
		}
		Eventually(onIdle).Should(ConsistOf("c", "d"))
		Expect(onBusy()).To(Equal([]string{"a", "b"}))
	})

	It("take no write from one that was evicted, and go on with its conversations", func() {
		first, second := openStore(url), openStore(url)
		Expect(first.Change("theirs", saveRun("theirs"))).To(Succeed())
		adopted := observed(second, isOwned)
		adopt(second)
		Eventually(second.Alive).WithArguments(first.ID()).Should(BeTrue())
		execute(`DELETE FROM replicas WHERE id = $1`, first.ID())

		Expect(first.Change("late", saveRun("late"))).To(MatchError(store.ErrEvicted))
		Expect(first.Evicted()).To(BeClosed())
		Expect(second.Run("late")).Error().To(MatchError(store.ErrNotFound))
		Eventually(adopted).Should(Equal([]string{"theirs"}))
	})

	It("take no write from one that has seen more of the log than the database has", func() {
		db := openStore(url)
		Expect(db.Change("before", saveRun("before"))).To(Succeed())
		execute(`UPDATE head SET sequence = sequence - 1`)
		Expect(db.Change("after", saveRun("after"))).To(MatchError(store.ErrEvicted))
	})

	It("keep their leader and hear each other again after the server has crashed", func(ctx context.Context) {
		leader, other := openStore(url), openStore(url)
		Expect(leader.Lead(ctx, passes)).To(Succeed())
		told := observed(leader, anyChange)

		postgres.Crash()
		during := leader.Change("during", saveRun("during"))
		Expect(postgres.Start(ctx)).To(Succeed())
		Expect(during).To(MatchError(store.ErrFailed))

		Eventually(other.Change).WithArguments("after", saveRun("after")).Should(Succeed())
		Eventually(told).Should(ContainElement("after"))
		Eventually(leader.Change).WithArguments("again", saveRun("again")).Should(Succeed())
		Expect(leader.Evicted()).NotTo(BeClosed())
	})
})
