// Package protocols_test drives the gateway with the official clients of OpenAI's API, MCP and A2A.
package protocols_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var site = world.NewSite(stack.Options{},
	"--model-retry-delay=10ms", "--gateway-heartbeat=100ms", "--drain-timeout=100ms")

func TestProtocols(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Protocols")
}

// scene is a world with the agent "helper". Its tools run in the background, and refund needs approval.
type scene struct {
	*world.World
	research, refund *world.Endpoint
	// url is that of the namespace's /api.
	url, token string
	ctx        context.Context
}

func newScene(flags ...string) scene {
	GinkgoHelper()
	return sceneIn(site.New(flags...))
}

func sceneIn(w *world.World) scene {
	GinkgoHelper()
	s := scene{World: w, url: w.Gateway().URL, token: w.Stack.Admin.Token, ctx: w.StreamContext()}
	s.research = s.Tool("research", world.Background)
	s.refund = s.Tool("refund", world.Background, "requireApproval: true").Returning(`"refunded"`)
	s.helper()
	return s
}

func (s scene) helper(spec ...string) {
	GinkgoHelper()
	const base = "description: Helps., instructions: Be brief., tools: [research, refund]"
	s.Agent("helper", append([]string{base}, spec...)...)
	s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
}

// obey has the model call the tool that the user names, and say something fixed to anything else.
func (s scene) obey() scene {
	s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch last := request.Last(); {
		case last.Role == scripted.RoleTool:
			return scripted.Say("Started.")
		case strings.HasPrefix(last.Text, "<background-task-outcome"):
			return scripted.Say("Done.")
		case request.Tool(last.Text).Name != "":
			return scripted.CallTool(last.Text, `{"order":7}`)
		case last.Text == "fail":
			return scripted.Fail(http.StatusNotFound, "bad model")
		}
		return scripted.Say("Hel", "lo.")
	})
	return s
}

// stall has the model write "Half" and then wait, for as long as its connection lasts.
func (s scene) stall() {
	GinkgoHelper()
	s.Step().Reply(scripted.Say("Half", " lost").PauseAfter(1, make(chan struct{})))
}

// breakOff has the model write "Half", and lose its connection when the function is called.
func (s scene) breakOff() func() {
	GinkgoHelper()
	cut := make(chan struct{})
	s.Step().Reply(scripted.Say("Half", " lost").PauseAfter(1, cut).CutAfter(1))
	return func() { close(cut) }
}

// as returns the scene with another caller.
func (s scene) as(token string) scene {
	s.token = token
	return s
}

// withEndUsers opens the agent to an issuer, and returns the scene for two of its users.
func (s scene) withEndUsers() (ada, bob scene) {
	GinkgoHelper()
	issuer := s.Issuer()
	s.Agent("private")
	s.helper(issuer.Field())
	return s.as(issuer.SignIn("ada").Token), s.as(issuer.SignIn("bob").Token)
}

// RoundTrip signs a request with the scene's token.
func (s scene) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+s.token)
	return http.DefaultTransport.RoundTrip(request)
}

func (s scene) http() *http.Client { return &http.Client{Transport: s} }

func (s scene) request(method, path, body string) *http.Request {
	GinkgoHelper()
	request := must(http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	return request
}

// do makes a request with no client library, and returns the status and the body.
func (s scene) do(method, path, body string) (int, string) {
	GinkgoHelper()
	response := must(s.http().Do(s.request(method, path, body)))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// native calls a route of the gateway's own, which must succeed.
func (s scene) native(method, path, body string) gjson.Result {
	GinkgoHelper()
	status, reply := s.do(method, path, body)
	Expect(status).To(Equal(http.StatusOK), reply)
	return gjson.Parse(reply)
}

func (s scene) runs() []gjson.Result {
	return s.native(http.MethodGet, "/runs", "").Get("runs").Array()
}

// onlyRun returns the id of the namespace's run, of which there must be just one.
func (s scene) onlyRun() string {
	GinkgoHelper()
	runs := s.runs()
	Expect(runs).To(HaveLen(1))
	return runs[0].Get("runId").Str
}

func (s scene) statusOf(run string) string {
	return s.native(http.MethodGet, "/runs/"+run, "").Get("status").Str
}

// waitingTask returns the name of the oldest task that is suspended.
func (s scene) waitingTask() string {
	GinkgoHelper()
	name := s.native(http.MethodGet, "/background-tasks?status=suspended", "").Get("tasks.0.id").Str
	Expect(name).NotTo(BeEmpty())
	return name
}

func (s scene) approve(task string) {
	GinkgoHelper()
	s.native(http.MethodPost, "/background-tasks/"+task+"/resume", `{"resumeData": true}`)
}

// later makes a call that blocks, and returns what waits for its result.
func later[T any](call func() (T, error)) func() (T, error) {
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(done)
		value, err = call()
	}()
	return func() (T, error) {
		GinkgoHelper()
		Eventually(done).Should(BeClosed())
		return value, err
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
