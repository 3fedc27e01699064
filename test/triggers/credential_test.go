package triggers_test

import (
	"net/http"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

var _ = Describe("A webhook's credential", func() {
	var url string
	BeforeEach(func() {
		url = webhookURL(w.Manager, "alerts")
		answerAll()
	})

	It("is its own token, and a stranger cannot tell a trigger from none", func() {
		apply(byToken)
		w.Apply("AgentTrigger", "nightly", template, "schedule: {cron: '@yearly'}")
		unknown := post(webhookURL(w.Manager, "none"), `1`, "Authorization", "Bearer "+token)
		Expect(unknown.Status).To(Equal(http.StatusUnauthorized))
		refused := beRefused(http.StatusUnauthorized, unknown.Error)
		for _, header := range []string{"", "Bearer", "Bearer wrong", token, "Bearer " + w.Stack.Admin.Token} {
			Expect(post(url, `1`, "Authorization", header)).To(refused, header)
		}
		Expect(post(webhookURL(w.Manager, "nightly"), `1`, "Authorization", "Bearer "+token)).To(refused)
		Expect(post(url+"/run", "", "Authorization", "Bearer "+token).Status).To(Equal(http.StatusUnauthorized))
		Expect(w.Model.Requests()).To(BeEmpty())
		started(post(url, `1`, "Authorization", "bearer "+token))

		w.Secret("sender", "token", "another")
		Eventually(func() reply { return deliver(`1`) }).Should(refused)
		started(post(url, `2`, "Authorization", "Bearer another"))
	})

	It("is never empty", func() {
		w.Secret("sender", "token", "\n")
		w.Apply("AgentTrigger", "alerts", template, byToken)
		Expect(w.AwaitReady("AgentTrigger", "alerts", v1alpha1.ReasonInvalidSpec).Message).
			To(ContainSubstring("is empty"))
		Expect(post(url, `1`, "Authorization", "Bearer ")).
			To(beRefused(http.StatusServiceUnavailable, "its status says why"))
	})

	It("is out of the reach of expressions", func() {
		apply(byToken, `webhook: {thread: 'headers.map(name, name + "=" + headers[name]).join(" ")'}`)
		name := started(deliver(`1`, "X-Event", "push", "X-Copy", "is "+token, "Cookie", "c=hidden", "X-Api-Key",
			"hidden"))
		Expect(w.RunIn(name, v1alpha1.PhaseCompleted).Spec.Memory.Thread).To(And(
			ContainSubstring("x-event=push"), Not(ContainSubstring("hidden"))))
		Expect(w.Kubectl("get", "offstage", "--output=json") + w.Manager.Log() + stored()).
			NotTo(ContainSubstring(token))
	})

	It("may be GitHub's signature", func() {
		w.Secret("sender", "token", "It's a Secret to Everybody")
		apply(bySignature, `webhook: {when: 'headers["x-github-event"] == "issues"'}`)
		// GitHub's documentation gives this signature. Its body passes that check, and is then found not to be JSON.
		const documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
		Expect(post(url, "Hello, World!", "X-Hub-Signature-256", documented)).
			To(beRefused(http.StatusBadRequest, "not JSON"))
		Expect(post(url, `"Hello, World!"`, "X-Hub-Signature-256", documented).Status).
			To(Equal(http.StatusUnauthorized))
		Expect(post(url, `1`, "Authorization", "Bearer It's a Secret to Everybody").Status).
			To(Equal(http.StatusUnauthorized))

		send := func(event, id string) reply {
			// The signature is openssl's.
			return post(url, `{ "action": "opened" }`, "X-GitHub-Event", event, "X-GitHub-Delivery", id,
				"X-Hub-Signature-256", "sha256=d277b450e8f784e0bae45c7861c4753d40b99d04c9dc53e6766e262646c29a4e")
		}
		Expect(send("ping", "1").Outcome).To(Equal("ignored"))
		first := started(send("issues", "2"))
		Expect(send("issues", "2")).To(beRepeatOf(first))
		started(send("issues", "3"))
	})

	It("may be a signature of Standard Webhooks, which goes stale", func() {
		const secret = "whsec_YSBrZXkgZm9yIHRoZXNlIHRlc3Rz"
		w.Secret("sender", "token", secret)
		apply(bySignature)
		send := func(secret, id string, at time.Time, more ...string) reply {
			signature := must(must(standardwebhooks.NewWebhook(secret)).Sign(id, at, []byte(`{ "n": 1 }`)))
			return post(url, `{ "n": 1 }`, append(more, "webhook-id", id,
				"webhook-timestamp", strconv.FormatInt(at.Unix(), 10), "webhook-signature", "v1,b2xk "+signature)...)
		}
		first := started(send(secret, "msg_1", time.Now()))
		Expect(send(secret, "msg_1", time.Now(), "X-GitHub-Delivery", "unsigned")).To(beRepeatOf(first))
		Expect(send(secret, "msg_2", time.Now().Add(-time.Hour)).Status).To(Equal(http.StatusUnauthorized))
		Expect(send("whsec_b3RoZXI=", "msg_2", time.Now()).Status).To(Equal(http.StatusUnauthorized))
		started(send(secret, "msg_2", time.Now()))
	})
})
