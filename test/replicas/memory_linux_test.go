package replicas_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

const mebibyte = 1 << 20

// capped is a manager to which the kernel gives only as much memory as its GOMEMLIMIT says. The cap is RLIMIT_DATA,
// which needs no privilege. It counts all that the process has mapped for writing, resident or not.
type capped struct {
	*stack.Manager
	metrics string
	flags   []string
}

func startCapped(database string, mebibytes int, flags ...string) *capped {
	GinkgoHelper()
	begin(database)
	w.Manager.Kill()
	script := filepath.Join(GinkgoT().TempDir(), "manager.sh")
	Expect(os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -d %d && exec %s \"$@\"\n",
		mebibytes<<10, stack.ShellQuote(os.Getenv("OFFSTAGE_MANAGER"))), 0o700)).To(Succeed())
	c := &capped{Manager: newManager(script, database), metrics: reserveAddress()}
	c.Env = []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", mebibytes)}
	c.flags = append([]string{"--metrics-bind-address=" + c.metrics}, flags...)
	Expect(c.Start(w.Ctx, c.flags...)).To(Succeed())
	DeferCleanup(func() {
		Expect(c.Running()).To(BeTrue(), "the manager has died")
		c.reportPeak()
	})
	return c
}

func (c *capped) reportPeak() {
	_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprint("/proc/", c.PID(), "/status")))), "VmHWM:")
	AddReportEntry("Peak resident MiB", must(strconv.Atoi(strings.Fields(peak)[0]))>>10)
}

// share returns a function that reads one of the metrics of a share.
func (c *capped) share(metric, name string) func() (float64, error) {
	return func() (float64, error) {
		if !c.Running() {
			return 0, StopTrying("the manager has died")
		}
		return scrape(c.metrics, fmt.Sprintf("offstage_memory_%s{share=%q}", metric, name))
	}
}

// stall asks for a path below /api, and reads only the first line of the response.
func (c *capped) stall(path string) {
	GinkgoHelper()
	dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096)
			// The sender's buffer follows the size of segments, which on loopback would let it swallow megabytes.
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1000)
		})
	}}
	conn := must(dialer.DialContext(w.Ctx, "tcp", strings.TrimPrefix(c.URL, "http://")))
	DeferCleanup(conn.Close)
	must(fmt.Fprintf(conn, "GET /namespaces/%s/api%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n\r\n",
		w.Namespace, path, w.Stack.Admin.Token))
	Expect(bufio.NewReaderSize(conn, 16).ReadString('\n')).To(ContainSubstring("200"))
}

func (c *capped) expectSmallRun(id string) {
	GinkgoHelper()
	body := world.JSON("messages: Hello., runId: " + id)
	stream := world.Stream{Stream: must(gateway(c.Manager).Post(w.StreamContext(), "/agents/helper/stream", body))}
	Expect(stream.Rest().Text()).To(Equal("Done."))
}

