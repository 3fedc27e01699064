package store_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTable("Usage counts for 24 hours, and is reported for 400 days", func(ctx context.Context, location func() string) {
	start := time.Date(2027, time.March, 1, 23, 0, 30, 0, time.UTC)
	clock := clocktesting.NewFakeClock(start)
	db, err := store.Open(ctx, store.Options{Location: location(), Clock: clock})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(db.Close)
	Expect(db.Joined(ctx)).To(Succeed())
	use := func(after time.Duration, resource string, count int64) {
		clock.SetTime(start.Add(after))
		Expect(db.Change("conversation", func(tx *store.Tx) error {
			tx.AddUsage(store.Account{Namespace: "shop", Agent: "helper", Resource: resource, Model: "model"},
				store.Tokens{Usage: v1alpha1.Usage{InputTokens: count, TotalTokens: count}})
			return nil
		})).To(Succeed())
	}
	agent := &v1alpha1.Agent{}
	agent.Namespace, agent.Name = "shop", "helper"
	agent.Spec.Budget = v1alpha1.AgentBudget{TokensPerDay: 100, TokensPerResourcePerDay: 50}
	check := func(after time.Duration, resource string) (*budget.Spent, error) {
		clock.SetTime(start.Add(after))
		Expect(db.Sweep(ctx, time.Hour)).To(Succeed())
		return budget.Check(db.Reader, agent, resource, clock.Now())
	}
	spentUntil := func(after time.Duration) OmegaMatcher { return HaveField("Until", start.Add(after)) }

	use(0, "", 5)
	use(10*time.Second, "", 5)
	use(2*time.Hour, "bob", 40)
	use(3*time.Hour, "ann", 49)
	Expect(check(3*time.Hour, "ann")).To(BeNil())
	use(4*time.Hour, "ann", 1)
	Expect(check(4*time.Hour, "bob")).To(spentUntil(store.Day + 10*time.Second))
	Expect(check(4*time.Hour, "ann")).To(spentUntil(store.Day + 3*time.Hour))
	Expect(check(store.Day+9*time.Second, "")).To(spentUntil(store.Day + 10*time.Second))
	Expect(check(store.Day+10*time.Second, "")).To(BeNil())

	// An overshoot takes longer to wear off.
	use(store.Day+time.Hour, "", 50)
	Expect(check(store.Day+time.Hour, "")).To(spentUntil(store.Day + 3*time.Hour))
	Expect(check(store.Day+3*time.Hour, "ann")).To(BeNil())

	days := func() (totals []int64) {
		rows, err := db.UsageRows(store.UsageSearch{From: start, GroupBy: []string{"day"}}, store.Page{})
		Expect(err).NotTo(HaveOccurred())
		for _, row := range rows {
			totals = append(totals, row.TotalTokens)
		}
		return totals
	}
	Expect(check(399*store.Day, "ann")).To(BeNil())
	Expect(days()).To(Equal([]int64{10, 90, 50}))
	Expect(check(400*store.Day, "ann")).To(BeNil())
	Expect(days()).To(Equal([]int64{90, 50}))
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
