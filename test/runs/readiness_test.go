package runs_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

const tokenFromSecret = "http: {headers: [{name: X-Token, valueFrom: {secretKeyRef: {name: shop, key: token}}}]}"

var _ = Describe("Objects that are applied in any order", func() {
	var s scene
	BeforeEach(func() { s = scene{World: site.New()} })

	It("a run says what it waits for, and starts when the last of it appears", func() {
		waitsFor := func(reason, what string) {
			GinkgoHelper()
			Expect(s.RunIn("first", pending, reason).Status.Message).To(ContainSubstring(what))
		}
		s.ask("first")
		waitsFor(v1alpha1.ReasonAgentNotFound, `Agent "helper"`)

		s.Agent("helper", "tools: [shop]")
		waitsFor(v1alpha1.ReasonToolNotFound, `Tool "shop"`)
		Expect(s.AwaitReady("Agent", "helper", v1alpha1.ReasonToolNotFound).Status).To(Equal(metav1.ConditionFalse))

		s.Tool("shop", tokenFromSecret)
		waitsFor(v1alpha1.ReasonSecretNotFound, `Secret "shop"`)
		s.Secret("shop", "misspelt", "x")
		Eventually(func() string { return s.AwaitReady("Tool", "shop", v1alpha1.ReasonSecretNotFound).Message }).
			Should(ContainSubstring(`no key "token"`))
		Expect(s.Model.Requests()).To(BeEmpty())

		s.Secret("shop", "token", "x")
		Expect(s.Step().Say("Hello.").ToolNames()).To(HaveExactElements("shop"))
		s.RunIn("first", completed)
		s.Kubectl("wait", "agent/helper", "tool/shop", "--for=condition=Ready", "--timeout="+world.Patience.String())
	})

	It("a task waits for its Tool", func() {
		s.Task("one-off", "tool: research, args: {topic: tides}")
		Expect(s.TaskIn("one-off", pending, v1alpha1.ReasonToolNotFound).Status.Message).To(ContainSubstring(`Tool "research"`))

		Expect(s.Tool("research").Next().Return(`"found"`).Body).To(MatchJSON(`{"topic": "tides"}`))
		s.TaskIn("one-off", completed)
	})

	It("a run that waits for its Agent does not hold its thread", func() {
		s.Run("first", "agent: nobody, prompt: first", onThread)
		s.RunIn("first", pending, v1alpha1.ReasonAgentNotFound)
		s.Agent("helper")
		Expect(said(s.chat("second"))).To(HaveExactElements("second"))
	})

	DescribeTable("a continuation waits for a Tool that meanwhile", func(spoil func(), reason string) {
		s = newScene()
		s.ask("first")
		call := s.startTask()
		spoil()
		s.AwaitReady("Agent", "helper", reason)
		call.Return(`"found"`)
		s.RunIn("first", pending, reason)

		s.Tool("lookup")
		Expect(s.Step().Say("Done.").Outcomes()).To(HaveExactElements(outcomeWith("found")))
		s.RunIn("first", completed)
	},
		Entry("was deleted", func() { s.Kubectl("delete", "tool", "lookup") }, v1alpha1.ReasonToolNotFound),
		Entry("got a bad schema", func() { s.Tool("lookup", "inputSchema: {type: thing}") }, v1alpha1.ReasonInvalidSchema),
	)

	DescribeTable("a Tool with a bad schema is not ready, nor is its Agent, until it is corrected", func(schema, field string) {
		s.Agent("helper", "tools: [shop]")
		s.Tool("shop", schema)
		Expect(s.AwaitReady("Tool", "shop", v1alpha1.ReasonInvalidSchema).Message).To(HavePrefix(field))
		Expect(s.AwaitReady("Agent", "helper", v1alpha1.ReasonInvalidSchema).Message).To(ContainSubstring(`Tool "shop"`))

		s.Tool("shop")
		Expect(s.AwaitReady("Tool", "shop", v1alpha1.ReasonReady).Status).To(Equal(metav1.ConditionTrue))
		Expect(s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady).Status).To(Equal(metav1.ConditionTrue))
	},
		Entry(nil, "inputSchema: {properties: {n: {type: int}}}", "inputSchema"),
		Entry(nil, "inputSchema: {type: string}", "inputSchema"),
		Entry(nil, "outputSchema: {$ref: '#/$defs/missing'}", "outputSchema"),
	)

	It("an Agent with settings for a tool that it lacks is not ready", func() {
		s.Tool("research")
		s.Agent("helper", "tools: [research], backgroundTasks: {tools: {reserch: {enabled: true}}}")
		Expect(s.AwaitReady("Agent", "helper", v1alpha1.ReasonInvalidSpec).Message).To(ContainSubstring(`"reserch"`))
	})
})
