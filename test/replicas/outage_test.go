package replicas_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("An outage kills no attempt and loses nothing", func() {
	var (
		follower   *stack.Manager
		work, long *world.Endpoint
		call       *world.Call
		longCall   *world.Call
		stream     world.Stream
	)
	BeforeEach(func() {
		begin(newPostgres())
		follower, work, long = addReplica(), w.Tool("work", world.Background), w.Tool("long")
		stream, _ = startTask(follower)
		w.Task("long", "tool: long")
		call, longCall = work.Next(), long.Next()
	})

	expectSameLeader := func() {
		GinkgoHelper()
		longCall.Return(`1`)
		w.TaskIn("long", completed)
		Expect(long.Calls()).To(HaveLen(1))
		Expect(w.Manager.Leading()).To(BeTrue())
		Expect(follower.Running()).To(BeTrue())
		Expect(follower.Leading()).To(BeFalse())
	}

	// refusal is what the gateway says to a request that no cache can answer.
	refusal := func(token string) error {
		caller := gateway(follower)
		caller.Token = token
		_, err := caller.Get(w.Ctx, firstRun)
		return err
	}

	It("of the API server: the conversation goes on, and a new task waits for its object", func() {
		Expect(w.Stack.KillAPIServer()).To(Succeed())
		func() {
			defer func() { Expect(w.Stack.StartAPIServer(w.Ctx)).To(Succeed()) }()
			call.Return(`"first"`)
			Expect(w.Step().Call("work", `{}`).Outcomes()).To(HaveExactElements(result(`"first"`)))
			w.Step().Say("One more.")
			Expect(stream.Until("finish").Text()).To(Equal("One more."))
			Expect(sse.Status(refusal(w.Stack.User.Token))).To(Equal(http.StatusServiceUnavailable))
			Expect(work.Calls()).To(HaveLen(1))
		}()

		work.Next().Return(`"second"`)
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(result(`"first"`), result(`"second"`)))
		Expect(stream.Rest().Text()).To(Equal("Done."))
		w.RunIn("first", completed)
		w.TaskIn(call.Task, completed)
		expectSameLeader()
	})

	It("of the database, for longer than the lease: output and result are held until it is back", func() {
		postgres().Crash()
		func() {
			defer func() { Expect(postgres().Start(w.Ctx)).To(Succeed()) }()
			call.Output(`"one"`).Output(`"two"`).Return(`"found"`)
			Expect(refusal(w.Stack.Admin.Token)).To(MatchError(And(HavePrefix("HTTP 503"), ContainSubstring("database"))))
			const renewalsInALease = 8
			Eventually(func() int { return strings.Count(w.Manager.Log(), "Could not renew the lease") }).
				Should(BeNumerically(">", strings.Count(w.Manager.Log(), "Could not renew the lease")+renewalsInALease))
		}()

		expectOutcome(result(`"found"`))
		Expect(outputs(view(follower, firstRun, stream.LastID()).Rest())).To(Equal([]string{"one", "two"}))
		Expect(work.Calls()).To(HaveLen(1))
		expectSameLeader()
	})

	It("of a connection as it commits", func() {
		// Every other commit that holds an event ends its own session. A sequence is not rolled back.
		must(connect().ExecContext(w.Ctx, `
			CREATE SEQUENCE commits;
			CREATE FUNCTION break() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				IF current_setting('test.spared', true) IS DISTINCT FROM 'yes' AND nextval('commits') % 2 = 1 THEN
					PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60);
				END IF;
				PERFORM set_config('test.spared', 'yes', true);
				RETURN NULL;
			END $$;
			CREATE CONSTRAINT TRIGGER break AFTER INSERT ON events DEFERRABLE INITIALLY DEFERRED
				FOR EACH ROW WHEN (NEW.task <> '') EXECUTE FUNCTION break()`))
		call.Output(`"one"`)
		chunks := stream.Until("background-task-output")
		call.Output(`"two"`).Return(`"found"`)

		expectOutcome(result(`"found"`))
		Expect(outputs(append(chunks, stream.Rest()...))).To(Equal([]string{"one", "two"}))
		Expect(follower.Log()).To(ContainSubstring("the commit was not confirmed"))
		expectSameLeader()
	})
})
