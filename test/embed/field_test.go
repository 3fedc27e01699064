package embed_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("In the field, an MCP server", func() {
	It("has every tool offered that can work, and the others named", func() {
		server := newShop(nil)
		server.AddTool(&sdk.Tool{Name: "reserved", InputSchema: json.RawMessage(
			`{"type":"object","properties":{"_background":{}}}`)}, saying("ran"))
		server.AddTool(&sdk.Tool{
			Name: "odd",
			InputSchema: json.RawMessage(
				`{"type":"object","required":"all","properties":{"host":{"pattern":"^(?!-)"}}}`),
			OutputSchema: json.RawMessage(`{"type":"object","$ref":"#/$defs/gone"}`),
		}, saying(`{"ran":true}`))
		awaitListed("odd")
		Expect(toolStatus("shop")().SkippedTools).To(ConsistOf(
			And(HaveField("Name", "reserved"), HaveField("Message", ContainSubstring("_background")))))

		w.Agent("helper", "tools: [shop]")
		w.Run("first", "agent: helper, prompt: Go.")
		step := w.Step().Reply(scripted.CallTool("odd", `{"host":"-a"}`).AndCall("odd", `{"host":"a"}`))
		Expect(step.ToolNames()).To(ConsistOf("browse", "odd"))
		Expect(w.Step().Say("Done.").WithRole(scripted.RoleTool)).To(HaveExactElements(
			HaveField("Text", ContainSubstring("/host")), HaveField("Text", `{"ran":true}`)))
	})

	DescribeTable("has its text and image shown beside its structure", func(background bool) {
		picture := append([]byte("GIF89a"), bytes.Repeat([]byte{1}, 300<<10)...)
		newShop(nil).offer("shoot", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{StructuredContent: object{"id": 1<<53 + 1}, Content: []sdk.Content{
				&sdk.TextContent{Text: "The front door"}, &sdk.ImageContent{MIMEType: "image/gif", Data: picture},
			}}, nil
		})
		awaitListed("shoot")
		w.Agent("helper", fmt.Sprintf("tools: [shop], backgroundTasks: {tools: {shop: {enabled: %t}}}", background))
		w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if len(request.WithRole(scripted.RoleTool)) == 0 {
				return scripted.CallTool("shoot", `{}`)
			}
			return scripted.Say("Seen.")
		})
		w.Run("first", "agent: helper, prompt: Go.")
		w.RunIn("first", v1alpha1.PhaseCompleted)

		step, encoded := w.LastStep(), base64.StdEncoding.EncodeToString(picture)
		Expect([]int{step.Count("The front door"), step.Count("9007199254740993"), step.Count(encoded)}).
			To(Equal([]int{1, 1, 0}))
		Expect(strings.Count(string(step.Body), `"url":"data:image/gif;base64,`+encoded)).To(Equal(1))
		if background {
			Expect(resultOf(w.Tasks()[0].Name)).To(Equal(`{"id":9007199254740993}`))
		}
	}, Entry("in the foreground", false), Entry("in the background", true))

	It("has one session for a thread, until that is deleted", func() {
		server := newShop(nil)
		server.offer("id", func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return mcpText(r.Session.ID()), nil
		})
		awaitListed("id")
		w.Agent("helper", "tools: [shop]")
		idIn := func(run, thread string) string {
			w.Run(run, "agent: helper, prompt: Go., memory: {thread: "+thread+"}")
			w.Step().Call("id", `{}`)
			defer w.RunIn(run, v1alpha1.PhaseCompleted)
			return w.Step().Say("Done.").Last().Text
		}
		first := idIn("first", "a")
		Expect(idIn("second", "a")).To(Equal(first))
		Expect(idIn("third", "b")).NotTo(Equal(first))

		erase := must(http.NewRequest(http.MethodDelete, w.Gateway().URL+"/memory/threads/a", nil))
		erase.Header.Set("Authorization", "Bearer "+w.Gateway().Token)
		Expect(http.DefaultClient.Do(erase)).To(HaveHTTPStatus(http.StatusOK))
		Eventually(func() bool {
			return slices.ContainsFunc(slices.Collect(server.Sessions()),
				func(s *sdk.ServerSession) bool { return s.ID() == first })
		}).Should(BeFalse())
	})
})

