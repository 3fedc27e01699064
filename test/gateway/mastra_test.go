package gateway_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Mastra's client", func() {
	var s scene
	var hang *world.Endpoint

	BeforeEach(func() {
		s = newScene().obey()
		s.research.Handle(func(call *world.Call) { call.Output(`{"percent":50}`).Return(`{"found":7}`) })
		s.lookup.Returning(`{"price":3}`)
		hang = s.Tool("hang", world.Background)
		s.Tool("broken", world.Background).Handle(func(call *world.Call) { call.Fail(http.StatusBadRequest, "boom") })
		s.Tool("ask", world.Background).Handle(func(call *world.Call) {
			if call.Header.Get("Offstage-Resumed") == "true" {
				call.Return(call.Body)
			} else {
				call.Suspend(`{"question":"Which?"}`)
			}
		})
		s.helper("tools: [research, lookup, hang, broken, ask]")
	})

	// play runs a scenario of test/node/mastra.mjs, which has the assertions on what the client gets.
	play := func(scenario string) {
		GinkgoHelper()
		node := exec.CommandContext(s.StreamContext(), "node", "../node/mastra.mjs", scenario)
		node.Env = append(os.Environ(), "MASTRA_TELEMETRY_DISABLED=1",
			"OFFSTAGE_URL="+s.Manager.URL, "OFFSTAGE_NAMESPACE="+s.Namespace, "OFFSTAGE_TOKEN="+s.Stack.Admin.Token)
		output, err := node.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	}

	It("streams until idle, and observes the same chunks again", func() {
		play("untilIdle")
		Expect(s.LastStep().Outcomes()).To(HaveLen(2))
	})

	It("generates text and objects, and sends images as bytes", func() {
		play("generate")
		Expect(gjson.GetBytes(s.Model.Requests()[0].Body, "temperature").Raw).To(Equal("0"))
		Expect(s.lookup.Calls()[0].Header.Get("Offstage-Context")).To(MatchJSON(`{"customer":7}`))
		Expect(strings.Count(string(s.LastStep().Body), "data:image/png;base64,iVBORw0KGgo=")).To(Equal(2))
	})

	It("reads errors, and does not repeat a run that failed", func() {
		play("errors")
		Expect(s.get("/runs?status=failed").At("total")).To(Equal("2"))
	})

	It("resumes a stream and a task", func() {
		play("resume")
		Eventually(func() string { return s.get("/runs?status=completed").At("total") }).Should(Equal("3"))
	})

	It("approves and declines calls", func() {
		refund := s.Tool("refund", "requireApproval: true").Returning(`"refunded"`)
		s.helper("tools: [refund, ask]")
		play("approval")
		Expect(refund.Calls()).To(HaveLen(1))
		Expect(s.Model.Requests()).To(ContainElement(HaveField("Body", ContainSubstring("their reason: too late"))))
	})

	It("aborts a run and its task", func() {
		play("abort")
		s.RunIn("first", v1alpha1.PhaseCancelled)
		for _, call := range hang.Calls() {
			Eventually(call.Gone).Should(BeClosed())
		}
	})

	It("streams, lists and gets tasks", func() { play("tasks") })

	It("reads agents, threads and messages", func() { play("threads") })
})
