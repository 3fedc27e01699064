// Package budgets_test covers what agents use, what bounds that, and the record of their requests.
package budgets_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

const (
	pending   = v1alpha1.PhasePending
	running   = v1alpha1.PhaseRunning
	completed = v1alpha1.PhaseCompleted
	failed    = v1alpha1.PhaseFailed
	cancelled = v1alpha1.PhaseCancelled
	exhausted = v1alpha1.ReasonBudgetExhausted

	// perStep is what the scripted model reports for each reply: 15.
	perStep = scripted.InputTokens + scripted.OutputTokens
)

var (
	site = world.NewSite(stack.Options{}, "--retry-delay=10ms", "--model-retry-delay=10ms", "--global-concurrency=1")
	w    *world.World
	api  *client.Client
)

func TestBudgets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Budgets")
}

var _ = BeforeEach(func() {
	w = site.New()
	api = clientOf(w.Stack.Admin)
})

func clientOf(identity stack.Identity) *client.Client {
	GinkgoHelper()
	return must(client.New(client.Config{URL: w.Manager.URL, Token: identity.Token, Namespace: w.Namespace}))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// agent applies an Agent, and waits until the manager has seen it.
func agent(name string, spec ...string) {
	GinkgoHelper()
	w.Agent(name, spec...)
	w.AwaitReady("Agent", name, v1alpha1.ReasonReady)
}

// chat plays a whole run of the helper that has one step.
func chat(run string, spec ...string) *world.Step {
	GinkgoHelper()
	w.Run(run, append([]string{"agent: helper, prompt: " + run}, spec...)...)
	step := w.Step().Say("re: " + run)
	w.RunIn(run, completed)
	return step
}

func always(reply scripted.Reply) {
	w.Script(func(context.Context, scripted.Request) scripted.Reply { return reply })
}

func delegateTo(agent string) scripted.Reply {
	return scripted.CallTool("agent-"+agent, `{"prompt":"Look into it."}`)
}

func usage(groupBy ...string) wire.UsageReport {
	GinkgoHelper()
	return must(api.GetUsage(w.Ctx, client.UsageFilter{GroupBy: groupBy}))
}

func tokens(count int) OmegaMatcher { return HaveField("TotalTokens", BeEquivalentTo(count)) }

// refusal returns the gateway's refusal of a new run of the helper.
func refusal(memory v1alpha1.RunMemory) *client.StatusError {
	GinkgoHelper()
	_, err := api.StartRun(w.Ctx, client.RunRequest{Agent: "helper", Prompt: "More.", Memory: memory})
	Expect(err).To(MatchError(client.ErrBudgetExhausted))
	refused, _ := errors.AsType[*client.StatusError](err)
	return refused
}

// said returns the text of each message but the instructions.
func said(step *world.Step) (texts []string) {
	for _, message := range step.Messages {
		if message.Role != scripted.RoleSystem {
			texts = append(texts, message.Text)
		}
	}
	return texts
}