var _ = Describe("In the field, a model", func() {
	It("has a slip repaired before approval", func() {
		refund := w.Tool("refund", "requireApproval: true", world.Background,
			"inputSchema: {properties: {note: {type: string}, sum: {type: number}}}")
		w.Agent("helper", "tools: [refund]")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call("refund", `{"note":null,"sum":"1.10"}`)
		w.Step().Say("Asked.")
		Eventually(w.Tasks).Should(HaveLen(1))
		task := w.TaskIn(w.Tasks()[0].Name, v1alpha1.PhaseSuspended)
		Expect(task.Status.Suspension.Payload.Raw).To(MatchJSON(`{"tool":"refund","args":{"sum":1.1}}`))
		w.Kubectl("annotate", "backgroundtask", task.Name, v1alpha1.AnnotationResume+"=true")
		Expect(refund.Next().Body).To(Equal(`{"sum":1.10}`))
	})

	It("fails its run with a second empty reply to a prompt", func() {
		w.Agent("helper")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Say()
		w.Step().Say(" ")
		w.RunIn("first", v1alpha1.PhaseFailed, v1alpha1.ReasonEmptyReply)
	})

	It("may think aloud, and correct an answer that misses the schema", func() {
		w.Agent("helper")
		w.Run("first", "agent: helper, prompt: Go., outputSchema: {required: [tides]}")
		w.Step().Say(`{"waves":2}`)
		Expect(w.Step().Say("<thi", "nk>Hm.</th", `ink>{"tides":2}`).Last().Text).To(ContainSubstring("tides"))
		Expect(w.RunIn("first", v1alpha1.PhaseCompleted).Status.Text).To(Equal(`{"tides":2}`))
	})

	It("gets an outcome whole after a proxy's 400", func() {
		found := `"` + strings.Repeat("x", 5<<10) + `"`
		research := w.Tool("research", world.Background)
		w.Agent("helper", "tools: [research]")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call("research", `{}`)
		w.Step().Say("Started.")
		research.Next().Return(found)
		w.Step().Reply(scripted.Fail(http.StatusBadRequest, "upstream hiccup"))
		Expect(w.Step().Say("Done.").Outcomes()).To(ConsistOf(HaveField("Result", MatchJSON(found))))
	})
})

var _ = Describe("In the field, a private authority", func() {
	It("is trusted for the model and the tools that name it, once its ConfigMap is right", func() {
		bundle := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ca"},
			Data: map[string]string{"ca.crt": "none"}}
		var certificate []byte
		secure := func(handler http.Handler) string {
			server := httptest.NewTLSServer(handler)
			DeferCleanup(func() {
				Expect(w.Client.DeleteAllOf(w.Ctx, &v1alpha1.Tool{})).To(Succeed())
				server.Listener.Close()
				server.CloseClientConnections()
				server.Close()
			})
			certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
			return server.URL
		}
		shop := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
		shop.AddTool(&sdk.Tool{Name: "browse", InputSchema: object{"type": "object"}}, saying("shelves"))
		shopURL := secure(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return shop }, nil))
		toolURL := secure(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w,
				"found")
		}))
		modelURL := secure(httputil.NewSingleHostReverseProxy(must(url.Parse(w.Model.URL))))

		const ref = "caBundleRef: {name: ca, key: ca.crt}"
		w.Apply("Tool", "shop", fmt.Sprintf("mcp: {url: %q, %s}", shopURL, ref))
		w.Apply("Tool", "trusting", fmt.Sprintf("http: {url: %q, %s}", toolURL, ref))
		w.Apply("Tool", "wary", fmt.Sprintf("http: {url: %q}", toolURL))
		w.Agent("helper", "tools: [shop, trusting, wary]", fmt.Sprintf("model: {baseURL: %q, %s}", modelURL, ref))
		w.AwaitReady("Tool", "shop", v1alpha1.ReasonConfigMapNotFound)
		w.AwaitReady("Agent", "helper", v1alpha1.ReasonConfigMapNotFound)

		Expect(w.Client.Create(w.Ctx, bundle)).To(Succeed())
		Expect(w.AwaitReady("Tool", "trusting", v1alpha1.ReasonInvalidSpec).Message).To(ContainSubstring("no PEM"))
		bundle.Data["ca.crt"] = string(certificate)
		Expect(w.Client.Update(w.Ctx, bundle)).To(Succeed())
		w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)

		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(scripted.CallTool("browse", `{}`).AndCall("trusting", `{}`).AndCall("wary", `{}`))
		Expect(w.Step().Say("Done.").WithRole(scripted.RoleTool)).To(HaveExactElements(
			HaveField("Text", "shelves"), HaveField("Text", "found"), HaveField("Text",
				ContainSubstring("caBundleRef"))))
	})
})
