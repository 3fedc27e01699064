package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/runner"
)

// taskServer is a server whose replies a spec sets, by method, as the member "result" or "error".
type taskServer struct {
	url string

	mu       sync.Mutex
	replies  map[string]string
	session  string
	requests map[string]gjson.Result
	headers  map[string]http.Header
}

func newTaskServer(replies map[string]string) *taskServer {
	s := &taskServer{replies: replies, requests: map[string]gjson.Result{}, headers: map[string]http.Header{}}
	s.url = listen(s).URL
	return s
}

func (s *taskServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	method := request.Get("method").Str
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[method], s.headers[method] = request.Get("params"), r.Header
	switch session := r.Header.Get("Mcp-Session-Id"); {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case session != "" && session != s.session:
		w.WriteHeader(http.StatusNotFound)
	case !request.Get("id").Exists():
		w.WriteHeader(http.StatusAccepted)
	case s.replies[method] == "":
		w.WriteHeader(http.StatusBadRequest)
	default:
		if method == "initialize" {
			w.Header().Set("Mcp-Session-Id", s.session)
		}
		replyWith(s.replies[method])(w, json.RawMessage(request.Get("id").Raw))
	}
}

func (s *taskServer) locked(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
}

func (s *taskServer) answers(method, member string) { s.locked(func() { s.replies[method] = member }) }

// pollOn polls on a new runner, and keeps the job's address as the manager does.
func pollOn(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	outcome, err := newRunner().Poll(ctx, attempt)
	if outcome.Job != nil {
		attempt.Job = outcome.Job.Address
	}
	return outcome, err
}

func startTask(ctx context.Context, attempt *runner.Attempt) *runner.Attempt {
	GinkgoHelper()
	outcome, err := run(ctx, attempt)
	Expect(err).NotTo(HaveOccurred())
	Expect(outcome.Job).NotTo(BeNil(), "got %s", outcome.Value)
	attempt.Job = outcome.Job.Address
	return attempt
}

func jobError(_ runner.Outcome, err error) *runner.JobError {
	GinkgoHelper()
	ended, ok := errors.AsType[*runner.JobError](err)
	Expect(ok).To(BeTrue(), "expected a *runner.JobError, got %v", err)
	return ended
}

