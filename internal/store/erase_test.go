package store_test

import (
	"context"
	"database/sql"
	"net/url"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

// secret is in all text that is to be erased.
const secret = "xyzzy"

// Every table must be in one of these lists, so that whoever adds one decides what an erasure does with it.
var (
	tablesWithText = []string{
		"bookmarks", "calls", "deliveries", "events", "messages", "payload_parts", "requests", "runs", "sessions",
		"threads", "uploads", "usage_days", "usage_minutes",
	}
	asideTables       = []string{"aside_calls", "aside_messages", "aside_payload_parts", "aside_threads"}
	tablesWithoutText = []string{
		"conversations", "firings", "goose_db_version", "head", "lanes", "namespaces", "replicas", "skipped_ids",
		"slots", "triggers",
	}
)

// rawDatabase reads the tables without the store's help.
type rawDatabase struct {
	db          *sql.DB
	tablesQuery string
}

func openRaw(location string) rawDatabase {
	GinkgoHelper()
	driver, query := "pgx", `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	if !store.IsPostgres(location) {
		driver, query = "sqlite", `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
		location = "file:" + (&url.URL{Path: location}).EscapedPath()
	}
	db, err := sql.Open(driver, location)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(db.Close)
	return rawDatabase{db, query}
}

// read returns the names of a query's columns, and each of its rows as text.
func (r rawDatabase) read(query string) (columns, lines []string) {
	GinkgoHelper()
	rows, err := r.db.QueryContext(context.Background(), query)
	Expect(err).NotTo(HaveOccurred())
	defer rows.Close()
	columns, err = rows.Columns()
	Expect(err).NotTo(HaveOccurred())
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		Expect(rows.Scan(targets...)).To(Succeed())
		var line []string
		for _, value := range values {
			line = append(line, value.String)
		}
		lines = append(lines, strings.Join(line, " "))
	}
	Expect(rows.Err()).NotTo(HaveOccurred())
	return columns, lines
}

func (r rawDatabase) tables() []string {
	_, names := r.read(r.tablesQuery)
	return names
}

func (r rawDatabase) tablesWithSecret() []string {
	return slices.DeleteFunc(r.tables(), func(table string) bool {
		_, lines := r.read("SELECT * FROM " + table)
		return !strings.Contains(strings.Join(lines, "\n"), secret)
	})
}

