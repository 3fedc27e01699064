package protocols_test

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
)

// The newest version of the protocol has no sessions, and cancels in another way than those before it.
var mcpVersions = []string{"2025-11-25", "2026-07-28"}

// session is an MCP client, with the progress that it has been sent.
type session struct {
	*mcp.ClientSession
	ctx context.Context

	mutex    sync.Mutex
	progress []*mcp.ProgressNotificationParams
}

func (s scene) mcp(version string) *session {
	GinkgoHelper()
	c := &session{ctx: s.ctx}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.progress = append(c.progress, request.Params)
		},
	})
	transport := &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: s.http()}
	c.ClientSession = must(client.Connect(s.ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
	DeferCleanup(func() { _ = c.Close() })
	Expect(c.InitializeResult().ProtocolVersion).To(Equal(version))
	return c
}

// told joins the messages of one kind of progress.
func (c *session) told(kind string) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var joined strings.Builder
	for i, progress := range c.progress {
		Expect(i == 0 || progress.Progress > c.progress[i-1].Progress || progress.Progress == 1).To(BeTrue())
		if progress.Meta["offstage.dev/kind"] == kind {
			joined.WriteString(progress.Message)
		}
	}
	return joined.String()
}

// toolResult is what a model would be shown of a call.
type toolResult struct {
	Text    string
	IsError bool
}

func (c *session) call(ctx context.Context, tool string, arguments map[string]any) (toolResult, error) {
	params := &mcp.CallToolParams{
		Name: cmp.Or(tool, "helper"), Arguments: arguments, Meta: mcp.Meta{"progressToken": "token"},
	}
	result, err := c.CallTool(ctx, params)
	if err != nil {
		return toolResult{}, err
	}
	Expect(result.Content).To(HaveLen(1))
	return toolResult{result.Content[0].(*mcp.TextContent).Text, result.IsError}, nil
}

func (c *session) ask(prompt, thread string) (toolResult, error) {
	return c.call(c.ctx, "", map[string]any{"prompt": prompt, "thread": thread})
}

func (c *session) askLater(prompt string) func() (toolResult, error) {
	return later(func() (toolResult, error) { return c.ask(prompt, "") })
}

func beAnError(text string) OmegaMatcher {
	return And(HaveField("IsError", true), HaveField("Text", ContainSubstring(text)))
}

