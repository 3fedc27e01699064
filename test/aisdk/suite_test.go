// Package aisdk_test drives the chat routes with the AI SDK's own client.
package aisdk_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var site = world.NewSite(stack.Options{}, "--model-retry-delay=10ms")

func TestAISDK(t *testing.T) {
	RegisterFailHandler(Fail)
	t.Cleanup(stopNode)
	RunSpecs(t, "AI SDK")
}

// scene is a world with the agent "shop". Its tool export runs in the background, pay does not, and refund needs
// approval.
type scene struct {
	*world.World
	export, pay, refund *world.Endpoint
}

func newScene(spec ...string) scene {
	GinkgoHelper()
	return newSceneUnder(nil, spec...)
}

func newSceneUnder(flags []string, spec ...string) scene {
	GinkgoHelper()
	s := scene{World: site.New(flags...)}
	s.export = s.Tool("export", world.Background)
	s.pay = s.Tool("pay", "inputSchema: {type: object, properties: {euros: {type: number}}}")
	s.refund = s.Tool("refund", "requireApproval: true")
	s.shop(spec...)
	return s
}

func (s scene) shop(spec ...string) {
	GinkgoHelper()
	s.Agent("shop", append([]string{"tools: [export, pay, refund]"}, spec...)...)
	s.AwaitReady("Agent", "shop", v1alpha1.ReasonReady)
}

// ask has the user say something, the model call a tool, and then say "Started.". It returns once that is shown.
func (s scene) ask(c *chat, text, tool, args string) {
	GinkgoHelper()
	c.say(text)
	s.Step().Call(tool, args)
	s.Step().Say("Started.")
	Eventually(func() string { return strings.Join(c.lines(), "\n") }).Should(HaveSuffix("Started."))
}

// prompts returns what the user has said, according to a request.
func prompts(step *world.Step) (texts []string) {
	for _, message := range step.WithRole(scripted.RoleUser) {
		if message.Text[0] != '<' {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
