// Package gateway serves runs, tasks and threads over HTTP, in the shapes that Mastra's clients know.
package gateway

import (
	"encoding/json"
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/console"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
	"github.com/offstage-dev/offstage/internal/watch"
)

// allNamespaces stands for every namespace in the path of a list or stream.
const allNamespaces = "-"

// Gateway is the HTTP API.
type Gateway struct {
	Options Options
	Access  Access
	Service *service.Service
	// Client, Store and Catalog are for reading lists and large values. Every change goes through Service.
	Client  client.Reader
	Store   *store.Store
	Catalog *catalog.Catalog
	Memory  memory.Budget
	Hub     *watch.Hub

	streams     atomic.Int64
	userStreams userStreams
	// stopping is closed when the manager stops.
	stopping <-chan struct{}
}

// route is one method and path, below /api and /namespaces/{namespace}/api.
type route struct {
	// path is empty for what answers the requests that match no route.
	method, path string
	serve        func(*Gateway, *exchange) error
	// anyNamespace says that the route takes allNamespaces.
	anyNamespace bool
	// explain gives the body of an error, for a protocol that has a shape of its own.
	explain func(*problem) json.RawMessage
	// ownCredential says that serve authenticates the request itself. Its exchange has no caller, and its query,
	// to which a sender may add what it likes, is not read.
	ownCredential bool
}

var routes = []route{
	{method: http.MethodGet, path: "/openapi.json", serve: (*Gateway).getOpenAPI},
	{method: http.MethodGet, path: "/me", serve: (*Gateway).getCaller, anyNamespace: true},
	{method: http.MethodGet, path: "/watch", serve: counted((*Gateway).watch), anyNamespace: true},
	{method: http.MethodGet, path: "/tools", serve: (*Gateway).listTools, anyNamespace: true},

	{method: http.MethodGet, path: "/agents", serve: (*Gateway).listAgents, anyNamespace: true},
	{method: http.MethodGet, path: "/agents/{agent}", serve: (*Gateway).getAgent},
	{method: http.MethodPost, path: "/agents/{agent}/stream", serve: counted((*Gateway).streamRun)},
	{method: http.MethodPost, path: "/agents/{agent}/stream-until-idle", serve: counted((*Gateway).streamRunUntilIdle)},
	{method: http.MethodPost, path: "/agents/{agent}/generate", serve: counted((*Gateway).generate)},
	{method: http.MethodPost, path: "/agents/{agent}/resume-stream", serve: counted((*Gateway).resumeStream)},
	{
		method: http.MethodPost,
		path:   "/agents/{agent}/resume-stream-until-idle",
		serve:  counted((*Gateway).resumeStreamUntilIdle),
	},
	{method: http.MethodPost, path: "/agents/{agent}/approve-tool-call", serve: counted((*Gateway).approveToolCall)},
	{method: http.MethodPost, path: "/agents/{agent}/decline-tool-call", serve: counted((*Gateway).declineToolCall)},
	{method: http.MethodPost, path: "/agents/{agent}/observe", serve: counted((*Gateway).observeRun)},
	{method: http.MethodPost, path: "/agents/{agent}/runs/{run}/abort", serve: (*Gateway).abortRun},

	{method: http.MethodPost, path: "/agents/{agent}/chat", serve: counted((*Gateway).chat)},
	{method: http.MethodGet, path: "/agents/{agent}/chat/{thread}/stream", serve: counted((*Gateway).resumeChat)},
	{method: http.MethodGet, path: "/agents/{agent}/chat/{thread}/messages", serve: (*Gateway).listChatMessages},
	{method: http.MethodPost, path: "/agents/{agent}/chat/{thread}/cancel", serve: (*Gateway).cancelChat},

	{method: http.MethodGet, path: "/v1/models", serve: (*Gateway).listModels, explain: explainToOpenAI},
	{method: http.MethodGet, path: "/v1/models/{agent}", serve: (*Gateway).getModel, explain: explainToOpenAI},
	{method: http.MethodPost, path: "/v1/chat/completions", serve: counted((*Gateway).complete), explain: explainToOpenAI},
	{method: http.MethodPost, path: "/mcp", serve: counted((*Gateway).serveMCP)},
	{method: http.MethodGet, path: "/mcp", serve: (*Gateway).refuseMCPSession},
	{method: http.MethodDelete, path: "/mcp", serve: (*Gateway).refuseMCPSession},
	{method: http.MethodPost, path: "/agents/{agent}/a2a", serve: counted((*Gateway).serveA2A)},
	{method: http.MethodGet, path: "/agents/{agent}/a2a", serve: (*Gateway).getAgentCard},
	{method: http.MethodGet, path: "/agents/{agent}/a2a" + agentCardPath, serve: (*Gateway).getAgentCard},

	{method: http.MethodGet, path: "/runs", serve: (*Gateway).listRuns, anyNamespace: true},
	{method: http.MethodGet, path: "/runs/{run}", serve: (*Gateway).getRun},
	{method: http.MethodGet, path: "/runs/{run}/stream", serve: counted((*Gateway).replayRun)},
	{method: http.MethodGet, path: "/runs/{run}/timeline", serve: (*Gateway).getTimeline},
	{method: http.MethodPost, path: "/runs/{run}/cancel", serve: (*Gateway).cancelRun},
	{method: http.MethodPost, path: "/runs/{run}/retry", serve: (*Gateway).retryRun},
	{method: http.MethodGet, path: "/runs/{run}/requests", serve: (*Gateway).listRequests},

	{method: http.MethodGet, path: "/usage", serve: (*Gateway).getUsage, anyNamespace: true},

	{method: http.MethodGet, path: "/background-tasks", serve: (*Gateway).listTasks, anyNamespace: true},
	{method: http.MethodGet, path: "/background-tasks/stream", serve: counted((*Gateway).streamTasks), anyNamespace: true},
	{method: http.MethodGet, path: "/background-tasks/{task}", serve: (*Gateway).getTask},
	{method: http.MethodGet, path: "/background-tasks/{task}/record", serve: (*Gateway).getTask},
	{method: http.MethodGet, path: "/background-tasks/{task}/output", serve: (*Gateway).listOutput},
	{method: http.MethodGet, path: "/background-tasks/{task}/result", serve: (*Gateway).getResult},
	{method: http.MethodGet, path: "/background-tasks/{task}/stream", serve: counted((*Gateway).replayTask)},
	{method: http.MethodPost, path: "/background-tasks/{task}/resume", serve: (*Gateway).resumeTask},
	{method: http.MethodPost, path: "/background-tasks/{task}/cancel", serve: (*Gateway).cancelTask},
	{method: http.MethodPost, path: "/background-tasks/{task}/retry", serve: (*Gateway).retryTask},

	{method: http.MethodGet, path: "/triggers", serve: (*Gateway).listTriggers, anyNamespace: true},
	{method: http.MethodPost, path: "/triggers/{trigger}", serve: (*Gateway).deliverWebhook, ownCredential: true},
	{method: http.MethodPost, path: "/triggers/{trigger}/run", serve: (*Gateway).runTrigger},

	{method: http.MethodGet, path: "/memory/threads", serve: (*Gateway).listThreads, anyNamespace: true},
	{method: http.MethodPost, path: "/memory/threads", serve: (*Gateway).createThread},
	{method: http.MethodGet, path: "/memory/threads/{thread}", serve: (*Gateway).getThread},
	{method: http.MethodPatch, path: "/memory/threads/{thread}", serve: (*Gateway).updateThread},
	{method: http.MethodDelete, path: "/memory/threads/{thread}", serve: (*Gateway).deleteThread},
	{method: http.MethodGet, path: "/memory/threads/{thread}/messages", serve: (*Gateway).listMessages},
	{method: http.MethodGet, path: "/memory/threads/{thread}/runs", serve: (*Gateway).listThreadRuns},
	{method: http.MethodDelete, path: "/memory/resources/{resource}", serve: (*Gateway).deleteResource},
	{method: http.MethodPost, path: "/memory/adopt", serve: (*Gateway).adoptThreads},
}

