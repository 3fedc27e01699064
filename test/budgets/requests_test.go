package budgets_test

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	_ "modernc.org/sqlite"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/wire"
)

func requestsOf(run string) []wire.ModelRequest {
	GinkgoHelper()
	return must(api.ListRequests(w.Ctx, run, client.RequestFilter{})).Requests
}

// count asks the manager's database for a number.
func count(query string, args ...any) (number int) {
	GinkgoHelper()
	db := must(sql.Open("sqlite", "file:"+w.Manager.Database+"?mode=ro&_pragma=busy_timeout(10000)"))
	defer db.Close()
	Expect(db.QueryRowContext(w.Ctx, query, args...).Scan(&number)).To(Succeed())
	return number
}

// copiesOf counts the large values and pieces that hold a text.
func copiesOf(text string) int {
	GinkgoHelper()
	return count(`SELECT count(*) FROM payload_parts WHERE instr(value, CAST($1 AS BLOB)) > 0`, text)
}

var _ = Describe("recordRequests", func() {
	It("gives each try as the provider got it, less credentials, with its reply or error", func() {
		const key, gateKey = "sk-the-agents-key", "the-gateways-key"
		w.Secret("model", "key", key)
		w.Tool("lookup").Returning(strconv.Quote(strings.Repeat("a <long> result ", 5000)))
		agent("helper", "tools: [lookup], recordRequests: true", fmt.Sprintf(
			"model: {baseURL: %q, apiKeySecretRef: {name: model, key: key}, headers: [{name: x-gate, value: %s}]}",
			w.Model.URL+"?code="+gateKey, gateKey))
		answer := strings.Repeat("Done. ", 5000)
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Reply(scripted.Fail(http.StatusBadGateway, "cannot use "+key))
		w.Step().Call("lookup", `{"n":1}`)
		w.Step().Say(answer)
		w.RunIn("first", completed)

		recorded, received := requestsOf("first"), w.Model.Requests()
		Expect(recorded).To(HaveLen(3))
		for i, step := range []int{1, 1, 2} {
			Expect(string(recorded[i].Body)).To(Equal(string(received[i].Body)))
			Expect(recorded[i].Step).To(BeEquivalentTo(step))
		}
		Expect(recorded[0].Error).To(Equal(&wire.ModelError{Message: "cannot use [redacted]", StatusCode: 502}))
		Expect(recorded[0].URL).To(HavePrefix(w.Model.URL + "/chat/completions?code="))
		Expect(recorded[0].Headers).To(HaveKeyWithValue("X-Gate", "[redacted]"))
		Expect(recorded[1].Reply.ToolCalls).To(HaveExactElements(HaveField("Args", MatchJSON(`{"n":1}`))))
		Expect(recorded[2]).To(And(HaveField("Reply.Text", answer), HaveField("Usage", tokens(perStep))))
		Expect(received[0].Header.Get("Authorization")).To(ContainSubstring(key))
		Expect(string(must(json.Marshal(recorded)))).NotTo(Or(ContainSubstring(key), ContainSubstring(gateKey)))
		Expect(api.ListRequests(w.Ctx, "first", client.RequestFilter{Step: 1, Page: 1, PageSize: 1})).To(
			And(HaveField("Total", 2), HaveField("Requests", HaveExactElements(recorded[1]))))
	})

	It("stores what steps have in common once, and that goes with its run or with an erasure", func() {
		secret := rand.Text()
		w.Tool("lookup").Returning("1")
		agent("helper", "tools: [lookup], recordRequests: true, instructions: "+secret+strings.Repeat(" and", 200))
		w.Run("first", "agent: helper, prompt: Go.")
		for range 3 {
			w.Step().Call("lookup", `{}`)
		}
		w.Step().Say("Done.")
		uid := string(w.RunIn("first", completed).UID)
		Expect(requestsOf("first")).To(HaveLen(4))
		Expect(copiesOf(secret)).To(Equal(1))
		w.Kubectl("delete", "agentrun", "first")
		Eventually(copiesOf).WithArguments(secret).Should(BeZero())
		Expect(count(`SELECT count(*) FROM requests WHERE run = $1`, uid)).To(BeZero())

		stream := w.Stream("helper", "runId: second, messages: Go., memory: {thread: t}")
		w.Step().Call("lookup", `{}`)
		w.Step().Reply(scripted.Say("Well", "never").PauseAfter(1, nil))
		stream.Until("text-delta")
		uid = string(must(w.GetRun("second")).UID)
		Expect(copiesOf(secret)).To(Equal(1))
		must(api.DeleteThread(w.Ctx, "t"))
		// The try that was cut off is counted after it would have been recorded.
		Eventually(func() int64 { return usage("agent").Usage[0].EstimatedTokens }).Should(BeNumerically(">", 0))
		Expect(copiesOf(secret)).To(BeZero())
		Expect(count(`SELECT count(*) FROM requests WHERE run = $1`, uid)).To(BeZero())
		Expect(api.ListRequests(w.Ctx, "second", client.RequestFilter{})).Error().To(MatchError(client.ErrNotFound))
	})

	It("is off by default, marks summaries, and needs the right to read threads", func() {
		agent("helper")
		chat("first", "memory: {thread: t}")
		Expect(requestsOf("first")).To(BeEmpty())

		agent("helper", "recordRequests: true, memory: {lastMessages: 0, summarize: true}")
		always(scripted.Say("Hello."))
		w.Run("second", "agent: helper, prompt: Go., memory: {thread: t}")
		w.RunIn("second", completed)
		Expect(requestsOf("second")).To(HaveExactElements(
			HaveField("Purpose", wire.PurposeSummary), HaveField("Purpose", wire.PurposeStep)))

		user := clientOf(w.Stack.User)
		Expect(user.GetUsage(w.Ctx, client.UsageFilter{})).Error().To(MatchError(client.ErrForbidden))
		Expect(w.Stack.Grant(w.Ctx, w.Namespace, "agentruns", "get", "list")).To(Succeed())
		Eventually(user.GetUsage).WithArguments(w.Ctx, client.UsageFilter{}).Should(HaveField("Usage", Not(BeEmpty())))
		Expect(user.ListRequests(w.Ctx, "second", client.RequestFilter{})).Error().To(
			MatchError(ContainSubstring("may not get threads")))
		Expect(w.Stack.Grant(w.Ctx, w.Namespace, "threads", "get")).To(Succeed())
		Eventually(user.ListRequests).WithArguments(w.Ctx, "second", client.RequestFilter{}).Should(HaveField("Total", 2))
	})
})
