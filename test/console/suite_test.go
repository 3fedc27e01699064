// Package console_test drives the console in a real Chromium, against a real manager.
package console_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/browser"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var (
	apiServerFlags = map[string]string{}
	site           = world.NewSite(stack.Options{APIServerFlags: apiServerFlags},
		"--retry-delay=300ms", "--model-retry-delay=100ms", "--gateway-recheck-interval=500ms")
	// chromium is the one browser of this process.
	chromium *browser.Browser
)

func TestConsole(t *testing.T) {
	RegisterFailHandler(Fail)
	key, err := writeSigningKey(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	apiServerFlags["service-account-key-file"], apiServerFlags["service-account-signing-key-file"] = key, key
	t.Cleanup(func() {
		if chromium != nil {
			chromium.Stop()
		}
	})
	RunSpecs(t, "Console")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// scene is a world with the agent "helper", whose tools run in the background. Calls of deploy need approval.
type scene struct {
	*world.World
	research, deploy *world.Endpoint
}

func newScene(flags ...string) scene {
	GinkgoHelper()
	s := scene{World: site.New(flags...)}
	s.research = s.Tool("research", world.Background)
	s.deploy = s.Tool("deploy", world.Background, "requireApproval: true")
	s.Agent("helper", "tools: [research, deploy], description: Researches and deploys.")
	s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
	return s
}

// askApproval applies a task that waits for approval.
func (s scene) askApproval(name, args string) {
	GinkgoHelper()
	s.Task(name, "tool: deploy, args: "+args)
	s.TaskIn(name, v1alpha1.PhaseSuspended)
}

// ask applies a task whose tool asks a question.
func (s scene) ask(name, question string) {
	GinkgoHelper()
	s.Task(name, "tool: research, args: {topic: "+name+"}")
	s.research.Next().Suspend(question)
	s.TaskIn(name, v1alpha1.PhaseSuspended)
}

// makeApprover lets the stack's User see and answer tasks.
func (s scene) makeApprover() {
	GinkgoHelper()
	Expect(s.Stack.Grant(s.Ctx, s.Namespace, "backgroundtasks", "get", "list", "watch", "patch")).To(Succeed())
}