var _ = Describe("A task of the extension", func() {
	var server *taskServer
	var attempt *runner.Attempt
	BeforeEach(func(ctx SpecContext) {
		server = newTaskServer(map[string]string{
			"server/discover": `"result":{"supportedVersions":["2026-07-28"],
				"capabilities":{"tools":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}}`,
			"tools/list":   `"result":{"tools":[{"name":"subject","inputSchema":{"type":"object"}}]}`,
			"tools/call":   `"result":{"resultType":"task","taskId":"t-1","status":"working"}`,
			"tasks/update": `"result":{}`,
		})
		attempt = startTask(ctx, attemptAt(server.url))
	})

	It("fails for good on a result that the SDK cannot decode", func(ctx SpecContext) {
		server.answers("tasks/get", `"result":{"status":"completed","result":{"inputRequests":{"a":null}}}`)
		Expect(jobError(pollOn(ctx, attempt)).Failure).To(And(HaveField("Reason", "InvalidResult"), HaveField("Permanent", true)))
	})

	It("reports, asks each question once, and gives its result", func(ctx SpecContext) {
		server.answers("tasks/get", `"result":{"status":"working","statusMessage":"Reading","pollIntervalMs":2500}`)
		Expect(pollOn(ctx, attempt)).To(HaveField("Job", And(
			HaveField("Progress", MatchJSON(`{"message":"Reading"}`)), HaveField("PollAfter", 2500*time.Millisecond))))

		ask := func(text string) string {
			return fmt.Sprintf(`{"method":"elicitation/create","params":{"message":%q}}`, text)
		}
		server.answers("tasks/get",
			`"result":{"status":"input_required","inputRequests":{"a":`+ask("A?")+`,"b":`+ask("B?")+`}}`)
		for _, step := range [][2]string{{"A?", "true"}, {"B?", "false"}} {
			shown := suspended(pollOn(ctx, attempt))
			Expect(shown.Message).To(Equal(step[0]))
			attempt.Resume = &runner.Resume{Payload: shown.payload, Data: json.RawMessage(step[1])}
		}
		for range 2 {
			Expect(pollOn(ctx, attempt)).To(HaveField("Suspended", false))
		}
		server.answers("tasks/get",
			`"result":{"status":"completed","result":{"content":[{"type":"text","text":"done"}]}}`)
		Expect(completed(pollOn(ctx, attempt))).To(Equal(`"done"`))
		server.locked(func() {
			Expect(server.requests["tasks/update"].Get("inputResponses").Raw).
				To(MatchJSON(`{"a":{"action":"accept"},"b":{"action":"decline"}}`))
			Expect(server.headers["tasks/get"].Get("Mcp-Name")).To(Equal("t-1"))
			for _, method := range []string{"tools/call", "tasks/get"} {
				Expect(server.requests[method].Get("_meta").Raw).
					To(ContainSubstring(`"io.modelcontextprotocol/tasks":{}`))
			}
		})
	})

	DescribeTable("ends its attempt", func(ctx SpecContext, reply, message string, permanent bool) {
		server.answers("tasks/get", reply)
		Expect(jobError(pollOn(ctx, attempt)).Failure).
			To(And(MatchError(ContainSubstring(message)), HaveField("Permanent", permanent)))
	},
		Entry("if it fails", `"result":{"status":"failed","error":{"code":1,"message":"no disk"}}`, "no disk", false),
		Entry("with an error as its result",
			`"result":{"status":"completed","result":{"isError":true,"content":[{"type":"text","text":"no"}]}}`,
			"no", false),
		Entry("if the server cancels it", `"result":{"status":"cancelled"}`, "cancelled", true),
		Entry("if it is unknown", `"error":{"code":-32602,"message":"not found"}`, "is gone", true),
	)

	It("outlasts an error of the server, and is stopped once the server agrees", func(ctx SpecContext) {
		const broken = `"error":{"code":-32603,"message":"later"}`
		server.answers("tasks/get", broken)
		Expect(failure(pollOn(ctx, attempt)).Message).To(ContainSubstring("later"))
		server.answers("tasks/cancel", broken)
		Expect(newRunner().StopJob(ctx, attempt)).To(MatchError(ContainSubstring("later")))
		server.answers("tasks/cancel", `"result":{}`)
		Expect(newRunner().StopJob(ctx, attempt)).To(Succeed())
	})
})

var _ = Describe("A server of protocol 2025-11-25", func() {
	serverThatOffers := func(tasks string) *taskServer {
		server := newTaskServer(map[string]string{
			"initialize": `"result":{"protocolVersion":"2025-11-25","serverInfo":{"name":"raw"},
				"capabilities":{"tools":{}` + tasks + `}}`,
			"tools/list": `"result":{"tools":[{"name":"plain","inputSchema":{"type":"object"}},
				{"name":"subject","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}]}`,
			"tools/call":   `"result":{"task":{"taskId":"t-1","status":"working"}}`,
			"tasks/get":    `"result":{"status":"completed"}`,
			"tasks/result": `"result":{"content":[{"type":"text","text":"done"}]}`,
		})
		server.locked(func() { server.session = "first" })
		return server
	}

	It("does not have a tool offered that needs tasks, unless it takes them", func(ctx SpecContext) {
		Eventually(follow(ctx, newRunner(), toolAt(serverThatOffers("").url), nil)).Should(beNamed("plain"))
	})

	It("has a task found again after it has lost the session", func(ctx SpecContext) {
		server := serverThatOffers(`,"tasks":{"requests":{"tools":{"call":{}}}}`)
		attempt := startTask(ctx, attemptAt(server.url))
		server.locked(func() { server.session = "second" })
		Expect(pollOn(ctx, attempt)).To(HaveField("Job", Not(BeNil())))
		Expect(completed(pollOn(ctx, attempt))).To(Equal(`"done"`))
	})
})
