package replicas_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

// marker is in all text that is to be erased.
const marker = "xyzzy-secret"

// dump returns all that the database holds: SQLite's files as they are, or every row of PostgreSQL's.
func dump() string {
	GinkgoHelper()
	var all strings.Builder
	if !store.IsPostgres(w.Manager.Database) {
		for _, path := range must(filepath.Glob(w.Manager.Database + "*")) {
			all.Write(must(os.ReadFile(path)))
		}
		return all.String()
	}
	db := must(sql.Open("pgx", w.Manager.Database))
	defer db.Close()
	var rows string
	Expect(db.QueryRowContext(w.Ctx, `SELECT string_agg(format('SELECT t::text FROM %I AS t', tablename), ' UNION ALL ')
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&rows)).To(Succeed())
	tx := must(db.BeginTx(w.Ctx, nil))
	defer func() { _ = tx.Rollback() }()
	must(tx.ExecContext(w.Ctx, `SET LOCAL bytea_output = 'escape'`))
	Expect(tx.QueryRowContext(w.Ctx, `SELECT string_agg(t, ' ') FROM (`+rows+`) AS r (t)`).Scan(&rows)).To(Succeed())
	return rows
}

// holdsMarker reports a search as a boolean, since a failure would otherwise print the whole database.
func holdsMarker(text string) bool {
	at := strings.Index(text, marker)
	if at >= 0 {
		GinkgoWriter.Printf("Found the marker in %q\n", text[max(at-150, 0):min(at+100, len(text))])
	}
	return at >= 0
}

func objects() string { return w.Kubectl("get", "agentruns,backgroundtasks,events", "--output=json") }

// echo has the model call the tool that a message starts with, and otherwise repeat what it was told last.
func echo() {
	w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
		last := request.Last()
		tool, text, _ := strings.Cut(last.Text, " ")
		if last.Role != scripted.RoleTool && request.Tool(tool).Name != "" {
			return scripted.CallTool(tool, fmt.Sprintf(`{"prompt": %q}`, text))
		}
		return scripted.Say("Heard ", last.Text[:min(len(last.Text), 500)])
	})
}

func readyHelper(spec ...string) {
	GinkgoHelper()
	w.Agent("helper", spec...)
	w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
}

func say(c *client.Client, id, thread, resource, prompt string) (*client.Stream, error) {
	request := client.RunRequest{Agent: "helper", RunID: id, Prompt: prompt, UntilIdle: true}
	request.Memory.Thread, request.Memory.Resource = thread, resource
	return c.StartRun(w.StreamContext(), request)
}

func drain(stream *client.Stream, err error) (types []wire.ChunkType) {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	for chunk, err := range stream.Chunks() {
		Expect(err).NotTo(HaveOccurred())
		types = append(types, chunk.Type)
	}
	return types
}

func messages(c *client.Client, thread string) string {
	GinkgoHelper()
	return string(must(json.Marshal(must(c.ListMessages(w.Ctx, thread, 0)))))
}

// beginServing starts a manager, and returns a replica that does not lead if the database allows for one.
func beginServing(database string) *stack.Manager {
	GinkgoHelper()
	if begin(database); store.IsPostgres(database) {
		return addReplica()
	}
	return w.Manager
}

var _ = DescribeTableSubtree("Erasure", func(newDatabase func() string) {
	var c *client.Client
	BeforeEach(func() {
		c = via(beginServing(newDatabase()))
		echo()
	})

	DescribeTable("leaves nothing of a thread in the database or the cluster", func(objectDelay string) {
		large := strings.Repeat(marker+" ", 12_000)
		down := w.Endpoint().Handle(func(call *world.Call) { call.Fail(http.StatusServiceUnavailable, "down") })
		callback := strings.TrimPrefix(down.Field(), "http: ")
		w.Tool("work", "background: {enabled: true, onComplete: "+callback+"}").Handle(func(call *world.Call) {
			call.Output(`"` + marker + `"`).Return(`"` + large + `"`)
		})
		slow, ask := w.Tool("slow", world.Background), w.Tool("ask", world.Background, "requireApproval: true")
		w.Agent("child")
		readyHelper("tools: [work, slow, ask], agents: [child], objectDelay: " + objectDelay)
		drain(say(c, "kept", "other", "bob", "Keep this."))
		drain(say(c, "done", "chat", "ann", "work "+large))
		drain(say(c, "delegated", "chat", "ann", w.LastStep().Tools[3].Name+" "+marker))
		drain(say(c, "asked", "chat", "ann", "ask "+marker))
		asking := must(c.ListTasks(w.Ctx, client.TaskFilter{Statuses: []string{"suspended"}})).Tasks[0].ID
		w.TaskIn(asking, suspended)
		w.Kubectl("annotate", "task", asking, "offstage.dev/resume."+marker+"=true")
		Eventually(w.Kubectl).WithArguments("get", "events", "--output=json").Should(ContainSubstring(marker))
		open := must(say(c, "open", "chat", "ann", "slow "+marker))
		attempt := slow.Next().Output(`"` + marker + `"`)
		Expect(holdsMarker(dump())).To(BeTrue())

		erased := must(c.DeleteThread(w.Ctx, "chat"))
		Expect(erased).To(Equal(wire.Erasure{Result: "Thread deleted", Threads: 1, Runs: 5, Tasks: 4}))
		Expect(holdsMarker(dump())).To(BeFalse())
		Eventually(func() bool { return holdsMarker(objects()) }).Should(BeFalse())
		Eventually(attempt.Gone).Should(BeClosed())
		Expect(drain(open, nil)).To(ContainElement(wire.ChunkType("abort")))
		Expect(ask.Calls()).To(BeEmpty())
		Expect(c.GetRun(w.Ctx, "done")).Error().To(MatchError(client.ErrNotFound))
		Expect(c.GetTask(w.Ctx, asking)).Error().To(MatchError(client.ErrNotFound))
		Expect(must(c.ListRuns(w.Ctx, client.RunFilter{})).Runs).To(HaveLen(1))
		Expect(must(c.ListTasks(w.Ctx, client.TaskFilter{})).Tasks).To(BeEmpty())

		By("not running a request that is repeated, and starting the thread afresh")
		Expect(say(c, "done", "chat", "ann", marker)).Error().To(MatchError(ContainSubstring("was erased")))
		drain(say(c, "next", "chat", "bob", "Hello."))
		Expect(holdsMarker(fmt.Sprint(w.LastStep().Messages) + dump())).To(BeFalse())
		Expect(messages(c, "other")).To(ContainSubstring("Keep this."))
	}, Entry("with objects", "0s"), Entry("with objectDelay", "1m"))

	It("reaches all of a resource, and names the runs that were applied", func() {
		w.Tool("work", world.Background).Returning(`1`)
		readyHelper("tools: [work]")
		person := marker + "@example.com"
		drain(say(c, "one", "of-"+person, person, "work "+marker))
		drain(say(c, "kept", "other", "bob", "Keep this."))
		w.Run("applied", "agent: helper, prompt: "+marker+", memory: {thread: second, resource: "+person+"}")
		w.Run("refused", "agent: helper, prompt: "+marker+", memory: {thread: other, resource: "+person+"}")
		Expect(w.RunIn("applied", completed).Status.Text).To(ContainSubstring(marker))
		w.RunIn("refused", failed)
		Expect(must(c.ListRuns(w.Ctx, client.RunFilter{Resource: "bob"})).Runs).To(HaveLen(1))

		Expect(must(c.DeleteResource(w.Ctx, person))).To(Equal(wire.Erasure{
			Result: "Resource deleted", Threads: 2, Runs: 3, Tasks: 1,
			Applied: []wire.ObjectRef{{Kind: "AgentRun", Name: "applied"}, {Kind: "AgentRun", Name: "refused"}},
		}))
		Expect(holdsMarker(dump())).To(BeFalse())
		Expect(w.Kubectl("get", "agentruns", "--output=jsonpath={.items[*].status}")).NotTo(ContainSubstring(marker))
		Expect(messages(c, "other")).To(ContainSubstring("Keep this."))

		By("never running them again")
		requests := len(w.Model.Requests())
		w.Manager.Kill()
		w.Restart()
		w.Run("probe", "agent: helper, prompt: Hello.")
		w.RunIn("probe", completed)
		Expect(w.Model.Requests()).To(HaveLen(requests + 1))
		w.Kubectl("delete", "agentrun", "applied", "refused")
		Expect(holdsMarker(objects() + dump())).To(BeFalse())
	})

	It("comes with memory.ttl, once a thread has no open work", func() {
		slow := w.Tool("slow", world.Background)
		readyHelper("tools: [slow]")
		open := must(say(c, "open", "busy", "", "slow please"))
		attempt := slow.Next()
		Eventually(w.GetRun).WithArguments("open").Should(HaveField("Status.Reason", v1alpha1.ReasonWaitingForTasks))
		drain(say(c, "done", "idle", "", marker))
		readyHelper("tools: [slow], memory: {ttl: 1s}")

		threads := func() []wire.Thread { return must(c.ListThreads(w.Ctx, "", 0)).Threads }
		Eventually(threads).Should(HaveExactElements(HaveField("ID", "busy")))
		Eventually(func() bool { return holdsMarker(objects() + dump()) }).Should(BeFalse())
		attempt.Return(`1`)
		Expect(drain(open, nil)).To(ContainElement(wire.ChunkTaskCompleted))
		Eventually(threads).Should(BeEmpty())
		Eventually(w.Runs).Should(BeEmpty())
	})
}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))