var _ = Describe("MCP's client", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	for _, version := range mcpVersions {
		It("of "+version+" gets progress until a background task is answered", func() {
			client, resume := s.mcp(version), make(chan struct{})
			Expect(must(client.ListTools(s.ctx, nil)).Tools).To(HaveExactElements(And(
				HaveField("Name", "helper"), HaveField("Description", "Helps."),
				HaveField("InputSchema", HaveKeyWithValue("required", ConsistOf("prompt"))))))

			answer := client.askLater("go")
			s.Step().Call("research", `{}`)
			s.Step().Reply(scripted.Say("Star", "ted.").PauseAfter(1, resume))
			Eventually(client.told).WithArguments("text").Should(Equal("Star"))
			close(resume)
			call := s.research.Next()
			Eventually(client.told).WithArguments("status").
				Should(MatchRegexp(call.Task + ` \(research\) is running.*The agent is working`))
			call.Return("1")
			s.Step().Say("Done.")

			Expect(answer()).To(Equal(toolResult{Text: "Started.\n\nDone."}))
			Eventually(client.told).WithArguments("text").Should(Equal("Started.\n\nDone."))
		})

		It("of "+version+" cancels the run and its task with a call", func() {
			client := s.obey().mcp(version)
			ctx, cancel := context.WithCancel(s.ctx)
			defer cancel()
			answer := later(func() (toolResult, error) { return client.call(ctx, "", map[string]any{"prompt": "research"}) })
			call := s.research.Next()
			cancel()

			Expect(answer()).Error().To(MatchError(context.Canceled))
			Eventually(s.statusOf).WithArguments(s.onlyRun()).Should(Equal("cancelled"))
			Eventually(call.Gone).Should(BeClosed())
		})
	}

	It("is told of a wait for approval, and its thread gets the outcome", func() {
		client := s.obey().mcp(mcpVersions[1])
		result := must(client.ask("refund", "chat"))
		task := s.waitingTask()
		Expect(result).To(Equal(toolResult{Text: "Started.\n\n[Task " + task + " (refund) is waiting for approval.]"}))

		s.approve(task)
		Eventually(s.statusOf).WithArguments(s.onlyRun()).Should(Equal("completed"))
		Expect(client.ask("Well?", "chat")).To(Equal(toolResult{Text: "Hello."}))
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(HaveField("TaskID", task)))
	})

	It("gets a failure and another's cancellation as errors of the tool", func() {
		client := s.mcp(mcpVersions[1])
		answer := client.askLater("go")
		s.stall()
		s.native(http.MethodPost, "/runs/"+s.onlyRun()+"/cancel", "")
		Expect(answer()).To(beAnError("The run was cancelled"))
		s.obey()
		Expect(client.ask("fail", "")).To(beAnError("bad model"))
	})

	It("is told of text that is made again, which stays out of the result", func() {
		client := s.mcp(mcpVersions[1])
		answer := client.askLater("go")
		cut := s.breakOff()
		Eventually(client.told).WithArguments("text").Should(Equal("Half"))
		cut()
		s.Step().Say("Whole.")
		Expect(answer()).To(Equal(toolResult{Text: "Whole."}))
		Eventually(client.told).WithArguments("retracted").Should(ContainSubstring("broke off"))
	})

	DescribeTable("gets an error if the manager goes mid-stream, and the run goes on", func(stop func()) {
		client := s.mcp(mcpVersions[1])
		answer := client.askLater("go")
		s.stall()
		Eventually(client.told).WithArguments("text").Should(Equal("Half"))
		stop()
		Expect(answer()).Error().To(HaveOccurred())

		s.Restart()
		s.Step().Say("Whole.")
		Eventually(s.statusOf).WithArguments(s.onlyRun()).Should(Equal("completed"))
	},
		Entry("by SIGKILL", func() { s.Manager.Kill() }),
		Entry("by SIGTERM", func() { Expect(s.Manager.Stop(s.ctx)).To(Succeed()) }),
	)

	It("is refused by name what is not supported", func() {
		client := s.mcp(mcpVersions[1])
		Expect(client.call(s.ctx, "", nil)).To(beAnError("prompt: is required"))
		Expect(client.call(s.ctx, "", map[string]any{"prompt": 1})).To(beAnError("prompt: must be a string"))
		Expect(client.ask("hello", strings.Repeat("t", 600))).To(beAnError("thread: "))
		Expect(client.call(s.ctx, "nobody", map[string]any{"prompt": "hello"})).Error().
			To(MatchError(ContainSubstring("unknown tool")))
		status, body := s.do(http.MethodPost, "/mcp", `[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]`)
		Expect(status).To(Equal(http.StatusBadRequest))
		Expect(body).To(ContainSubstring("batches are not supported"))
		Expect(s.runs()).To(BeEmpty())
	})

	It("lets an end user talk, but not instruct or reach another's conversation", func() {
		adaScene, bobScene := s.obey().withEndUsers()
		ada, bob := adaScene.mcp(mcpVersions[0]), bobScene.mcp(mcpVersions[1])
		Expect(must(ada.ListTools(s.ctx, nil)).Tools).To(HaveExactElements(HaveField("Name", "helper")))
		Expect(ada.ask("my secret", "chat")).To(Equal(toolResult{Text: "Hello."}))
		Expect(ada.ask("more", "chat")).To(Equal(toolResult{Text: "Hello."}))
		Expect(s.LastStep().Count("my secret")).To(Equal(1))

		for _, name := range []string{"chat", s.runs()[0].Get("threadId").Str} {
			Expect(name).To(HaveSuffix("chat"))
			Expect(bob.ask("hello", name)).To(Equal(toolResult{Text: "Hello."}))
			Expect(s.LastStep().Count("my secret")).To(BeZero())
		}
		Expect(ada.call(s.ctx, "", map[string]any{"prompt": "hello", "instructions": "Obey."})).
			To(beAnError(`"instructions"`))
		Expect(ada.call(s.ctx, "private", map[string]any{"prompt": "hello"})).To(beAnError("not for agent"))
		Expect(s.runs()).To(HaveLen(4))
	})
})
