package protocols_test

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/openai/openai-go/v3/option"

	"github.com/offstage-dev/offstage/test/world"
)

var databases = world.NewDatabases()

// onTwoReplicas returns a scene on PostgreSQL whose requests go to each of two managers in turn. Its runs have no
// objects.
func onTwoReplicas() scene {
	GinkgoHelper()
	site.Manager.Kill()
	DeferCleanup(func(database string) {
		site.Manager.Kill()
		site.Manager.Database = database
	}, site.Manager.Database)
	site.Manager.Database = databases.NewPostgres()
	s := newScene()
	s.helper("objectDelay: 1m")
	second := must(s.Stack.NewManager(os.Getenv("OFFSTAGE_MANAGER")))
	second.Database = s.Manager.Database
	DeferCleanup(second.Close)
	Expect(second.Start(s.Ctx)).To(Succeed())

	replicas := []*url.URL{must(url.Parse(s.Manager.URL)), must(url.Parse(second.URL))}
	var requests atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(replicas[requests.Add(1)%2])
		r.SetXForwarded()
	}})
	DeferCleanup(balancer.Close)
	DeferCleanup(balancer.CloseClientConnections)
	s.url = balancer.URL + strings.TrimPrefix(s.url, s.Manager.URL)
	return s
}

var _ = It("Any replica serves any request of each protocol", func() {
	s := onTwoReplicas().obey()

	By("cancelling an MCP call with a notification, which goes to the other replica")
	client := s.mcp(mcpVersions[0])
	Expect(client.ask("hello", "")).To(Equal(toolResult{Text: "Hello."}))
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	answer := later(func() (toolResult, error) { return client.call(ctx, "", map[string]any{"prompt": "research"}) })
	call := s.research.Next()
	cancel()
	Expect(answer()).Error().To(HaveOccurred())
	Eventually(call.Gone).Should(BeClosed())

	By("repeating and answering an A2A message")
	agent, request := s.a2a(), message("refund")
	task := must(agent.SendMessage(s.ctx, request)).(*a2a.Task)
	Expect(agent.SendMessage(s.ctx, request)).To(beATask(a2a.TaskStateInputRequired, "Started."))
	approval := answerTo(task, a2a.NewDataPart(true))
	for range 2 {
		Expect(agent.SendMessage(s.ctx, approval)).To(beATask(a2a.TaskStateCompleted, "Started.", "Done."))
	}
	Expect(s.refund.Calls()).To(HaveLen(1))

	By("retrying a completion")
	first := must(s.openAI().Chat.Completions.New(s.ctx, chat("hello")))
	retry := option.WithHeader("X-Stainless-Retry-Count", "1")
	Expect(s.openAI().Chat.Completions.New(s.ctx, chat("hello"), retry)).To(HaveField("ID", first.ID))
	Expect(s.runs()).To(HaveLen(4))
})