func sayDone(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Done.") }

func quoted(size int) string { return `"` + strings.Repeat("x", size) + `"` }

var _ = Describe("Under a memory cap", func() {
	DescribeTable("large requests wait for a slow model, also after a restart, and small ones pass them",
		func(database func() string) {
			const requests, size = 9, 30 * mebibyte
			c := startCapped(database(), 1024)
			applyHelper(c.Manager)
			answer := make(chan struct{})
			w.Script(func(ctx context.Context, request scripted.Request) scripted.Reply {
				if len(request.Body) < size {
					return scripted.Say("Done.")
				}
				select {
				case <-answer:
				case <-ctx.Done():
				}
				return scripted.Say(strconv.Itoa(len(request.Last().Text)))
			})

			prompt := quoted(size)
			inParallel(requests, func(i int) {
				Eventually(func() int {
					response := send(c.Manager, http.MethodPost, "/agents/helper/stream",
						strings.NewReader(fmt.Sprintf(`{"runId":"large-%d","messages":%s}`, i, prompt)))
					defer response.Body.Close()
					if response.StatusCode != http.StatusOK {
						Expect(response).To(HaveHTTPStatus(http.StatusServiceUnavailable))
						Expect(response).To(HaveHTTPHeaderWithValue("Retry-After", "1"))
					}
					return response.StatusCode
				}).WithTimeout(3 * world.Patience).Should(Equal(http.StatusOK))
			})
			Eventually(c.share("waiting", "steps")).Should(BeNumerically(">=", requests-2))
			c.expectSmallRun("before")

			c.reportPeak()
			c.Kill()
			Expect(c.Start(w.Ctx, c.flags...)).To(Succeed())
			Eventually(c.share("waiting", "steps")).Should(BeNumerically(">=", requests-2))
			c.expectSmallRun("after")
			close(answer)
			for i := range requests {
				Expect(w.RunIn(fmt.Sprint("large-", i), completed).Status.Text).To(Equal(strconv.Itoa(size)))
			}
		},
		Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres),
	)

	It("a large request gets 503 while another is being read, and a small one is served", func() {
		c := startCapped(newSQLite(), 1024)
		applyHelper(c.Manager)
		w.Script(sayDone)
		slow := must(net.Dial("tcp", strings.TrimPrefix(c.URL, "http://")))
		must(fmt.Fprintf(slow, "POST /namespaces/%s/api/agents/helper/stream HTTP/1.1\r\nHost: test\r\n"+
			"Authorization: Bearer %s\r\nContent-Length: %d\r\n\r\n{   ", w.Namespace, w.Stack.Admin.Token, 30*mebibyte))
		Eventually(c.share("used_bytes", "requests")).Should(BeNumerically(">", 30*mebibyte))

		body := strings.NewReader(`{"messages":` + quoted(20*mebibyte) + `}`)
		response := send(c.Manager, http.MethodPost, "/agents/helper/stream", body)
		Expect(response).To(And(
			HaveHTTPStatus(http.StatusServiceUnavailable), HaveHTTPHeaderWithValue("Retry-After", "1"),
			HaveHTTPBody(ContainSubstring("no memory free")),
		))
		c.expectSmallRun("small")
		Expect(w.Runs()).To(HaveLen(1))
		Expect(slow.Close()).To(Succeed())
		Eventually(c.share("used_bytes", "requests")).Should(BeZero())
	})

	DescribeTable("twenty results of 10 MiB at once are all stored and called back", func(database func() string) {
		const tasks, size = 20, 10 * mebibyte
		c := startCapped(database(), 512, "--global-concurrency=20", "--per-agent-concurrency=20")
		receiver := w.Endpoint()
		work := w.Tool("work", fmt.Sprintf("background: {enabled: true, onComplete: {url: %q}}", receiver.URL))
		var calls []*world.Call
		for i := range tasks {
			w.Task(fmt.Sprint("task-", i), "tool: work")
			calls = append(calls, work.Next())
		}
		result := quoted(size)
		inParallel(tasks, func(i int) {
			if i%2 == 0 {
				calls[i].Output(`"as an event"`)
			}
			calls[i].Return(result)
		})
		for i := range tasks {
			Expect(w.TaskIn(fmt.Sprint("task-", i), completed).Status.ResultPreview.Bytes).To(BeEquivalentTo(len(result)))
		}
		for range tasks {
			Expect(strings.Contains(receiver.Next().Return("{}").Body, result)).To(BeTrue())
		}
		Expect(work.Calls()).To(HaveLen(tasks))
		Eventually(c.share("used_bytes", "results")).Should(BeZero())
	}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))

	It("a step is shown the newest of more results than it can hold, and the thread keeps them all", func() {
		const calls, size = 5, 12 * mebibyte
		c := startCapped(newSQLite(), 1024)
		w.Tool("work").Returning(quoted(size))
		stream := startRun(c.Manager, "work", "memory: {maxResultBytes: 16777216}")
		reply := scripted.CallTool("work", `{}`)
		for range calls - 1 {
			reply = reply.AndCall("work", `{}`)
		}
		w.Step().Reply(reply)
		body := string(w.Step().Say("Done.").Body)
		Expect(strings.Count(body, quoted(size))).To(Equal(3))
		Expect(strings.Count(body, "the conversation is too large to send")).To(Equal(2))
		Expect(stream.Close()).To(Succeed())
		w.RunIn("first", completed)
		thread := must(io.ReadAll(send(c.Manager, http.MethodGet, "/memory/threads/chat/messages", nil).Body))
		Expect(json.Valid(thread)).To(BeTrue())
		Expect(strings.Count(string(thread), quoted(size))).To(Equal(calls))
	})

	DescribeTable("stalled readers hold up neither runs nor other readers", func(readers, pieces, resultBytes int) {
		c := startCapped(newSQLite(), 512)
		work := w.Tool("work", world.Background)
		stream, _ := startTask(c.Manager)
		Expect(stream.Close()).To(Succeed())
		w.Script(sayDone)
		call := work.Next()
		for range pieces {
			call.Output(quoted(100))
		}
		call.Return(quoted(resultBytes))
		w.RunIn("first", completed)

		paths := []string{firstRun, "/background-tasks/" + call.Task + "/stream", "/background-tasks/" + call.Task}
		for i := range readers {
			c.stall(paths[i%len(paths)])
		}
		Expect(c.share("used_bytes", "readers")()).To(BeNumerically(">", 0))
		c.expectSmallRun("beside")
		chunks := view(c.Manager, firstRun, "").Rest()
		Expect(outputs(chunks)).To(HaveLen(pieces))
		Expect(chunks.OfType("background-task-completed")[0].Field("result")).To(HaveLen(resultBytes))
	},
		Entry("of a result of 10 MiB", 300, 0, 10*mebibyte),
		Entry("of small chunks", 600, 5000, 1),
	)

	DescribeTable("unpaged lists of 3,000 tasks come whole and in order", func(database func() string) {
		const runs, callsPerRun, lists = 30, 100, 8
		c := startCapped(database(), 512, "--global-concurrency=100", "--per-agent-concurrency=100")
		w.Tool("work", world.Background).Returning(quoted(15 << 10))
		applyHelper(c.Manager, "tools: [work], objectDelay: 1m")
		w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			reply := scripted.CallTool("work", `{}`)
			if request.Last().Text != "Go." {
				return scripted.Say("Done.")
			}
			for range callsPerRun - 1 {
				reply = reply.AndCall("work", `{}`)
			}
			return reply
		})
		for range runs {
			response := send(c.Manager, http.MethodPost, "/agents/helper/generate", strings.NewReader(`{"messages":"Go."}`))
			Expect(response).To(HaveHTTPStatus(http.StatusOK))
			Expect(response.Body.Close()).To(Succeed())
		}
		finished := client.TaskFilter{Statuses: []string{"completed"}, Page: client.Page{Size: 1}}
		Eventually(via(c.Manager).ListTasks).WithArguments(w.Ctx, finished).Should(HaveField("Total", runs*callsPerRun))

		inParallel(lists, func(int) {
			var list struct {
				Tasks []struct {
					ID        string
					CreatedAt wire.Time
				}
				Total int
			}
			response := send(c.Manager, http.MethodGet, "/background-tasks", nil)
			defer response.Body.Close()
			Expect(json.NewDecoder(response.Body).Decode(&list)).To(Succeed())
			seen := map[string]bool{}
			for i, task := range list.Tasks {
				seen[task.ID] = true
				Expect(task.CreatedAt.Before(list.Tasks[max(i-1, 0)].CreatedAt.Time)).To(BeFalse())
			}
			Expect([]int{len(seen), list.Total}).To(HaveEach(runs * callsPerRun))
		})
	}, Entry("on PostgreSQL", newPostgres))
})