// Handler returns the API.
func (g *Gateway) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.method+" /api"+route.path, g.handle(route))
		mux.Handle(route.method+" /namespaces/{namespace}/api"+route.path, g.handle(route))
	}
	otherOpenAI := g.handle(route{serve: (*Gateway).refuseOpenAIRoute, explain: explainToOpenAI})
	mux.Handle("/api/v1/", otherOpenAI)
	mux.Handle("/namespaces/{namespace}/api/v1/", otherOpenAI)
	console.Register(mux)
	mux.Handle("/", g.handle(route{anyNamespace: true, serve: func(_ *Gateway, x *exchange) error {
		return notFound("there is no route %s %s", x.Method, x.URL.Path)
	}}))
	return g.allowOrigins(mux)
}

func (g *Gateway) handle(route route) http.HandlerFunc {
	rules := rulesOf(route)
	return func(response http.ResponseWriter, request *http.Request) {
		x := &exchange{
			Request: request, response: response, explain: route.explain,
			writeTimeout: g.Options.WriteTimeout, values: g.Store, store: g.Store,
		}
		release := x.claimMemory(&g.Memory)
		defer release()
		err := g.admit(x, route, rules)
		if err == nil {
			err = route.serve(g, x)
		}
		if err != nil {
			x.fail(request.Context(), route.path, err)
		}
	}
}

// admit makes the checks that come before a route's own. The caller is identified first, so that a stranger learns
// nothing of namespaces or parameters.
func (g *Gateway) admit(x *exchange, route route, rules routeRules) error {
	if route.ownCredential {
		return x.chooseNamespace(&g.Options, route.anyNamespace)
	}
	if err := g.authenticate(x); err != nil {
		return err
	}
	if err := x.chooseNamespace(&g.Options, route.anyNamespace); err != nil {
		return err
	}
	if route.path != "" {
		if err := x.checkURL(rules.parameters); err != nil {
			return err
		}
	}
	g.checkNamespace(x)
	return x.admitEndUser(rules.forEndUsers)
}

// counted holds a route to the limit on streams. A request over it is refused before it has started anything.
func counted(serve func(*Gateway, *exchange) error) func(*Gateway, *exchange) error {
	return func(g *Gateway, x *exchange) error {
		open, limit := g.streams.Add(1), int64(g.Options.MaxStreams)
		defer g.streams.Add(-1)
		if limit > 0 && open > limit {
			return problemf(http.StatusServiceUnavailable, "this replica has reached --gateway-max-streams (%d)", limit)
		}
		user := x.caller.EndUser()
		openForUser := g.userStreams.add(user, 1)
		defer g.userStreams.add(user, -1)
		if openForUser > maxUserStreams {
			return problemf(http.StatusTooManyRequests, "an end user may have %d streams open", maxUserStreams)
		}
		telemetry.OpenStreams.Inc()
		defer telemetry.OpenStreams.Dec()
		return g.whileAllowed(x, serve)
	}
}
