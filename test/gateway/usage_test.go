package gateway_test

import (
	"net/http"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Usage, budgets and recorded requests", func() {
	It("have the documented shapes, and keep no text that an output processor has yet to see", func() {
		s := newScene().obey()
		s.useProcessors()
		s.lookup.Returning("1")
		s.helper("recordRequests: true, budget: {tokensPerDay: 45, tokensPerResourcePerDay: 100}")
		s.generate("runId: plain, messages: lookup, memory: {thread: t, resource: ann}")
		s.generate("runId: screened, messages: Hi., outputProcessors: [shout]")
		Expect(s.get("/runs/plain/requests").At("requests.#.reply.text")).To(MatchJSON(`["", "Found."]`))
		Expect(s.get("/runs/screened/requests?step=1").At("requests.0.reply")).To(
			MatchJSON(`{"text": "", "finishReason": "stop", "withheld": true}`))

		Expect(s.get("/usage?resourceId=ann").At("budgets.0.[usedTokens,resourceUsedTokens]")).To(MatchJSON(`[45, 30]`))
		Expect(s.in("-").get("/usage?groupBy=agent").Text(`usage.#(namespace=="` + s.Namespace + `").totalTokens`)).
			To(Equal("45"))
		refused := s.do(http.MethodPost, "/agents/helper/generate", world.JSON("messages: Hi."))
		Expect(refused.Status).To(Equal(http.StatusTooManyRequests))
		Expect(refused.Text("reason")).To(Equal("BudgetExhausted"))

		expectRefusal(s.do(http.MethodGet, "/usage?groupBy=week", ""), "groupBy")
		expectRefusal(s.do(http.MethodGet, "/usage?fromDate=yesterday", ""), "fromDate")
		expectRefusal(s.do(http.MethodGet, "/runs/plain/requests?step=0", ""), "step")
	})

	It("hold each end user to a budget of their own, whose size they are not told", func() {
		s := newScene().obey()
		issuer := s.Issuer()
		s.helper(issuer.Field(), "budget: {tokensPerResourcePerDay: 15}")
		ada, bob := s.as(issuer.SignIn("ada").Token), s.as(issuer.SignIn("bob").Token)
		ada.do(http.MethodPost, "/agents/helper/generate", world.JSON("runId: failing, messages: refuse"))
		ada.generate("messages: Hi.")
		for path, body := range map[string]string{"/agents/helper/generate": `{"messages": "Hi."}`, "/runs/failing/retry": ""} {
			refused := ada.do(http.MethodPost, path, body)
			Expect(refused.Status).To(Equal(http.StatusTooManyRequests), refused.Body)
			Expect(refused.Text("error")).To(HavePrefix("the daily budget is spent"))
		}
		bob.generate("messages: Hi.")
		Expect(s.get("/usage?resourceId=ada&issuer=" + url.QueryEscape(issuer.URL)).At("totalUsage.totalTokens")).To(Equal("15"))
	})
})
