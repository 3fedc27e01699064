package embed_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

type object = map[string]any

// shop is an MCP server behind the Tool of that name.
type shop struct {
	*sdk.Server
	// down makes it answer 503.
	down atomic.Bool
}

func newShop(options *sdk.StreamableHTTPOptions) *shop {
	s := &shop{Server: sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)}
	s.offer("browse", saying("shelves"))
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, options)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	DeferCleanup(func() {
		Expect(w.Client.DeleteAllOf(w.Ctx, &v1alpha1.Tool{})).To(Succeed())
		server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	w.Apply("Tool", "shop", fmt.Sprintf("mcp: {url: %q}", server.URL))
	return s
}

// offer adds a tool whose schema is a bare object.
func (s *shop) offer(name string, handler sdk.ToolHandler) {
	s.AddTool(&sdk.Tool{Name: name, Description: "Does " + name, InputSchema: object{"type": "object"}}, handler)
}

// awaitListed waits until the Tool's status has caught up with the server.
func awaitListed(name string) {
	GinkgoHelper()
	Eventually(toolStatus("shop")).Should(HaveField("Tools", ContainElement(HaveField("Name", name))))
}

func mcpText(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func saying(text string) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return mcpText(text), nil }
}

var _ = DescribeTableSubtree("An MCP server", func(options *sdk.StreamableHTTPOptions) {
	var server *shop

	BeforeEach(func() { server = newShop(options) })

	It("has its tools listed in the status and offered to the model as they change", func() {
		Eventually(toolStatus("shop")).Should(HaveField("Tools", ConsistOf(HaveField("Description", "Does browse"))))
		server.offer("buy", saying("bought"))
		server.RemoveTools("browse")
		Eventually(toolStatus("shop")).Should(HaveField("Tools", ConsistOf(HaveField("Name", "buy"))))

		w.Agent("helper", "tools: [shop]")
		w.Run("first", "agent: helper, prompt: Go.")
		Expect(w.Step().Call("buy", `{}`).ToolNames()).To(ConsistOf("buy"))
		Expect(w.Step().Say("Done.").Last().Text).To(Equal("bought"))
		w.Task("stale", "tool: shop/browse")
		Expect(w.TaskIn("stale", v1alpha1.PhaseFailed, v1alpha1.ReasonToolNotFound).Status.Message).To(HaveSuffix("it offers: shop/buy"))
	})

	It("has its progress streamed as output, and is told of a cancellation and a timeout", func() {
		var working atomic.Int32
		server.offer("export", func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			working.Add(1)
			defer working.Add(-1)
			err := r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 4})
			<-ctx.Done()
			return mcpText("too late"), err
		})
		awaitListed("export")
		stream := w.TaskStream()
		w.Task("cancelled", "tool: shop/export")
		output := stream.Until("background-task-output").OfType("background-task-output")[0]
		Expect(output.Field("payload", "payload", "output")).To(MatchJSON(`{"progress":1,"total":4}`))
		Expect(working.Load()).To(BeEquivalentTo(1))

		w.Kubectl("annotate", "task", "cancelled", "offstage.dev/cancel=true")
		w.TaskIn("cancelled", v1alpha1.PhaseCancelled)
		Eventually(working.Load).Should(BeZero())

		w.Task("late", "tool: shop/export, timeout: 1s")
		w.TaskIn("late", v1alpha1.PhaseFailed, v1alpha1.ReasonTimedOut)
		Eventually(working.Load).Should(BeZero())
	})

	It("suspends a task with a question, and gets the answer after a restart that it was down for", func() {
		var booked atomic.Int32
		server.offer("book", func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if reply, ok := r.Params.InputResponses["city"].(*sdk.ElicitResult); ok {
				booked.Add(1)
				return mcpText(fmt.Sprint("booked ", reply.Content["city"])), nil
			}
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"city": &sdk.ElicitParams{
				Message: "Which city?", RequestedSchema: object{"type": "object", "properties": object{"city": object{"type": "string"}}},
			}}}, nil
		})
		awaitListed("book")
		w.Agent("helper", "tools: [shop]")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call("book", `{}`)
		w.Step().Say("Asked.")
		Eventually(w.Tasks).Should(HaveLen(1))
		task := w.TaskIn(w.Tasks()[0].Name, v1alpha1.PhaseSuspended)
		Expect(task.Status.Suspension.Payload.Raw).To(ContainSubstring("Which city?"))

		server.down.Store(true)
		w.Restart()
		w.Kubectl("annotate", "task", task.Name, "offstage.dev/resume=Oslo")
		w.TaskIn(task.Name, v1alpha1.PhasePending, v1alpha1.ReasonToolNotReady)
		server.down.Store(false)
		Expect(w.Step().Say("Done.").Count("booked Oslo")).To(Equal(1))
		w.RunIn("first", v1alpha1.PhaseCompleted)
		Expect(booked.Load()).To(BeEquivalentTo(1))
	})
},
	Entry("with sessions", &sdk.StreamableHTTPOptions{}),
	Entry("without sessions", &sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}),
)

