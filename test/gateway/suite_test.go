package gateway_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/hook"
	"github.com/offstage-dev/offstage/operator"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

const (
	allowedOrigin = "https://app.example.test"
	// asManager makes the test binary a manager with an output processor.
	asManager = "OFFSTAGE_TEST_AS_MANAGER"
)

var site = world.NewSite(stack.Options{}, "--model-retry-delay=10ms",
	"--gateway-heartbeat=100ms", "--gateway-write-timeout=3s", "--gateway-allowed-origins="+allowedOrigin+"/, https://*.preview.example.test")

func TestMain(m *testing.M) {
	if os.Getenv(asManager) == "" {
		os.Exit(m.Run())
	}
	var manager operator.Operator
	manager.Hooks.AddProcessor("shout", func(_ context.Context, output hook.Output) (string, error) { return strings.ToUpper(output.Text), nil })
	manager.Main()
}

func TestGateway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gateway")
}

// scene is a world with the agent "helper". Its tool research runs in the background, and lookup does not.
type scene struct {
	*world.World
	research, lookup *world.Endpoint
	// token is an admin's, unless it is set.
	token string
}

func newScene() scene {
	GinkgoHelper()
	s := scene{World: site.New()}
	s.research, s.lookup = s.Tool("research", world.Background), s.Tool("lookup")
	s.helper()
	return s
}

func (s scene) helper(spec ...string) {
	GinkgoHelper()
	s.Agent("helper", append([]string{"instructions: Be brief., tools: [research, lookup]"}, spec...)...)
	s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
}

// obey has the model call the tool that the user names, and say something fixed to anything else.
func (s scene) obey() scene {
	s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch last := request.Last(); {
		case last.Role == scripted.RoleTool && strings.HasPrefix(last.Text, "Background task"):
			return scripted.Say("Started.")
		case last.Role == scripted.RoleTool:
			return scripted.Say("Found.")
		case strings.HasPrefix(last.Text, "<background-task-outcome"):
			return scripted.Say("Done.")
		case request.Tool(last.Text).Name != "":
			return scripted.CallTool(last.Text, `{"topic":"tides"}`)
		case last.Text == "json":
			return scripted.Say(`{"n": 1}`)
		case last.Text == "refuse":
			return scripted.Fail(http.StatusNotFound, "bad model")
		}
		return scripted.Say("Hello.")
	})
	return s
}

// reply is a whole response. Its body has been checked against the OpenAPI document.
type reply struct {
	Status int
	Header http.Header
	Body   string
}

// At returns the JSON at a gjson path.
func (r reply) At(path string) string { return gjson.Get(r.Body, path).Raw }

func (r reply) Text(path string) string { return gjson.Get(r.Body, path).String() }

// request prepares a request for a path below the namespace's /api.
func (s scene) request(method, path, body string) *http.Request {
	GinkgoHelper()
	request := must(http.NewRequestWithContext(s.StreamContext(), method, s.Gateway().URL+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+cmp.Or(s.token, s.Stack.Admin.Token))
	return request
}

func (s scene) send(request *http.Request) reply {
	GinkgoHelper()
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	got := reply{Status: response.StatusCode, Header: response.Header, Body: string(must(io.ReadAll(response.Body)))}
	s.contract().check(request, got)
	return got
}

func (s scene) do(method, path, body string) reply {
	GinkgoHelper()
	return s.send(s.request(method, path, body))
}

func (s scene) ok(method, path, body string) reply {
	GinkgoHelper()
	got := s.do(method, path, body)
	Expect(got.Status).To(Equal(http.StatusOK), "%.2000s", got.Body)
	return got
}

func (s scene) get(path string) reply {
	GinkgoHelper()
	return s.ok(http.MethodGet, path, "")
}

// generate takes fields as [world.JSON] does.
func (s scene) generate(fields ...string) reply {
	GinkgoHelper()
	return s.ok(http.MethodPost, "/agents/helper/generate", world.JSON(fields...))
}

// in returns the scene with its requests sent to another namespace.
func (s scene) in(namespace string) scene {
	s.World = &world.World{Stack: s.Stack, Manager: s.Manager, Ctx: s.Ctx, Namespace: namespace}
	return s
}

// as returns the scene with another caller.
func (s scene) as(token string) scene {
	s.token = token
	return s
}

func expectRefusal(got reply, field string) {
	GinkgoHelper()
	Expect(got.Status).To(Equal(http.StatusBadRequest), "%.2000s", got.Body)
	if got.At("error.param") != "" {
		Expect(got.Text("error.param")).To(Equal(field), got.Body)
		return
	}
	Expect(got.Text("issues.0.field")).To(Equal(field), got.Body)
	Expect(got.Text("error")).To(HavePrefix(field + ": "))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
