package gateway_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

// access is one row of the table of routes. Its request is about one end user's run, thread and suspended task.
type access struct {
	// body and query may have RUN, THREAD and TASK.
	body, query string
	// owner is the status for that user. stranger is that for another, who names the same things.
	owner, stranger int
	// endless says that a success has no end to wait for.
	endless bool
	// agentInBody says that the body names the agent, as the path of other routes does.
	agentInBody bool
}

const (
	newRun      = `{"messages": "hello", "runId": "RUN-2", "memory": {"thread": "THREAD-2"}}`
	attachToRun = `{"runId": "RUN"}`
	answerRun   = `{"runId": "RUN", "resumeData": 1}`

	completion = `{"model": "helper", "messages": [{"role": "user", "content": "hello"}]}`
	toolCall   = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "helper", "arguments": {"prompt": "hello", "thread": "THREAD-2"}}}`
	getA2ATask = `{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "RUN"}}`
)

var (
	ownOnly   = access{owner: http.StatusOK, stranger: http.StatusNotFound}
	forAnyone = access{owner: http.StatusOK, stranger: http.StatusOK}
	staffOnly = access{owner: http.StatusForbidden, stranger: http.StatusForbidden}
)

func (a access) with(body string) access {
	a.body = body
	return a
}

var accessByOperation = map[string]access{
	"getOpenAPI": forAnyone, "listAgents": forAnyone, "getAgent": forAnyone,

	"streamRun":             forAnyone.with(newRun),
	"streamRunUntilIdle":    forAnyone.with(newRun),
	"generate":              forAnyone.with(newRun),
	"resumeStream":          ownOnly.with(answerRun),
	"resumeStreamUntilIdle": ownOnly.with(answerRun),
	"observeRun":            ownOnly.with(attachToRun),
	"abortRun":              forAnyone,
	"approveToolCall":       {body: attachToRun, owner: http.StatusConflict, stranger: http.StatusNotFound},
	"declineToolCall":       {body: attachToRun, owner: http.StatusConflict, stranger: http.StatusNotFound},

	"chat":       forAnyone.with(`{"id": "THREAD-2", "messages": [{"id": "m", "role": "user", "parts": [{"type": "text", "text": "hello"}]}]}`),
	"resumeChat": {owner: http.StatusOK, stranger: http.StatusNoContent},
	"cancelChat": forAnyone, "listChatMessages": forAnyone,

	"listModels": forAnyone, "getModel": forAnyone,
	"createChatCompletion": {body: completion, owner: http.StatusOK, stranger: http.StatusOK, agentInBody: true},
	"openMCPStream":        {owner: http.StatusMethodNotAllowed, stranger: http.StatusMethodNotAllowed},
	"endMCPSession":        {owner: http.StatusMethodNotAllowed, stranger: http.StatusMethodNotAllowed},
	// JSON-RPC refuses in the body of a 200.
	"serveMCP": forAnyone.with(toolCall), "serveA2A": forAnyone.with(getA2ATask),
	"getAgentCard": forAnyone, "getAgentCardAtEndpoint": forAnyone,

	"listRuns": forAnyone, "getRun": ownOnly, "replayRun": ownOnly, "cancelRun": ownOnly,
	"listRequests": staffOnly, "getUsage": staffOnly,
	"retryRun": {owner: http.StatusConflict, stranger: http.StatusNotFound},

	"listTasks": forAnyone, "getTask": ownOnly, "cancelTask": ownOnly, "retryTask": staffOnly,
	"streamTasks": {owner: http.StatusOK, stranger: http.StatusOK, endless: true},
	"replayTask":  {query: "follow=false", owner: http.StatusOK, stranger: http.StatusNotFound},
	"getResult":   {owner: http.StatusConflict, stranger: http.StatusNotFound},
	"resumeTask":  ownOnly.with(`{"resumeData": 1}`),

	"listThreads": forAnyone, "getThread": ownOnly, "deleteThread": ownOnly, "listMessages": ownOnly,
	"createThread":   forAnyone.with(`{"threadId": "THREAD-2"}`),
	"updateThread":   ownOnly.with(`{"title": "Mine"}`),
	"deleteResource": staffOnly, "adoptThreads": staffOnly,

	// A webhook takes only its own credential.
	"deliverWebhook": {owner: http.StatusUnauthorized, stranger: http.StatusUnauthorized}, "runTrigger": staffOnly,

	"getCaller": staffOnly, "listTools": staffOnly, "listTriggers": staffOnly, "getTimeline": staffOnly,
	"getTaskRecord": staffOnly, "listOutput": staffOnly, "listThreadRuns": staffOnly,
	"watch": {query: "changes=runs", owner: http.StatusForbidden, stranger: http.StatusForbidden, endless: true},
}

// subject names what the requests of a row are about.
type subject struct{ run, thread, task string }

// try returns the status and body of a row's request.
func (s scene) try(op operation, row access, about subject) (int, string) {
	GinkgoHelper()
	path := strings.NewReplacer(
		"{agent}", "helper", "{run}", about.run, "{thread}", about.thread, "{task}", about.task,
	).Replace(op.path)
	fill := strings.NewReplacer("RUN", about.run, "THREAD", about.thread, "TASK", about.task)
	request := s.request(op.method, pathParameter.ReplaceAllString(path, "ada"), fill.Replace(row.body))
	request.URL.RawQuery = fill.Replace(row.query)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("A2A-Version", "1.0")
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	if row.endless && response.StatusCode == http.StatusOK {
		return response.StatusCode, ""
	}
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

var _ = It("Every route answers each kind of caller as the table says", func() {
	const private = "private to ada"
	s := newScene().obey()
	issuer, otherIssuer := s.Issuer(), s.Issuer()
	s.Apply("Tool", "research", s.research.Field(), world.Background, "answeredBy: EndUser")
	s.research.Handle(func(call *world.Call) {
		if call.Header.Get("Offstage-Resumed") == "" {
			call.Suspend(`"` + private + `"`)
		} else {
			call.Return("1")
		}
	})
	s.Agent("elsewhere", otherIssuer.Field())
	s.Agent("other", issuer.Field(), "endUsers: {audience: other}")
	s.helper(issuer.Field())

	ada, bob := s.as(issuer.SignIn("ada").Token), s.as(issuer.SignIn("bob").Token)
	withOtherAgents := map[string]scene{
		"ada of another issuer":    s.as(otherIssuer.SignIn("ada").Token),
		"ada with another's token": s.as(must(issuer.TokenFor(s.Ctx, "ada", "other", time.Hour))),
	}
	unknown := map[string]scene{
		"no token":       s.as(" "),
		"expired":        s.as(must(issuer.TokenFor(s.Ctx, "ada", "shop", time.Second))),
		"wrong audience": s.as(must(issuer.TokenFor(s.Ctx, "ada", "nobody", time.Hour))),
	}
	Eventually(func() int { return unknown["expired"].do(http.MethodGet, "/agents", "").Status }).
		Should(Equal(http.StatusUnauthorized))

	for _, op := range s.contract().operations {
		name := op.Get("operationId").Str
		row, listed := accessByOperation[name]
		Expect(listed).To(BeTrue(), "the table lacks %s", name)
		Expect(op.Get("x-end-users").Bool()).To(Equal(row.owner != http.StatusForbidden && row.owner != http.StatusUnauthorized), name)

		own := subject{run: strings.ToLower(name), thread: name}
		ada.generate("messages: research, untilIdle: true", "runId: "+own.run, "memory: {thread: {title: "+private+", id: "+name+"}}")
		before := s.get("/background-tasks?status=suspended&resourceId=ada&issuer=" + url.QueryEscape(issuer.URL))
		stored := subject{before.Text("tasks.0.runId"), before.Text("tasks.0.threadId"), before.Text("tasks.0.id")}
		own.task = stored.task
		Expect(stored.run).To(HaveSuffix(own.run))
		expect := func(who string, caller scene, about subject, status int) {
			GinkgoHelper()
			got, body := caller.try(op, row, about)
			Expect(got).To(Equal(status), "%s for %s: %s", name, who, body)
			Expect(body).NotTo(ContainSubstring(private), "%s for %s", name, who)
		}

		for who, caller := range unknown {
			expect(who, caller, own, http.StatusUnauthorized)
		}
		if len(op.Get("x-permissions").Array()) > 0 {
			expect("staff with no rights", s.as(s.Stack.User.Token), stored, http.StatusForbidden)
		}
		for _, about := range []subject{own, stored} {
			expect("bob", bob, about, row.stranger)
			for who, caller := range withOtherAgents {
				if strings.Contains(op.path, "{agent}") || row.agentInBody {
					expect(who, caller, about, http.StatusForbidden)
				} else if name != "createThread" {
					expect(who, caller, about, row.stranger)
				}
			}
		}
		Expect(s.get("/background-tasks/"+own.task).Text("status")).To(Equal("suspended"), name)
		Expect(ada.get("/memory/threads/"+own.thread).Text("title")).To(Equal(private), name)

		status, body := ada.try(op, row, own)
		Expect(status).To(Equal(row.owner), "%s for its owner: %s", name, body)
		Expect(body).NotTo(ContainSubstring("Be brief."), name)
		if len(op.Get("x-permissions").Array()) > 0 {
			status, body = s.try(op, row, stored)
			Expect(status).NotTo(BeElementOf(http.StatusUnauthorized, http.StatusForbidden), "%s for an admin: %s", name, body)
		}
		ada.do(http.MethodPost, "/runs/"+own.run+"/cancel", "")
	}
})