var _ = DescribeTableSubtree("Erasure", func(newLocation func() string) {
	var (
		db  *store.Store
		raw rawDatabase
	)
	named := store.ThreadRef{ID: store.ThreadID("shop", secret), Name: secret, Resource: secret}
	conversation := store.ConversationOf(named.ID)
	large := strings.Repeat(secret, 60_000)
	write := func(change func(*store.Tx)) {
		GinkgoHelper()
		Expect(db.ChangeAlone(conversation, func(tx *store.Tx) error { change(tx); return nil })).To(Succeed())
	}
	// fill stores a run and a task on a thread, with all that they can own.
	fill := func(thread store.ThreadRef) (run *store.Run, call *store.Call) {
		write(func(tx *store.Tx) {
			run = &store.Run{Lifecycle: lifecycle(tx, "run", v1alpha1.PhaseCompleted), Thread: thread}
			call = &store.Call{
				Lifecycle: lifecycle(tx, "task", v1alpha1.PhaseCompleted), Mode: store.ModeBackground, Thread: thread,
				Follower: run.ID, Result: tx.Keep("task", jsonvalue.Encode(large)),
			}
			run.Namespace, call.Namespace, run.Text = "shop", "shop", tx.Keep(run.ID, jsonvalue.Encode(large))
			if thread.Name != "" {
				tx.SaveThread(&store.Thread{ThreadRef: thread, Namespace: "shop", Title: secret})
			}
			tx.SaveRun(run)
			tx.SaveCall(call)
			prompt := chat.Say(chat.RoleUser, large)
			prompt.ID = secret
			tx.Append(run, prompt)
			tx.SaveBookmark(run, store.Bookmark{Summary: secret})
			tx.SaveSession(thread.ID, store.Session{Tool: "tool", Name: secret})
			tx.Emit(run.ID, event.Event{Value: run.Text})
			tx.EmitTask(run.ID, call.Scope(), event.Event{Value: call.Result})
			tx.EmitOutput(call, event.Event{Value: payload.OfText(large)})
			tx.SetLatestOutput(call, jsonvalue.Encode(secret))
			tx.AddPieces(run.ID, store.PiecesOf(run.ID, []byte(secret)))
			tx.AddRequest(run.ID, &store.Request{ID: "request", Error: &event.Error{Message: secret}})
			tx.AddDelivery(&store.Delivery{ID: "delivery", Owner: call.ID, Body: tx.Copy("delivery", call.Result)})
			tx.AddUsage(store.Account{Namespace: "shop", Resource: thread.Resource}, store.Tokens{Subagents: 1})
		})
		return run, call
	}
	erase := func(tx *store.Tx, run *store.Run, call *store.Call) {
		tx.EraseRun(run)
		tx.DeleteRun(run.ID)
		tx.EraseCall(call)
		tx.DeleteCall(call.ID)
		tx.EraseThread()
	}
	BeforeEach(func() {
		location := newLocation()
		db = openStore(location)
		raw = openRaw(location)
	})

	It("knows every table, and each table of set-aside rows has the columns of its original", func() {
		Expect(raw.tables()).To(ConsistOf(slices.Concat(tablesWithText, asideTables, tablesWithoutText)))
		for _, table := range asideTables {
			aside, _ := raw.read("SELECT * FROM " + table)
			original, _ := raw.read("SELECT * FROM " + strings.TrimPrefix(table, "aside_"))
			Expect(aside).To(Equal(append([]string{"aside_uid", "aside_conversation", "aside_at"}, original...)))
		}
	})

	It("leaves nothing of a resource's thread in any table", func() {
		run, call := fill(named)
		write(func(tx *store.Tx) { erase(tx, run, call) })
		Expect(db.ForgetUsageOf("shop", secret)).To(Succeed())
		Expect(raw.tablesWithSecret()).To(BeEmpty())
	})

	It("leaves nothing of a private thread whose first run has been swept", func() {
		run, call := fill(store.ThreadRef{ID: "swept-run"})
		write(func(tx *store.Tx) { erase(tx, run, call) })
		Expect(raw.tablesWithSecret()).To(BeEmpty())
	})

	It("takes a task's output off every stream", func() {
		_, call := fill(named)
		write(func(tx *store.Tx) { tx.EraseCall(call) })
		_, rows := raw.read(`SELECT id FROM events`)
		Expect(rows).To(HaveLen(2), "the events of the run and of the task")
	})

	Describe("of a namespace that is gone", func() {
		BeforeEach(func() {
			run, call := fill(named)
			Expect(db.AddUpload("shop", "digest", jsonvalue.Encode([]string{large}))).To(Succeed())
			Expect(raw.tablesWithSecret()).To(ContainElements(tablesWithText))
			write(func(tx *store.Tx) {
				tx.SetThreadAside("uid")
				erase(tx, run, call)
			})
			Expect(db.ReleaseNamespace("shop", "uid")).To(Succeed())
		})

		It("keeps text only where it is set aside, and then nowhere", func() {
			Expect(raw.tablesWithSecret()).To(ConsistOf(asideTables))
			Expect(db.EraseAside(time.Now().Add(time.Hour))).To(Succeed())
			Expect(raw.tablesWithSecret()).To(BeEmpty())
		})

		It("gives a thread back with the ids that its client gave its messages", func() {
			Expect(db.RestoreThread(store.AsideThread{UID: "uid", Conversation: conversation})).To(Succeed())
			Expect(db.PlaceOf(named.ID, secret)).To(HaveField("Run", "run"))
			prompt, err := db.FirstPrompt(context.Background(), named.ID)
			Expect(err).NotTo(HaveOccurred())
			Expect(prompt.Text()).To(HaveLen(len(large)))
			Expect(raw.tablesWithSecret()).NotTo(ContainElement(HavePrefix("aside_")))
		})
	})
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
