package runs_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

func bodyField(step *world.Step, name string) string {
	GinkgoHelper()
	var body map[string]json.RawMessage
	Expect(json.Unmarshal(step.Body, &body)).To(Succeed())
	return string(body[name])
}

var _ = Describe("A run's options", func() {
	const wantsTides = "outputSchema: {type: object, required: [tides], properties: {tides: {type: integer}}}"
	var s scene
	BeforeEach(func() { s = newScene() })

	It("instructions and modelSettings replace the agent's, in continuations too", func() {
		s.helper("instructions: Be brief., model: {temperature: 1, topP: 0.5}")
		s.ask("first", "instructions: Be thorough., modelSettings: {temperature: 0}")
		s.startTask().Return(`"found"`)

		step := s.Step()
		Expect(step.SystemPrompt()).To(And(HavePrefix("Be thorough."), Not(ContainSubstring("Be brief."))))
		Expect(bodyField(step, "temperature")).To(Equal("0"))
		Expect(bodyField(step, "top_p")).To(Equal("0.5"))
	})

	DescribeTable("toolChoice binds the first step alone", func(choice, sent string) {
		s.ask("first", "toolChoice: "+choice)
		Expect(bodyField(s.Step().Call("research", `{}`), "tool_choice")).To(MatchJSON(sent))
		Expect(bodyField(s.Step().Say("Started."), "tool_choice")).To(BeEmpty())
		s.research.Next().Return(`"found"`)
		Expect(bodyField(s.Step(), "tool_choice")).To(BeEmpty())
	},
		Entry(nil, "required", `"required"`),
		Entry(nil, "research", `{"type": "function", "function": {"name": "research"}}`),
	)

	DescribeTable("outputSchema binds the last answer alone", func(answer string) {
		s.ask("first", wantsTides)
		s.startTask().Return(`2`)
		Expect(s.Step().Say(answer).SystemPrompt()).To(ContainSubstring(`"tides"`))

		Expect(s.RunIn("first", completed).Status.Text).To(MatchJSON(`{"tides": 2}`))
		Expect(s.attach("first").Rest().OfType("object-result")).To(HaveExactElements(HaveField("Payload", MatchJSON(`{"tides": 2}`))))
	},
		Entry("as bare JSON", ` {"tides": 2}`),
		Entry("in a code fence", "```json\n{\"tides\": 2}\n```\n"),
		Entry("in a code fence marked in capitals", "```JSON\n{\"tides\": 2}\n```"),
	)

	DescribeTable("outputSchema fails a run whose answer does not fit", func(answer, why string) {
		s.ask("first", wantsTides)
		s.Step().Say(answer)
		Expect(s.Step().Say(answer).Last().Text).To(ContainSubstring(why))
		status := s.RunIn("first", failed, v1alpha1.ReasonInvalidOutput).Status
		Expect(status.Message).To(ContainSubstring(why))
		Expect(status.Text).To(Equal(answer))
	},
		Entry(nil, "Two a day.", "not JSON"),
		Entry(nil, `{"tides": "two"}`, "/tides"),
	)

	DescribeTable("one that cannot work fails the run before the model is called", func(option, reason, field string) {
		s.ask("first", option)
		Expect(s.RunIn("first", failed, reason).Status.Message).To(HavePrefix(field))
		Expect(s.Model.Requests()).To(BeEmpty())
	},
		Entry(nil, "toolChoice: reserch", v1alpha1.ReasonInvalidSpec, "toolChoice"),
		Entry(nil, "outputSchema: {type: thing}", v1alpha1.ReasonInvalidSchema, "outputSchema"),
	)
})
