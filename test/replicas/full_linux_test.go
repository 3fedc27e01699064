package replicas_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

// smallDisk starts a manager whose database can be made to run out of room.
type smallDisk func() (manager *stack.Manager, fill, free func())

func smallSQLite() (manager *stack.Manager, fill, free func()) {
	begin(newSQLite())
	w.Manager.Kill()
	manager, disk := startOnSmallDisk()
	ballast := filepath.Join(disk, "ballast")
	fill = func() { Expect(os.WriteFile(ballast, make([]byte, diskBytes), 0o600)).To(MatchError(syscall.ENOSPC)) }
	return manager, fill, func() { Expect(os.Remove(ballast)).To(Succeed()) }
}

// smallPostgres has the server raise its error for a full disk, whenever a large value is stored. So small commits
// still succeed, as they do where pages have room left.
func smallPostgres() (manager *stack.Manager, fill, free func()) {
	begin(newPostgres())
	db := connect()
	exec := func(statement string) func() { return func() { must(db.ExecContext(w.Ctx, statement)) } }
	return w.Manager, exec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER no_room BEFORE INSERT ON payload_parts EXECUTE FUNCTION fail()`), exec(`DROP FUNCTION fail CASCADE`)
}

func randomText(size int) string {
	data := make([]byte, size/2)
	must(rand.Read(data))
	return hex.EncodeToString(data)
}

var _ = DescribeTableSubtree("A database with no room", func(start smallDisk) {
	It("keeps a reply until it can be stored, and has no other bought meanwhile", func() {
		manager, fill, free := start()
		work := w.Tool("work")
		applyHelper(manager, "tools: [work]")
		w.Run("second", "agent: helper, prompt: Wait.")
		w.Step().Call("work", `{}`)
		call := work.Next()
		stream := startRun(manager, "work")
		step, answer := w.Step(), randomText(200<<10)

		fill()
		step.Say(answer)
		Eventually(manager.Log).Should(ContainSubstring("its disk is full"))
		call.Return(`1`)
		// Either the result cannot be stored, or the step that follows it is held back.
		Eventually(manager.Log).Should(Or(
			ContainSubstring("Starting no step until the database takes writes"),
			ContainSubstring("Could not store a change; trying again"),
		))
		Expect(w.Model.Requests()).To(HaveLen(2))

		free()
		Expect(sha256.Sum256([]byte(stream.Rest().Text()))).To(Equal(sha256.Sum256([]byte(answer))))
		w.Step().Say("Done.")
		w.RunIn("second", completed)
		Expect(w.Model.Requests()).To(HaveLen(3))
	})

	DescribeTable("never starts a run that it has refused", func(agent string) {
		manager, fill, free := start()
		applyHelper(manager, agent)
		fill()
		// The context is in the object and in the run's first commit, so the object is created and the commit fails.
		body := world.JSON("runId: refused, messages: Refused., requestContext: {text: x" + randomText(200<<10) + "}")
		Expect(send(manager, http.MethodPost, "/agents/helper/stream", strings.NewReader(body))).
			To(HaveHTTPStatus(http.StatusInsufficientStorage))
		Expect(w.Runs()).To(BeEmpty())

		free()
		w.Run("later", "agent: helper, prompt: Later.")
		Expect(w.Step().Say("Done.").Last().Text).To(Equal("Later."))
		w.RunIn("later", completed)
		Expect(send(manager, http.MethodGet, "/runs/refused", nil)).To(HaveHTTPStatus(http.StatusNotFound))
		Expect(w.Model.Requests()).To(HaveLen(1))
	}, Entry("with an object", "maxSteps: 5"), Entry("with none yet", "objectDelay: 1m"))
},
	Entry("on SQLite", smallDisk(smallSQLite)), Entry("on PostgreSQL", smallDisk(smallPostgres)),
)
