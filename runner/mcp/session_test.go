package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/mcp"
)

var tasks atomic.Int32

// attemptIn returns an attempt of a new task of a thread.
func attemptIn(thread, url, member, args string) *runner.Attempt {
	attempt := attemptAt(url)
	attempt.ThreadID, attempt.Task = thread, fmt.Sprint("task-", tasks.Add(1))
	attempt.Member, attempt.Args = member, json.RawMessage(args)
	return attempt
}

var _ = DescribeTableSubtree("A thread's session", func(options *sdk.StreamableHTTPOptions) {
	var (
		subject *mcp.Runner
		server  *sdk.Server
		url     string
		// forgotten is the id of a session that the server refuses, with the status refusal.
		forgotten atomic.Value
		refusal   int
	)
	BeforeEach(func() {
		forgotten.Store("none")
		server = addTool(newServer(), "id", func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult,
			error) {
			return text("%s", r.Session.ID()), nil
		})
		handler := handlerOf(server, options)
		url = listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Session-Id") == forgotten.Load() {
				http.Error(w, "No valid session ID", refusal)
				return
			}
			handler.ServeHTTP(w, r)
		})).URL
		subject = newRunner()
	})
	sessions := func() []*sdk.ServerSession { return slices.Collect(server.Sessions()) }
	idOf := func(ctx context.Context, thread string) string {
		GinkgoHelper()
		return completed(subject.Run(ctx, attemptIn(thread, url, "id", `{}`)))
	}

	It("serves its calls, traced or not, and no other's", func(ctx SpecContext) {
		first := idOf(ctx, "a")
		traced := attemptIn("a", url, "id", `{}`)
		traced.Header = http.Header{"Traceparent": {"00-1-2-01"}}
		Expect(completed(subject.Run(ctx, traced))).To(Equal(first))
		Expect(idOf(ctx, "b")).NotTo(Equal(first))
		Expect(idOf(ctx, "")).NotTo(Equal(idOf(ctx, "")))

		alone := attemptIn("a", url, "id", `{}`)
		alone.Tool.Spec.MCP.Session = v1alpha1.MCPSessionCall
		Expect(completed(subject.Run(ctx, alone))).NotTo(Equal(first))
		Eventually(sessions).Should(HaveLen(2))
	})

	It("ends after 15 idle minutes", func(ctx SpecContext) {
		clock := clocktesting.NewFakeClock(time.Now())
		subject.UseClock(clock)
		first := idOf(ctx, "a")
		for range 2 {
			clock.Step(14 * time.Minute)
			Expect(idOf(ctx, "a")).To(Equal(first))
		}
		clock.Step(15 * time.Minute)
		Eventually(sessions).Should(BeEmpty())
	})

	It("ends when the thread is erased", func(ctx SpecContext) {
		idOf(ctx, "a")
		kept := idOf(ctx, "b")
		subject.ForgetThread("a")
		Eventually(sessions).Should(HaveLen(1))
		Expect(idOf(ctx, "b")).To(Equal(kept))
	})

	It("outlasts a cancellation, which reaches the tool", func(ctx SpecContext) {
		first := idOf(ctx, "a")
		running, cancel := context.WithCancel(ctx)
		stopped := make(chan struct{})
		addTool(server, "hang", func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			cancel()
			<-ctx.Done()
			close(stopped)
			return nil, ctx.Err()
		})
		Expect(subject.Run(running, attemptIn("a", url, "hang", `{}`))).Error().To(MatchError(context.Canceled))
		Eventually(stopped).Should(BeClosed())
		Expect(idOf(ctx, "a")).To(Equal(first))
	})

	DescribeTable("is replaced within the attempt, and the model is told once", func(ctx SpecContext, status int) {
		first := idOf(ctx, "a")
		next := attemptIn("a", url, "id", `{}`)
		if refusal = status; status == 0 {
			next.Header = http.Header{"Authorization": {"Bearer rotated"}}
		} else {
			forgotten.Store(first[1 : len(first)-1])
		}
		outcome, err := subject.Run(ctx, next)
		Expect(completed(outcome, err)).To(And(Not(Equal(first)), Not(ContainSubstring("lost"))))
		Expect(string(outcome.Shown)).To(ContainSubstring("was lost"))
		Expect(subject.Run(ctx, next)).To(Equal(runner.Outcome{Value: outcome.Value}))
	},
		Entry("after a 404", http.StatusNotFound), Entry("after a 400", http.StatusBadRequest),
		Entry("when the credentials change", 0),
	)

	if options.JSONResponse {
		// Such a server asks on the session's stream, where a question belongs to no call.
		return
	}
	It("runs calls side by side, each with its own progress and question", func(ctx SpecContext) {
		const count = 5
		var arrived, ended sync.WaitGroup
		arrived.Add(count)
		addTool(server, "ask", func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			arrived.Done()
			arrived.Wait()
			_ = report(ctx, r, string(r.Params.Arguments))
			_, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: string(r.Params.Arguments)})
			return nil, err
		})
		for i := range count {
			ended.Go(func() {
				defer GinkgoRecover()
				args := fmt.Sprintf(`{"order":%d}`, i)
				attempt := attemptIn("a", url, "ask", args)
				var output []string
				attempt.Output = func(value json.RawMessage) { output = append(output, string(value)) }
				Expect(suspended(subject.Run(ctx, attempt)).Message).To(Equal(args))
				Expect(output).To(ConsistOf(fmt.Sprintf(`{"progress":1,"message":%q}`, args)))
			})
		}
		ended.Wait()
		Expect(sessions()).To(HaveLen(1))
	})
},
	Entry("with streams", withSessions),
	Entry("with plain JSON", &sdk.StreamableHTTPOptions{JSONResponse: true}),
)

