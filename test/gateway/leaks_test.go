package gateway_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/sse"
)

var _ = Describe("Against leaks, the gateway", func() {
	It("filters runs by resource, and refuses a query that it does not understand", func() {
		s := newScene().obey()
		s.generate("messages: hello, runId: hers, memory: {thread: a, resource: ann}")
		s.generate("messages: hello, runId: his, memory: {thread: b, resource: bob}")
		Expect(s.get("/runs?resourceId=ann").At("[runs.#.runId,total]")).To(MatchJSON(`[["hers"], 1]`))

		for _, op := range s.contract().operations {
			if op.Get("operationId").Str == "deliverWebhook" {
				// Its sender may add any query, and nothing reads that.
				continue
			}
			expectRefusal(s.do(op.method, pathParameter.ReplaceAllString(op.path, "none")+"?userId=ann", ""), "userId")
		}
		expectRefusal(s.do(http.MethodGet, "/runs?resourceId=100%", ""), "query")
		expectRefusal(s.do(http.MethodGet, "/runs?page=0;resourceId=ann", ""), "query")
	})

	It("keeps ids apart, or refuses them", func() {
		s := newScene().obey()
		const generate = "/agents/helper/generate"
		for _, id := range []string{`u\uffff`, "u\uffff", `v\ud800`, `v\uDC00\ud800`, `\ufffd\ud801`} {
			for field, body := range map[string]string{
				"runId":           `"runId": "%s"`,
				"memory.thread":   `"memory": {"thread": "%s"}`,
				"memory.resource": `"memory": {"thread": "t", "resource": "%s"}`,
			} {
				expectRefusal(s.do(http.MethodPost, generate, `{"messages": "hello", `+fmt.Sprintf(body, id)+`}`), field)
			}
			expectRefusal(s.do(http.MethodPost, "/memory/threads", `{"threadId": "`+id+`"}`), "threadId")
		}
		wide := must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(`{"threadId": "v?"}`))
		expectRefusal(s.do(http.MethodPost, "/memory/threads", strings.Replace(wide, "\x00?", "\xd8\x00", 1)), "threadId")
		for _, id := range []string{"u%EF%BF%BF", "v%ED%A0%80"} {
			expectRefusal(s.do(http.MethodGet, "/memory/threads/"+id, ""), "thread")
			expectRefusal(s.do(http.MethodGet, "/runs/"+id, ""), "run")
			expectRefusal(s.do(http.MethodDelete, "/memory/resources/"+id, ""), "resource")
			expectRefusal(s.do(http.MethodGet, "/background-tasks?threadId="+id, ""), "threadId")
		}
		for i, id := range []string{`u\uffff`, `v\ud800`} {
			name := fmt.Sprint("applied-", i)
			must(s.TryKubectl(`{"apiVersion": "offstage.dev/v1alpha1", "kind": "AgentRun", "metadata": {"name": "`+name+
				`"}, "spec": {"agent": "helper", "prompt": "hello", "memory": {"thread": "`+id+`"}}}`, "create", "--raw",
				"/apis/offstage.dev/v1alpha1/namespaces/"+s.Namespace+"/agentruns", "--filename=-"))
			refused := s.RunIn(name, v1alpha1.PhaseFailed, v1alpha1.ReasonInvalidSpec)
			Expect(refused.Status.Message).To(HavePrefix("memory.thread: "))
		}

		for _, id := range []string{`u\u0000`, `v\ufffd`, `v\ud83d\ude00\ufffd`, `v\\ud800\ufffd`} {
			s.ok(http.MethodPost, generate, `{"messages": "hello", "memory": {"thread": "`+id+`"}}`)
			Expect(s.LastStep().Messages).To(HaveLen(2))
		}
		Expect(s.get("/memory/threads").At("total")).To(Equal("4"))
	})

	It("ends a stream whose right was revoked or whose token no longer counts, and no other", func() {
		w := site.New("--gateway-recheck-interval=100ms")
		w.Kubectl("create", "serviceaccount", "app")
		w.Kubectl("create", "role", "app", "--verb=watch", "--resource=backgroundtasks.offstage.dev")
		w.Kubectl("create", "rolebinding", "app", "--role=app", "--serviceaccount="+w.Namespace+":app")
		Expect(w.Stack.Grant(w.Ctx, w.Namespace, "backgroundtasks", "watch")).To(Succeed())
		watch := func(token string) *sse.Stream {
			caller := w.Gateway()
			caller.Token = token
			return must(caller.Get(w.StreamContext(), "/background-tasks/stream"))
		}
		streams := []*sse.Stream{watch(w.Stack.User.Token), watch(strings.TrimSpace(w.Kubectl("create", "token", "app")))}
		allowed := w.TaskStream()

		w.Kubectl("delete", "serviceaccount", "app")
		w.Kubectl("delete", "rolebindings", "--field-selector=metadata.name!=app")
		for _, stream := range streams {
			ended := make(chan error, 1)
			go func() {
				_, err := stream.Rest()
				ended <- err
			}()
			Eventually(ended).Should(Receive(HaveOccurred()))
		}
		w.Tool("work").Returning(`1`)
		w.Task("later", "tool: work")
		allowed.Until("background-task-completed")
	})
})
