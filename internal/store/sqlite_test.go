package store

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
)

var _ = ginkgo.It("keeps only so many of the queries that SQLite has answered", func(ctx context.Context) {
	db, err := Open(ctx, Options{Location: filepath.Join(ginkgo.GinkgoT().TempDir(), "db"), Clock: clock.RealClock{}})
	Expect(err).NotTo(HaveOccurred())
	ginkgo.DeferCleanup(db.Close)
	for n := range 2 * maxPrepared {
		Expect(list(db.Reader, column[int], fmt.Sprintf("SELECT %d + $1", n), 1)).To(HaveExactElements(n + 1))
	}
	kept := 0
	for range db.querier.(*sqlitePool).prepared.Range {
		kept++
	}
	Expect(kept).To(Equal(maxPrepared))
})