var _ = Describe("A server", func() {
	It("may redirect within its origin", func(ctx SpecContext) {
		routes := http.NewServeMux()
		routes.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
		routes.Handle("/mcp/", handlerOf(serverWith("subject"), withSessions))
		url := listen(routes).URL + "/mcp"
		Eventually(follow(ctx, newRunner(), toolAt(url), nil)).Should(beNamed("subject"))
		Expect(completed(run(ctx, attemptAt(url)))).To(Equal(`"done"`))
	})

	It("may name its versions in the body of a 400", func(ctx SpecContext) {
		handler := handlerOf(serverWith("subject"), stateless)
		var refused atomic.Bool
		var version atomic.Value
		url := listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if version.Store(r.Header.Get("Mcp-Protocol-Version")); refused.Swap(true) {
				handler.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w,
				`{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":"no","data":{"supported":["2026-07-28"]}}}`,
				sdk.CodeUnsupportedProtocolVersion)
		})).URL
		completed(run(ctx, attemptAt(url)))
		Expect(version.Load()).To(Equal("2026-07-28"))
	})

	It("keeps every digit of its schemas", func(ctx SpecContext) {
		server := newServer()
		server.AddTool(&sdk.Tool{Name: "a", InputSchema: object{"type": "object", "maxProperties": 1<<53 + 1}}, done)
		Eventually(follow(ctx, newRunner(), toolAt(listen(handlerOf(server, withSessions)).URL), nil)).
			Should(ConsistOf(HaveField("InputSchema.Raw", ContainSubstring("9007199254740993"))))
	})
})

var _ = DescribeTable("The model is shown", func(ctx SpecContext, result, value, shown string) {
	for _, reply := range []rawReply{replyWith(`"result":` + result), stream(`"id":$ID,"result":` + result)} {
		outcome, err := run(ctx, attemptAt(serveRaw(reply)))
		Expect(completed(outcome, err)).To(HavePrefix(value))
		Expect(string(outcome.Shown)).To(Equal(shown))
	}
},
	Entry("every digit", `{"content":[],"structuredContent":{"id":9007199254740993}}`, `{"id":9007199254740993}`, ""),
	Entry("every digit, though the text is rounded",
		`{"content":[{"type":"text","text":"{\"id\":9007199254740992}"}],"structuredContent":{"id":9007199254740993}}`,
		`{"id":9007199254740993}`, ""),
	Entry("text beside the structure",
		`{"content":[{"type":"text","text":"Dear Ada"}],"structuredContent":{"pages":1}}`,
		`{"pages":1}`, `{"result":{"text":"Dear Ada","structuredContent":{"pages":1}}}`),
	Entry("no text that a member repeats",
		`{"content":[{"type":"text","text":"Hi"}],"structuredContent":{"result":"Hi"}}`,
		`{"result":"Hi"}`, ""),
	Entry("no texts that a list repeats",
		`{"content":[{"type":"text","text":"{\"a\": 1}"},{"type":"text","text":"2"}],`+
			`"structuredContent":{"r":[{"a":1},2]}}`,
		`{"r":[{"a":1},2]}`, ""),
	Entry("an image", `{"content":[{"type":"text","text":"a"},{"type":"image","mimeType":"image/png","data":"aGk="}]}`,
		`[{"type":"text"`,
		`{"result":"a\n(An image: image/png, 2 bytes.)","images":[{"mediaType":"image/png","data":"aGk="}]}`),
	Entry("a note for audio", `{"content":[{"type":"audio","mimeType":"audio/wav","data":"aGk="}]}`,
		`[{"type":"audio"`, `{"result":"(Audio: audio/wav, 2 bytes, which cannot be shown.)"}`),
	Entry("a resource's text", `{"content":[{"type":"resource","resource":{"uri":"a:b","text":"Hi"}}]}`,
		`[{"type":"resource"`, `{"result":"Resource a:b:\nHi"}`),
)
