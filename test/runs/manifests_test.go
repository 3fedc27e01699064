package runs_test

import (
	"context"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

// serveFiles starts an MCP server whose tools answer with their own names, and gives it the Tool "files".
func serveFiles(w *world.World) {
	server := sdk.NewServer(&sdk.Implementation{Name: "files"}, nil)
	for _, name := range []string{"read_file", "delete_file"} {
		sdk.AddTool(server, &sdk.Tool{Name: name},
			func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "ran " + name}}}, nil, nil
			})
	}
	listener := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	DeferCleanup(func() {
		w.Kubectl("delete", "tool", "files")
		listener.CloseClientConnections()
		listener.Close()
	})
	_, err := w.TryKubectl(world.Manifest("Tool", "files", "mcp: {url: '"+listener.URL+"'}"), "apply", "-f", "-")
	Expect(err).NotTo(HaveOccurred())
}

var _ = Describe("Manifests as people type them", func() {
	var w *world.World
	BeforeEach(func() { w = site.New() })

	It("toolName is what the model calls a Tool, and tasks keep the object's name", func() {
		orders := w.Tool("get-order", "toolName: get_order", world.Background)
		w.Agent("helper", "tools: [get-order], backgroundTasks: {taskTools: false}")
		w.Run("first", "agent: helper, prompt: Go., toolChoice: get-order")
		Expect(w.Step().Call("get_order", `{}`).ToolNames()).To(HaveExactElements("get_order"))
		call := orders.Next()
		w.Step().Say("Started.")
		call.Return(`"shipped"`)
		Expect(w.Step().Say("Done.").Outcomes()).To(HaveExactElements(HaveField("ToolName", "get_order")))
		Expect(w.TaskIn(call.Task, completed).Spec.Tool).To(Equal("get-order"))
	})

	It("a toolName wins over another tool's default name, and cannot be used twice", func() {
		w.Tool("lookup")
		w.Tool("new", "toolName: lookup")
		w.Agent("helper", "tools: [lookup, new]")
		w.Run("first", "agent: helper, prompt: Go.")
		Expect(w.Step().Say("Done.").ToolNames()).To(HaveExactElements(MatchRegexp(`^lookup_\w{8}$`), "lookup"))

		w.Tool("lookup", "toolName: lookup")
		Expect(w.AwaitReady("Agent", "helper", v1alpha1.ReasonInvalidSpec).Message).
			To(Equal(`tools: "lookup" and "new" both have the toolName "lookup"`))
	})

	It("tool/name offers one tool of an MCP server, and no other", func() {
		serveFiles(w)
		w.Agent("helper", "tools: [files/read_file], backgroundTasks: {tools: {files: {timeout: 1m}}}")
		w.Run("first", "agent: helper, prompt: Go.")
		Expect(w.Step().Call("delete_file", `{}`).ToolNames()).To(HaveExactElements("read_file"))
		Expect(w.Step().Call("read_file", `{}`).Last().Text).NotTo(ContainSubstring("ran "))
		Expect(w.Step().Say("Done.").Last().Text).To(Equal("ran read_file"))

		w.Agent("both", "tools: [files/read_file, files]")
		w.Run("second", "agent: both, prompt: Go.")
		Expect(w.Step().Say("Done.").ToolNames()).To(HaveExactElements("delete_file", "read_file"))

		w.Agent("misspelt", "tools: [files/read]")
		Expect(w.AwaitReady("Agent", "misspelt", v1alpha1.ReasonToolNotFound).Message).
			To(ContainSubstring("it offers: files/delete_file, files/read_file"))
	})

	It("a misspelt keyword of a schema is named in the status, and stops nothing", func() {
		const warning = `: the unknown keyword "propertys" is ignored; did you mean "properties"?`
		w.Tool("shop", "inputSchema: {propertys: {}}, outputSchema: {propertys: {}}")
		Expect(w.AwaitReady("Tool", "shop", v1alpha1.ReasonReady).Message).
			To(Equal("inputSchema" + warning + " outputSchema" + warning))
		w.Agent("helper", "tools: [shop]")
		w.Run("first", "agent: helper, prompt: Go., outputSchema: {propertys: {}}")
		w.Step().Say("{}")
		Expect(w.RunIn("first", completed).Status.Warnings).To(HaveExactElements("outputSchema" + warning))
		w.Apply("AgentTrigger", "daily", "suspend: true, schedule: {cron: '0 7 * * *'}",
			"run: {agent: helper, prompt: Go., outputSchema: {propertys: {}}}")
		Expect(w.AwaitReady("AgentTrigger", "daily", v1alpha1.ReasonReady).Message).To(Equal("run.outputSchema" + warning))

		w.Tool("shop", "inputSchema: {type: object}, outputSchema: {type: object}")
		Eventually(w.Kubectl).WithArguments("get", "tool", "shop", "-o", "yaml").ShouldNot(ContainSubstring("unknown"))
	})
})
