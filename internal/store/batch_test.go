package store_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTableSubtree("Writes that share a commit", func(newLocation func() string) {
	var (
		db  *store.Store
		run *store.Run
	)
	BeforeEach(func() {
		db = openStore(newLocation())
		Expect(db.Change("run", func(tx *store.Tx) error {
			run = newRun(tx, "run", v1alpha1.PhaseCompleted)
			tx.SaveRun(run)
			return nil
		})).To(Succeed())
	})

	It("keep the later of two sessions, and of two bookmarks", func() {
		Expect(db.Change("run", func(tx *store.Tx) error {
			for _, name := range []string{"earlier", "later"} {
				tx.SaveSession(run.Thread.ID, store.Session{Tool: "tool", Name: name})
				tx.SaveBookmark(run, store.Bookmark{Summary: name})
			}
			tx.SaveSession(run.Thread.ID, store.Session{Tool: "other", Name: "its own"})
			return nil
		})).To(Succeed())
		Expect(db.SessionName(run.Thread.ID, "tool")).To(Equal("later"))
		Expect(db.SessionName(run.Thread.ID, "other")).To(Equal("its own"))
		Expect(db.Window(run, 10)).To(HaveField("Bookmark.Summary", "later"))
	})

	It("keep no summary of the messages that they take off a thread", func() {
		Expect(db.Change("run", func(tx *store.Tx) error {
			from := tx.Next()
			tx.Append(run, chat.Say(chat.RoleUser, "Hello."))
			tx.SaveBookmark(run, store.Bookmark{Summary: "The user said hello.", Summarized: tx.Next()})
			_, err := tx.Rewind(run.Thread.ID, from)
			return err
		})).To(Succeed())
		Expect(db.Window(run, 10)).To(BeZero())
	})
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
