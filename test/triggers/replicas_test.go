package triggers_test

import (
	"context"
	"database/sql"
	"net/http"
	"os"
	"strconv"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
)

var _ = Describe("Two replicas on PostgreSQL", func() {
	It("start one run for each delivery that both get, keep to Forbid, and forget a trigger that is deleted", func() {
		w.Manager.Kill()
		database := must(postgres().NewDatabase(context.Background()))
		replicas := make([]*stack.Manager, 2)
		for i := range replicas {
			replicas[i] = must(w.Stack.NewManager(os.Getenv("OFFSTAGE_MANAGER")))
			replicas[i].Database = database
			DeferCleanup(replicas[i].Close)
			Expect(replicas[i].Start(w.Ctx)).To(Succeed())
			must(stack.AwaitLeader(w.Ctx, replicas[0]))
		}
		send := func(replica *stack.Manager, name, body string) reply {
			return post(webhookURL(replica, name), body, "Authorization", "Bearer "+token)
		}
		// race sends each of some bodies to both replicas at once, and counts the replies by status.
		race := func(name string, bodies int) map[int]int {
			for _, replica := range replicas {
				Eventually(send).WithArguments(replica, name, "not JSON").
					Should(HaveField("Status", http.StatusBadRequest))
			}
			var mutex sync.Mutex
			var senders sync.WaitGroup
			counts := map[int]int{}
			for i := range 2 * bodies {
				senders.Go(func() {
					defer GinkgoRecover()
					got := send(replicas[i%2], name, strconv.Itoa(i/2))
					mutex.Lock()
					defer mutex.Unlock()
					counts[got.Status]++
				})
			}
			senders.Wait()
			return counts
		}

		w.Apply("AgentTrigger", "single", template, byToken, "concurrencyPolicy: Forbid")
		Expect(race("single", 10)).
			To(Equal(map[int]int{http.StatusAccepted: 1, http.StatusOK: 1, http.StatusTooManyRequests: 18}))
		w.Step().Say("Done.")

		answerAll()
		apply(byToken)
		Expect(race("alerts", 15)).To(Equal(map[int]int{http.StatusAccepted: 15, http.StatusOK: 15}))
		last := started(send(replicas[1], "alerts", `"last"`))
		Eventually(status).Should(HaveField("LastRun", last))
		Eventually(w.Runs).Should(And(HaveLen(17), HaveEach(HaveField("Status.Phase", v1alpha1.PhaseCompleted))))
		Expect(w.Model.Requests()).To(HaveLen(17))

		w.Kubectl("delete", "trigger", "single")
		db := must(sql.Open("pgx", database))
		defer db.Close()
		Eventually(func() (count int, err error) {
			err = db.QueryRow("SELECT count(*) FROM triggers").Scan(&count)
			return count, err
		}).Should(Equal(1))
	})
})
