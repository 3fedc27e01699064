package console_test

import (
	"fmt"
	"strings"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// card selects the nth card of the inbox, or something in it.
func card(n int, inner string) string { return fmt.Sprintf("article:nth-of-type(%d) %s", n, inner) }

var _ = Describe("The inbox", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	// colleague opens the inbox as the stack's User.
	colleague := func() tab {
		s.makeApprover()
		t := newTab(s.Manager.URL + s.place("inbox"))
		t.signIn(s.Stack.User.Token)
		return t
	}

	It("shows exactly what would run, and takes an approval with its reason from the keyboard", func() {
		t := s.open("inbox")
		t.sees("main", "Nothing waits for you")
		s.Run("release", "agent: helper, prompt: Ship it.")
		exact := `"order":9007199254740993,"version":1.10,"tag":"1.10","2":[1.50,{"a":1e3}],"host":"pr\u200bod"`
		s.Step().Call("deploy", fmt.Sprintf(`{%s,"notes":"%s the end"}`, exact, strings.Repeat("long ", 5000)))
		s.Step().Say("Asked.")
		t.sees("article", "Needs approval", "long the end",
			`order 9007199254740993 version 1.10 tag "1.10" "2" [1.50, {"a": 1e3}] host pr\u200bod`)
		Expect(t.texts("mark")()).To(ConsistOf(`\u200b`))
		t.sees(".tabs", "Inbox 1")
		Expect(s.deploy.Calls()).To(BeEmpty())

		t.fill("input[name=reason]", "Ticket 4711.")
		t.tabTo("Approve")
		t.press(input.Enter, input.Enter)
		Expect(s.deploy.Next().Body).To(ContainSubstring(`"order":9007199254740993,"version":1.10,"tag":"1.10"`))
		t.sees("article", "Approved by admin: Ticket 4711.")

		By("keeping the reason with the answer")
		t.click("h2 a", "deploy")
		t.sees("main", "Approval", "Approved by admin: Ticket 4711.")
		Expect(s.deploy.Calls()).To(HaveLen(1))
	})

	It("shows a repeated argument as the tool gets it", func() {
		s.Run("release", "agent: helper, prompt: Ship it.")
		s.Step().Call("deploy", `{"to":"staging","to":"production"}`)
		t := s.open("inbox")
		t.sees("article", "to repeated staging to repeated production")
		t.click("button", "Approve")
		Expect(s.deploy.Next().Body).To(Equal(`{"to":"staging","to":"production"}`))
	})

	It("keeps the order of values that follow a word written from right to left", func() {
		s.askApproval("transfer", `{steps: ["\u05d0\u05d1", 100, 5]}`)
		t := s.open("inbox")
		t.sees("dd", "100, 5")
		left := func(text string) any {
			t.selectText("dd", text)
			return t.eval("getSelection().getRangeAt(0).getBoundingClientRect().left")()
		}
		Expect(left("\u05d0")).To(BeNumerically("<", left("100")))
		Expect(left("100")).To(BeNumerically("<", left("5")))
	})

	It("says so when the same answer stood already, and keeps the reason that was not stored", func() {
		s.askApproval("first", "{service: checkout}")
		t, other := s.open("inbox"), colleague()
		other.sees("article", "checkout")
		release := t.proxy.hold("/resume")
		t.fill("input[name=reason]", "Ticket 4711.")
		t.click("button", "Approve")
		other.click("button", "Approve")
		other.sees(".outcome", "Approved by user.")
		release()
		t.sees(".outcome", "Your answer was not taken. Approved by user.")
		Expect(t.texts("input[name=reason]")()).To(ConsistOf("Ticket 4711."))
	})

	It("moves nothing under the pointer when somebody else answers, and keeps what was being typed", func() {
		s.askApproval("first", "{service: checkout, version: 2.14.0, replicas: 6, regions: [eu-west, us-east]}")
		s.askApproval("second", "{service: search, version: 0.9.1}")
		t, other := s.open("inbox"), colleague()
		t.fill(card(1, "input"), "Not on ")
		s.askApproval("third", "{service: billing}")
		t.sees(card(3, ""), "billing")
		t.page.MustInsertText("a Friday.")
		t.press(input.Enter)
		t.inspect("inbox")
		const places = `JSON.stringify([...document.querySelectorAll(".answer button")]
			.map(b => b.getBoundingClientRect()))`
		t.point(card(1, "button"), "Approve")
		before := t.eval(places)()

		other.fill(card(1, "input"), strings.Repeat("The freeze lasts until Monday. ", 12))
		other.click(card(1, "button"), "Deny")
		t.sees(card(1, ""), "Denied by user: The freeze lasts")
		Expect(t.eval(places)()).To(Equal(before))
		t.clickHere(1)
		Expect(t.texts(card(1, "input"))()).To(ConsistOf("Not on a Friday."))
		denied := s.TaskIn("first", v1alpha1.PhaseFailed, v1alpha1.ReasonDenied)
		Expect(denied.Status.Message).To(HaveSuffix("until Monday."))

		By("doing the same on a phone, where Approve stands beside Deny")
		t.resize(phone)
		Expect(t.locate(card(3, "button"), "Approve").Y).To(Equal(t.locate(card(3, "button"), "Deny").Y))
		before = t.eval(places)()
		s.Kubectl("delete", "backgroundtask", "second")
		t.sees(card(2, ".badge"), "Closed")
		Expect(t.eval(places)()).To(Equal(before))

		t.click("button", "Clear answered")
		Eventually(t.texts("article")).Should(ConsistOf(ContainSubstring("billing")))
		t.click("button", "Approve")
		Expect(s.deploy.Next().Body).To(ContainSubstring("billing"))
		Expect(s.deploy.Calls()).To(HaveLen(1))
	})

	It("tells the loser of a race whose answer stands, and says nothing else that is untrue", func() {
		s.askApproval("first", "{service: checkout}")
		s.askApproval("second", "{service: search}")
		t, other := s.open("inbox"), colleague()
		t.click(card(1, "button"), "Approve")
		t.sees(card(1, ".outcome"), "Approved by admin.")

		release := t.proxy.hold("/resume")
		t.click(card(2, "button"), "Approve")
		t.sees(card(2, ".outcome"), "Sending")
		other.fill("article:last-of-type input", "Too risky.")
		other.click("article:last-of-type button", "Deny")
		s.TaskIn("second", v1alpha1.PhaseFailed, v1alpha1.ReasonDenied)
		release()
		const lost = "Your answer was not taken. Denied by user: Too risky."
		t.sees(card(2, ".outcome"), lost)

		s.askApproval("third", "{service: billing}")
		t.sees(card(3, ""), "billing")
		Expect(t.texts("[role=status]")()).
			To(HaveExactElements("Approved by admin.", lost, ContainSubstring("exactly")))
		Expect(t.texts("main > * > .title")()).To(ConsistOf("Inbox Clear answered"))
		t.inspect("inbox-answered")
	})

	It("refuses an approval of a task that was replaced while the page was stalled", func() {
		s.askApproval("rollout", "{service: staging}")
		t := s.open("inbox")
		t.sees("article", "staging")
		release := t.proxy.hold("/watch")
		t.proxy.hold("/background-tasks")
		t.proxy.CloseClientConnections()
		t.sees(".stale", "may be out of date")
		s.Kubectl("delete", "backgroundtask", "rollout")
		s.askApproval("rollout", "{service: production}")

		t.click("button", "Approve")
		t.sees("article", "staging", "Your answer was not taken", "replaced by another")
		release()
		Expect(must(s.GetTask("rollout")).Status.Phase).To(Equal(v1alpha1.PhaseSuspended))
		Expect(s.deploy.Calls()).To(BeEmpty())
	})

	It("sends answers as they were typed, one for each click, and keeps drafts", func() {
		s.ask("tides", `{"coast":"east","coast":"west"}`)
		s.ask("winds", `"Which year?"`)
		t := s.open("inbox")
		t.sees(card(1, ""), "Needs an answer", "coast repeated east coast repeated west", "tides")
		t.fill(card(2, "textarea"), "not sure yet")
		t.fill(card(1, "textarea"), `{“coast”: "west"}`)
		t.click(card(1, "button"), "Resume")
		t.sees(card(1, ".outcome"), "straight double quotes")

		for typed, sent := range map[string]string{
			"1.10":              `1.10`,
			"12e4567":           `12e4567`,
			"[urgent] go ahead": `"[urgent] go ahead"`,
			`{"b":1.0,"1":2e0}`: `{"b":1.0,"1":2e0}`,
		} {
			const tides = "article:not([data-closed]):has([href*=tides]) "
			t.fill(tides+"textarea", typed)
			t.point(tides+"button", "Resume")
			t.clickHere(1)
			call := s.research.Next()
			Expect(call.Body).To(ContainSubstring(`"resumeData":` + sent))
			t.seesNo(tides)
			t.clickHere(2)
			call.Suspend(`"And then?"`)
		}

		t.click("h2 a[href*=winds]", "research")
		t.sees("article", "Which year?", "History")
		t.back()
		Eventually(t.texts("article:has([href*=winds]) textarea")).Should(ConsistOf("not sure yet"))
		Expect(s.research.Calls()).To(HaveLen(6))
	})

	It("asks a subagent's question once, and counts it in the title of a hidden tab", func() {
		t := s.open("inbox")
		t.sees("main", "Nothing waits for you")
		t.hide()
		s.Agent("boss", "agents: [helper], backgroundTasks: {tools: {helper: {enabled: false}}}")
		s.Run("delegation", "agent: boss, prompt: Have it shipped.")
		s.Step().Call("agent-helper", `{"prompt":"Ship it."}`)
		s.Step().Call("deploy", `{"service":"search"}`)
		suspended := HaveField("Status.Phase", v1alpha1.PhaseSuspended)
		Eventually(s.Tasks).Should(HaveExactElements(suspended, suspended))
		Eventually(t.eval("document.title")).Should(Equal("(1) Offstage"))

		t.page.MustWindowNormal()
		Eventually(t.texts("article")).Should(ConsistOf(HavePrefix("deploy")))
		t.click("button", "Approve")
		Expect(s.deploy.Next().Body).To(ContainSubstring("search"))
	})

	It("does not take a click on a button that has come to lie under a resting pointer", func() {
		s.askApproval("first", "{service: staging}")
		t := s.open("inbox")
		at := t.locate("button", "Approve")
		s.Kubectl("delete", "backgroundtask", "first")
		t.click("button", "Clear answered")
		t.sees("main", "Nothing waits for you")

		t.page.Mouse.MustMoveTo(at.X, at.Y)
		s.askApproval("second", "{service: production}")
		Expect(t.locate("button", "Approve")).To(Equal(at))
		t.clickHere(1)
		t.sees(".outcome", "nothing was sent")
		Expect(must(s.GetTask("second")).Status.Phase).To(Equal(v1alpha1.PhaseSuspended))
		t.clickHere(1)
		Expect(s.deploy.Next().Body).To(ContainSubstring("production"))
	})
})
