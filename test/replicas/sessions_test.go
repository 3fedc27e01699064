package replicas_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("A thread on two replicas", func() {
	const onThread = "memory: {thread: chat}"
	var other *stack.Manager
	BeforeEach(func() {
		begin(newPostgres())
		other = addReplica()
	})
	helper := func(spec ...string) {
		w.Agent("helper", spec...)
		w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
		Eventually(func() error {
			_, err := gateway(other).Get(w.StreamContext(), "/agents/helper")
			return err
		}).Should(Succeed())
	}
	send := func(replica *stack.Manager, fields ...string) world.Stream {
		body := world.JSON(append([]string{"messages: Go."}, fields...)...)
		return world.Stream{Stream: must(gateway(replica).Post(w.StreamContext(), "/agents/helper/stream", body))}
	}

	It("keeps its MCP session wherever a message arrives, and its model is told of a new one", func() {
		server := sdk.NewServer(&sdk.Implementation{Name: "browser"}, nil)
		server.AddTool(&sdk.Tool{Name: "id", InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.Session.ID()}}}, nil
			})
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
		listener := httptest.NewServer(handler)
		DeferCleanup(func() {
			other.Kill()
			w.Manager.Kill()
			listener.Close()
		})
		w.Apply("Tool", "browser", "mcp: {url: "+strconv.Quote(listener.URL)+"}")
		helper("tools: [browser]")
		ask := func(replica *stack.Manager, fields ...string) string {
			stream := send(replica, fields...)
			step := w.Step()
			step.Call(step.ToolNames()[0], `{}`)
			result := w.Step().Say("Done.").Last().Text
			stream.Rest()
			return result
		}
		isOpen := func(id string) bool {
			return slices.ContainsFunc(slices.Collect(server.Sessions()), func(s *sdk.ServerSession) bool {
				return s.ID() == id
			})
		}

		session := ask(other, onThread)
		Expect(ask(w.Manager, onThread)).To(Equal(session))
		Expect(ask(other, onThread)).To(Equal(session))

		By("closing that of a private thread with its run")
		Eventually(isOpen).WithArguments(ask(other)).Should(BeFalse())
		Expect(isOpen(session)).To(BeTrue())

		By("closing that of a thread which the other replica erases")
		erased := ask(other, "memory: {thread: erased}")
		request := must(http.NewRequest(http.MethodDelete, w.Gateway().URL+"/memory/threads/erased", nil))
		request.Header.Set("Authorization", "Bearer "+w.Gateway().Token)
		Expect(http.DefaultClient.Do(request)).To(HaveHTTPStatus(http.StatusOK))
		Eventually(isOpen).WithArguments(erased).Should(BeFalse())

		Expect(other.Stop(w.Ctx)).To(Succeed())
		Expect(ask(w.Manager, onThread)).To(ContainSubstring("was lost"))
		Expect(ask(w.Manager, onThread)).NotTo(ContainSubstring("was lost"))
	})

	It("shows the model the same window on either", func() {
		w.Tool("lookup").Returning(strconv.Quote(string(slices.Repeat([]byte("0123456789"), 100_000))))
		helper("tools: [lookup]")
		stream := send(w.Manager, onThread)
		w.Step().Call("lookup", `{}`)
		w.Step().Reply(scripted.Fail(http.StatusBadRequest, "prompt is too long: 70000 tokens > 8000 maximum"))
		first := w.Step().Say("Done.")
		stream.Rest()

		send(other, onThread)
		second := w.Step().Say("Done.")
		Expect(len(first.Body)).To(BeNumerically("<", 32_000))
		Expect(second.Messages[:len(first.Messages)]).To(Equal(first.Messages))
		Expect(second.ToolNames()).To(And(Equal(first.ToolNames()), ContainElement("read_result")))
	})
})
