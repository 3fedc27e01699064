package replicas_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

func reserveAddress() string {
	GinkgoHelper()
	address, release, err := stack.ReserveAddress()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(release)
	return address
}

// scrape reads one series from a manager's metrics.
func scrape(address, series string) (float64, error) {
	response, err := (&http.Client{Timeout: world.Patience}).Get("http://" + address + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

// send makes a request of a path below /api.
func send(replica *stack.Manager, method, path string, body io.Reader) *http.Response {
	GinkgoHelper()
	request := must(http.NewRequestWithContext(w.StreamContext(), method, gateway(replica).URL+path, body))
	request.Header.Set("Authorization", "Bearer "+w.Stack.Admin.Token)
	return must(http.DefaultClient.Do(request))
}

func inParallel(count int, do func(i int)) {
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() {
			defer GinkgoRecover()
			do(i)
		})
	}
	all.Wait()
}

// applyHelper applies the agent "helper", and waits until a replica knows it.
func applyHelper(replica *stack.Manager, spec ...string) {
	GinkgoHelper()
	w.Agent("helper", spec...)
	Eventually(func() error {
		_, err := gateway(replica).Get(w.StreamContext(), "/agents/helper")
		return err
	}).Should(Succeed())
}

var _ = Describe("Pressure on the database", func() {
	It("from 250 clients who replay a stream costs no lease and no attempt", func() {
		const clients, pieces = 250, 64
		begin(newPostgres())
		other := addReplica()
		work := w.Tool("work", world.Background)
		stream, _ := startTask(w.Manager)
		Expect(stream.Close()).To(Succeed())
		call := work.Next()
		for range pieces {
			call.Output(strconv.Quote(strings.Repeat("x", 8<<10)))
		}
		call.Output(`"last"`)
		readToLast := func() {
			response := send(w.Manager, http.MethodGet, firstRun, nil)
			defer response.Body.Close()
			must(io.CopyN(io.Discard, response.Body, pieces*8<<10))
		}
		readToLast()

		// The replays go on for more renewals than a lease lasts.
		db := connect()
		renewals := func() (count int) {
			Expect(db.QueryRowContext(w.Ctx, `SELECT renewals FROM replicas WHERE leads`).Scan(&count)).To(Succeed())
			return count
		}
		db.SetMaxOpenConns(1)
		until := renewals() + 20
		var replays sync.WaitGroup
		replays.Go(func() {
			inParallel(clients, func(int) {
				for renewals() < until {
					readToLast()
				}
			})
		})
		lookup := w.Tool("lookup").Returning(`1`)
		w.Task("beside", "tool: lookup")
		w.TaskIn("beside", completed)
		replays.Wait()

		call.Return(`"found"`)
		expectOutcome(result(`"found"`))
		Expect(work.Calls()).To(HaveLen(1))
		Expect(lookup.Calls()).To(HaveLen(1))
		Expect(w.Manager.Leading()).To(BeTrue())
		Expect(other.Leading()).To(BeFalse())
	})

	Describe("whose connections pass no bytes", func() {
		var link *stack.Link
		var metrics string
		BeforeEach(func() {
			link, metrics = must(postgres().NewLink(0)), reserveAddress()
			DeferCleanup(link.Close)
			begin(link.URL(newPostgres()), "--metrics-bind-address="+metrics)
		})
		up := func() (float64, error) { return scrape(metrics, "offstage_database_up") }
		// answers reports how long something took, which the manual states.
		answers := func(what string, do func()) {
			began := time.Now()
			do()
			AddReportEntry(what, time.Since(began).Round(100*time.Millisecond))
		}

		It("is left for new ones, and no result or reply is lost", func() {
			work := w.Tool("work", world.Background)
			stream := startRun(w.Manager, "work")
			DeferCleanup(stream.Close)
			w.Step().Call("work", `{}`)
			step, call := w.Step(), work.Next()

			link.Stall()
			call.Return(`"found"`)
			step.Say("Started.")
			answers("Work went on after", func() {
				inParallel(2, func(i int) {
					answers("A request was answered after", func() {
						response := send(w.Manager, []string{http.MethodGet, http.MethodPost}[i],
							[]string{"/runs", "/memory/threads"}[i], nil)
						Expect(response).To(HaveHTTPStatus(http.StatusOK, http.StatusServiceUnavailable))
						Expect(response.Body.Close()).To(Succeed())
					})
				})
				expectOutcome(result(`"found"`))
			})
			Expect(work.Calls()).To(HaveLen(1))
			Expect(w.Model.Requests()).To(HaveLen(3))
			Eventually(up).Should(BeEquivalentTo(1))
		})

		It("shows in the metrics, refuses requests, and does not hold up SIGTERM", func() {
			applyHelper(w.Manager)
			Eventually(up).Should(BeEquivalentTo(1))
			link.Partition()
			answers("The metric fell after", func() { Eventually(up).Should(BeZero()) })
			inParallel(3, func(i int) {
				body := []string{`{"messages":"Go."}`, `{"messages":"Go.","runId":"named"}`, `{"messages":["Go.","Now."]}`}[i]
				answers(fmt.Sprint("A refusal of ", body, " came after"), func() {
					Expect(send(w.Manager, http.MethodPost, "/agents/helper/stream", strings.NewReader(body))).To(And(
						HaveHTTPStatus(http.StatusServiceUnavailable), HaveHTTPHeaderWithValue("Retry-After", "1"),
					))
				})
			})
			Expect(w.Runs()).To(BeEmpty())
			answers("The manager exited after", func() {
				w.Manager.Terminate()
				Eventually(w.Manager.Exited()).Should(BeClosed())
			})
			Expect(w.Model.Requests()).To(BeEmpty())
		})
	})
})
