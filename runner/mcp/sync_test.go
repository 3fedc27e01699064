package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/mcp"
)

// follow returns the Tool's status as the manager would have it: synced once, and again only when told of a change.
func follow(ctx context.Context, subject *mcp.Runner, tool *v1alpha1.Tool, header http.Header) func() ([]v1alpha1.ToolDefinition, error) {
	var fresh atomic.Bool
	var tools []v1alpha1.ToolDefinition
	var err error
	return func() ([]v1alpha1.ToolDefinition, error) {
		if !fresh.Swap(true) {
			tools, err = subject.Sync(ctx, tool, header, func() { fresh.Store(false) })
		}
		return tools, err
	}
}

func problemOf(status func() ([]v1alpha1.ToolDefinition, error)) func() error {
	return func() error {
		_, err := status()
		return err
	}
}

func beNamed(names ...string) OmegaMatcher {
	var each []OmegaMatcher
	for _, name := range names {
		each = append(each, HaveField("Name", name))
	}
	return HaveExactElements(each)
}

func serverWith(names ...string) *sdk.Server {
	server := newServer()
	for _, name := range names {
		addTool(server, name, done)
	}
	return server
}

var _ = forEachProtocol("The list of tools", func(options *sdk.StreamableHTTPOptions) {
	It("follows the server's changes, over all pages", func(ctx SpecContext) {
		server := serverWith("c", "a", "b")
		url := listen(handlerOf(server, options)).URL
		status := follow(ctx, newRunner(), toolAt(url), nil)
		Eventually(status).Should(beNamed("a", "b", "c"))
		addTool(server, "d", done).RemoveTools("a")
		Eventually(status).Should(beNamed("b", "c", "d"))
	})

	It("is not ready while the server is down, and follows it once it is back", func(ctx SpecContext) {
		var current atomic.Pointer[http.Handler]
		front := listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) }))
		restart := func(handler http.Handler) {
			current.Store(&handler)
			front.CloseClientConnections()
		}
		restart(handlerOf(serverWith("old"), options))
		status := follow(ctx, newRunner(), toolAt(front.URL), nil)
		Eventually(status).Should(beNamed("old"))

		restart(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
		Eventually(problemOf(status)).Should(And(MatchError(ContainSubstring("502 Bad Gateway")), HaveField("Permanent", false)))
		lastKnown, _ := status()
		Expect(lastKnown).To(beNamed("old"))

		server := serverWith("new")
		restart(handlerOf(server, options))
		Eventually(status).Should(beNamed("new"))
		addTool(server, "newer", done)
		Eventually(status).Should(beNamed("new", "newer"))
	})
})

var _ = Describe("Sync", func() {
	It("gives names, descriptions and schemas as the server does, and each name can be called", func(ctx SpecContext) {
		names := []string{"a.b", "a_b", strings.Repeat("n", 80)}
		server := newServer()
		for _, name := range names {
			addTool(server, name, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return text("%s", name), nil })
		}
		url := listen(handlerOf(server, withSessions)).URL
		status := follow(ctx, newRunner(), toolAt(url), nil)
		Eventually(status).Should(beNamed(names...))
		tools, _ := status()
		Expect(json.Marshal(tools[0])).To(MatchJSON(`{"name":"a.b","description":"Does a.b","inputSchema":{"type":"object"}}`))
		for _, name := range names {
			attempt := attemptAt(url)
			attempt.Member = name
			Expect(completed(run(ctx, attempt))).To(Equal(`"` + name + `"`))
		}
	})

	It("offers only what include names, and names what is missing", func(ctx SpecContext) {
		url, subject := listen(handlerOf(serverWith("export", "search"), withSessions)).URL, newRunner()
		Eventually(follow(ctx, subject, toolAt(url, "search"), nil)).Should(beNamed("search"))
		Expect(problemOf(follow(ctx, subject, toolAt(url, "find"), nil))()).To(MatchError(&runner.Error{
			Reason: v1alpha1.ReasonToolNotFound, Permanent: true,
			Message: `spec.mcp.include names "find", which the server does not offer; it has: export, search`,
		}))
	})

	It("refuses more than a status can hold, until include narrows it", func(ctx SpecContext) {
		server := serverWith("small")
		server.AddTool(&sdk.Tool{Name: "huge", Description: strings.Repeat("x", 1<<20), InputSchema: object{"type": "object"}}, done)
		url, subject := listen(handlerOf(server, withSessions)).URL, newRunner()
		Eventually(problemOf(follow(ctx, subject, toolAt(url), nil))).Should(MatchError(ContainSubstring("name fewer in spec.mcp.include")))
		Expect(follow(ctx, subject, toolAt(url, "small"), nil)()).To(beNamed("small"))
	})

	It("reports a refused credential without it, and takes up a new one", func(ctx SpecContext) {
		handler := handlerOf(serverWith("a"), withSessions)
		tool := toolAt(listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if token := r.Header.Get("Authorization"); token != "Bearer new-token" {
				http.Error(w, "expired: "+token, http.StatusUnauthorized)
				return
			}
			handler.ServeHTTP(w, r)
		})).URL)
		subject := newRunner()
		Eventually(problemOf(follow(ctx, subject, tool, http.Header{"Authorization": {"Bearer old-token"}}))).
			Should(And(MatchError(HaveSuffix("401 Unauthorized: expired: [redacted]")), HaveField("Permanent", true)))
		Eventually(follow(ctx, subject, tool, http.Header{"Authorization": {"Bearer new-token"}})).Should(beNamed("a"))
	})

	It("does not wait for a server that never answers", func(ctx SpecContext) {
		release := make(chan struct{})
		defer close(release)
		url := listen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release })).URL
		Expect(follow(ctx, newRunner(), toolAt(url), nil)()).Error().To(MatchError("connecting to " + url))
	})

	DescribeTable("keeps a session", func(ctx SpecContext, end func(*mcp.Runner)) {
		server := serverWith("a")
		sessions := func() []*sdk.ServerSession { return slices.Collect(server.Sessions()) }
		url, subject := listen(handlerOf(server, withSessions)).URL, newRunner()
		Eventually(follow(ctx, subject, toolAt(url), nil)).Should(beNamed("a"))
		Eventually(sessions).Should(HaveLen(1))
		end(subject)
		Eventually(sessions).Should(BeEmpty())
	},
		Entry("until Forget", func(subject *mcp.Runner) {
			Expect(subject.Forget(context.Background(), types.NamespacedName{Namespace: "shop", Name: "server"})).To(Succeed())
		}),
		Entry("until Close", (*mcp.Runner).Close),
	)
})
