package tasks_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	_ "modernc.org/sqlite"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Clean-up", func() {
	Context("with no time to live after success", func() {
		var work *world.Endpoint

		BeforeEach(func() {
			w = site.New("--completed-ttl=0s")
			work = w.Tool("work", world.Background)
			w.Agent("helper", "tools: [work]")
		})

		// letCleanUpPass returns once an object that was due later than any other has gone.
		letCleanUpPass := func() {
			GinkgoHelper()
			w.Tool("clock").Returning(`1`)
			w.Task("clock", "tool: clock, ttlAfterFinished: 300ms")
			Eventually(w.Tasks).ShouldNot(ContainElement(HaveField("Name", "clock")))
		}

		It("removes what Offstage created, but not the outcome that the model has yet to see", func() {
			stream := w.Stream("helper", "messages: Go., memory: {thread: t1}")
			task := playTurn(calls("work", 1))[0]
			stream.Rest()
			call := work.Next()
			letCleanUpPass()
			Expect(w.Runs()).To(HaveLen(1), "a run stays while its task is open")

			call.Return(`"found"`)
			Eventually(w.Tasks).Should(BeEmpty())
			Eventually(w.Runs).Should(BeEmpty())
			Expect(record(task).Result).To(MatchJSON(`"found"`))
			w.Run("second", "agent: helper, prompt: Go on., memory: {thread: t1}")
			Expect(finalOutcome()).To(haveResult(`"found"`))
		})

		It("keeps a failed task for longer, and its run with it", func() {
			stream := w.Stream("helper", "messages: Go., untilIdle: true")
			task := playTurn(calls("work", 1))[0]
			work.Next().Fail(500, "broken")
			finalOutcome()
			stream.Rest()
			w.TaskIn(task, failed)

			letCleanUpPass()
			Expect(w.Tasks()).To(HaveLen(1))
			Expect(w.Runs()).To(HaveLen(1))
		})

		It("keeps what a user applied, unless it sets ttlAfterFinished", func() {
			work.Returning(`1`)
			w.Script(callOnce("work"))
			w.Run("kept", "agent: helper, prompt: Go.")
			w.Run("brief", "agent: helper, prompt: Go., ttlAfterFinished: 0s")
			w.Task("kept", "tool: work")
			w.RunIn("kept", completed)
			w.TaskIn("kept", completed)

			letCleanUpPass()
			Eventually(w.Runs).Should(ConsistOf(HaveField("Name", "kept")))
			Eventually(w.Tasks).Should(ConsistOf(HaveField("Name", "kept")))
		})

		It("keeps a task and its run until their callbacks are done", func() {
			hook := w.Endpoint()
			w.Agent("watched", fmt.Sprintf("tools: [work], backgroundTasks: {onTaskComplete: {url: %q}}", hook.URL))
			work.Returning(`1`)
			w.Script(callOnce("work"))
			w.Stream("watched", "messages: Go., untilIdle: true").Rest()
			delivery := hook.Next()

			letCleanUpPass()
			Expect(w.Tasks()).To(HaveLen(1))
			Expect(w.Runs()).To(HaveLen(1))
			delivery.Return(`{}`)
			Eventually(w.Tasks).Should(BeEmpty())
			Eventually(w.Runs).Should(BeEmpty())
		})
	})

	It("leaves no rows but those of named threads, whose tasks the gateway still serves", func() {
		shared := site.Manager.Database
		site.Manager.Kill()
		site.Manager.Database = filepath.Join(GinkgoT().TempDir(), "offstage.db")
		DeferCleanup(func() {
			site.Manager.Kill()
			site.Manager.Database = shared
		})
		w = site.New("--completed-ttl=0s", "--failed-ttl=0s")
		work := w.Tool("work", world.Background)
		w.Agent("child", "tools: [work]")
		w.Agent("boss", "agents: [child]")

		stream := w.Stream("boss", "messages: Go., untilIdle: true")
		_, step := delegate("child")
		step.Call("work", `{}`)
		work.Next().Return(fmt.Sprintf("%q", strings.Repeat("x", 40_000)))
		w.Step().Reply(scripted.Fail(401, "bad key"))
		finalOutcome()
		stream.Rest()

		w.Task("by-hand", "tool: work, ttlAfterFinished: 0s")
		work.Next().Return(`1`)

		w.Stream("child", "messages: Go., memory: {thread: t1}")
		named := playTurn(calls("work", 1))[0]
		work.Next().Return(`"kept"`)

		db := must(sql.Open("sqlite", "file:"+w.Manager.Database+"?mode=ro&_pragma=busy_timeout(10000)"))
		defer db.Close()
		Eventually(func(g Gomega) map[string]int {
			rows := map[string]int{}
			// The stream of tasks keeps its events, with their large values, for a time of its own.
			for _, table := range []string{
				"runs", "calls", "threads", "messages", "events WHERE task = ''",
				"payload_parts WHERE owner NOT IN (SELECT attachment FROM events WHERE task <> '')",
			} {
				var count int
				g.Expect(db.QueryRow("SELECT count(*) FROM " + table).Scan(&count)).To(Succeed())
				if count > 0 {
					rows[table] = count
				}
			}
			return rows
		}).WithPolling(200 * time.Millisecond).Should(Equal(map[string]int{"threads": 1, "messages": 4, "calls": 1}))
		Expect(w.Runs()).To(BeEmpty())
		Expect(w.Tasks()).To(BeEmpty())
		Expect(record(named).Result).To(MatchJSON(`"kept"`))
		Expect(request("GET", "/background-tasks/by-hand", "").Code).To(Equal(404))
	})
})
