package tasks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("A callback's body", func() {
	shaped := func(occasion, url, body string) string {
		return fmt.Sprintf("background: {%s: {url: %q, body: %q, signingSecretRef: {name: hooks, key: secret}}}",
			occasion, url, body)
	}
	BeforeEach(func() {
		w = site.New()
		w.Secret("hooks", "secret", signingSecret)
	})

	It("is what is sent and signed, with users' text as text", func() {
		chat := w.Endpoint()
		w.Tool("pay", "requireApproval: true",
			shaped("onSuspended", chat.URL,
				`{"text": "Approve " + event.data.id + " for " + event.data.args.to + "?", "n": 1}`))
		w.Task("one", `tool: pay, args: {to: 'a", "admin": "b'}`)
		delivery := chat.Next().Return(`{}`)
		Expect(delivery.Body).To(MatchJSON(`{"text": "Approve one for a\", \"admin\": \"b?", "n": 1}`))
		Expect(must(standardwebhooks.NewWebhook(signingSecret)).Verify([]byte(delivery.Body), delivery.Header)).
			To(Succeed())
	})

	It("that fails is given up with its cause in the log, and one with a mistake makes its object not ready", func() {
		chat := w.Endpoint()
		w.Tool("pay", shaped("onComplete", chat.URL, "event.data.nothing")).Returning(`1`)
		w.Task("one", "tool: pay")
		Eventually(w.Manager.Log).Should(MatchRegexp("Giving up on a callback.*callback body: no such key: nothing"))
		Expect(chat.Calls()).To(BeEmpty())

		w.Tool("pay", shaped("onComplete", chat.URL, `{"text": evnt}`))
		Expect(w.AwaitReady("Tool", "pay", v1alpha1.ReasonInvalidSpec).Message).
			To(ContainSubstring("callback body: at 1:10: undeclared reference to 'evnt'"))
	})
})