var _ = Describe("An MCP server's", func() {
	DescribeTable("odd tool names reach the model as legal ones that route back", func(background bool) {
		server := newShop(nil)
		names := []string{"a.b", "a_b", "9lives", "files/read", "Søk", strings.Repeat("x", 80), strings.Repeat("x", 79) + "y"}
		for _, name := range names {
			server.offer(name, saying("ran "+name+"."))
		}
		awaitListed(names[len(names)-1])
		w.Script(func(_ context.Context, request scripted.Request) (reply scripted.Reply) {
			if len(request.WithRole(scripted.RoleTool)) > 0 {
				return scripted.Say("Done.")
			}
			for _, tool := range request.Tools {
				reply = reply.AndCall(tool.Name, `{}`)
			}
			return reply
		})
		w.Agent("helper", fmt.Sprintf("tools: [shop], backgroundTasks: {allTools: %t}", background))
		results := map[string]string{}
		for _, chunk := range w.Stream("helper", "messages: Go., untilIdle: true").Rest() {
			if chunk.Type == "background-task-completed" || chunk.Type == "tool-result" && !background {
				results[chunk.Field("toolName")] = chunk.Field("result")
			}
		}
		for _, name := range names {
			var wireName string
			for _, tool := range w.Model.Requests()[0].Tools {
				if tool.Description == "Does "+name {
					wireName = tool.Name
				}
			}
			Expect(wireName).To(MatchRegexp(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`))
			Expect(results).To(HaveKeyWithValue(wireName, "ran "+name+"."))
		}
	}, Entry("in the foreground", false), Entry("in the background", true))

	It("large definitions are abridged in the status, and reach the model whole", func() {
		server, long := newShop(nil), strings.Repeat("x", 300<<10)
		server.AddTool(&sdk.Tool{Name: "large", InputSchema: object{"type": "object", "description": long}}, saying("ran"))
		awaitListed("large")
		Expect(toolStatus("shop")().Tools).To(HaveEach(HaveField("InputSchema", BeNil())))
		w.Agent("helper", "tools: [shop]")
		w.Run("first", "agent: helper, prompt: Go.")
		Expect(len(w.Step().Say("Done.").Tool("large").Parameters)).To(BeNumerically(">", len(long)))
	})

	It("5 MiB result is kept whole, and its 5 MiB error is cut visibly", func() {
		server, large := newShop(nil), strings.Repeat("x", 5<<20)
		server.offer("dump", saying(large))
		server.offer("explode", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{IsError: true, Content: mcpText(large).Content}, nil
		})
		awaitListed("explode")
		w.Task("result", "tool: shop/dump")
		w.Task("error", "tool: shop/explode")

		Expect(w.TaskIn("result", v1alpha1.PhaseCompleted).Status.ResultPreview.Bytes).To(BeEquivalentTo(len(large) + 2))
		Expect(string(must(newClient().GetTask(w.Ctx, "result")).Result)).To(Equal(`"` + large + `"`))
		Expect(w.TaskIn("error", v1alpha1.PhaseFailed, v1alpha1.ReasonToolError).Status.Error.Message).To(MatchRegexp(`^x+[^x]`))
	})
})
