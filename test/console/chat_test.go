package console_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

// spoken selects what the user and the agent have said.
const spoken = ".message > .text, .message > .markdown"

var _ = Describe("The chat", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("streams answers, shows tasks as they run, and loses nothing to a reload", func() {
		t := s.open("chat")
		t.click(".agent", "helper")
		t.sees("main", "Say something to helper")
		said := t.texts(spoken)
		say := func(text string) {
			t.page.MustInsertText(text)
			t.press(input.Enter)
		}

		By("reloading in the middle of the first step, when the thread holds nothing yet")
		say("Why is checkout slow?")
		goOn := make(chan struct{})
		s.Step().Reply(scripted.Say("Let me ", "look.").AndCall("research", `{"topic":"latency"}`).PauseAfter(1, goOn))
		Eventually(said).Should(HaveExactElements("Why is checkout slow?", "Let me"))
		t.reload()
		Eventually(said).Should(HaveExactElements("Why is checkout slow?", "Let me"))
		selection := t.selectText(".markdown", "Let")
		close(goOn)
		s.Step().Say("I will tell you what I find.")
		research := s.research.Next().Output("Reading 1,204 traces")
		t.sees(".task", "research", "Running", "Reading 1,204 traces")
		Expect(selection()).To(Equal("Let"))

		By("talking on while the task runs, with a draft that outlives a reload")
		t.fill("textarea", "Roll it back ")
		t.reload()
		t.sees(".task", "Reading 1,204 traces")
		t.patient().MustElement("textarea").MustFocus()
		t.press(input.End)
		say("meanwhile.")
		step := s.Step().Call("deploy", `{"service":"checkout","version":"2.13.2"}`)
		Expect(step.Last().Text).To(Equal("Roll it back meanwhile."))
		s.Step().Say("That needs your approval.")
		t.sees(".task", "deploy", "2.13.2")
		t.sees(".message", "That needs your approval.")
		t.inspect("chat")
		t.click("button", "Approve")
		s.deploy.Next().Return(`"done"`)
		s.Step().Say("Rolled back.")
		research.Return(`"a missing index"`)
		s.Step().Say("An index is missing.")

		whole := HaveExactElements("Why is checkout slow?", "Let me look.", "I will tell you what I find.",
			"Roll it back meanwhile.", "That needs your approval.", "Rolled back.", "An index is missing.")
		Eventually(said).Should(whole)
		t.click("a", "All chats")
		t.sees(".threads", "Why is checkout slow?")
		t.inspect("chats")
		t.click(".threads a", "Why is checkout slow")
		Eventually(said).Should(whole)
		t.sees(".task", "research", "Completed", "latency", "Result a missing index")
		t.sees(".task", "deploy", "Completed", "version 2.13.2", "Approved by admin", "Result done")
		Expect(s.Runs()).To(HaveLen(2))

		By("keeping the conversation when its runs are cleaned up")
		s.Kubectl("delete", "agentruns", "--all")
		t.sees("details", "Called deploy")
		Eventually(said).Should(whole)
		say("Anything else?")
		s.Step().Say("No.")
		Eventually(said).Should(HaveLen(9))

		t.click("button", "Delete")
		t.sees("main", "No conversations")
		Eventually(s.Runs).Should(BeEmpty())
	})

	It("holds a question under the pointer while the conversation grows below it", func() {
		t := s.open("chat/NS/helper")
		t.say("Ship both.")
		s.Step().Reply(scripted.Say(strings.Repeat("A paragraph.\n\n", 30)).AndCall("deploy", `{"service":"staging"}`))
		next := s.Step()
		at := t.point(".question button", "Approve")
		next.Call("deploy", `{"service":"production"}`)
		s.Step().Say("Both wait for you.")
		t.sees(".task", "production")
		t.sees(".message", "Both wait for you.")
		t.sees(".news", "↓")
		t.seesNo(".working")
		Expect(t.locate(".question button", "Approve").Y).To(BeNumerically("~", at.Y, 1))
		t.clickHere(1)
		Expect(s.deploy.Next().Body).To(ContainSubstring("staging"))
	})

	It("does not take a click on a button that its own scrolling has brought under the pointer", func() {
		t := s.open("chat/NS/helper")
		t.say("Ship it.")
		s.Step().Reply(scripted.Say(strings.Repeat("A paragraph.\n\n", 60)).AndCall("deploy", `{"service":"production"}`))
		s.Step().Say("Asked.")
		t.sees(".message", "Asked.")
		t.seesNo(".working")
		at := t.locate(".question button", "Approve")
		t.eval(`document.querySelector(".scroll").scrollTo(0, -1e6)`)()
		t.sees(".news", "↓")
		t.page.Mouse.MustMoveTo(at.X, at.Y)
		t.patient().MustElement(".news button").MustEval("() => this.click()")
		Expect(t.locate(".question button", "Approve")).To(Equal(at))
		t.clickHere(1)
		t.sees(".outcome", "nothing was sent")
		Expect(s.deploy.Calls()).To(BeEmpty())
	})

	It("puts every failure where it happened, with Retry", func() {
		t := s.open("chat/NS/helper")
		said := t.texts(spoken + ", .ending")
		t.say("Refuse this.")
		s.Step().Reply(scripted.Fail(http.StatusTooManyRequests, "slow down"))
		again := s.Step()
		t.sees(".ending", "The model failed", "slow down", "Trying again")
		again.Reply(scripted.Fail(http.StatusNotFound, "not allowed"))
		t.sees(".message[data-failed]", "Refuse this.")

		t.say("Ship it.")
		s.Step().Call("deploy", `{"service":"search"}`)
		s.Step().Say("Asked.")
		t.say("Thanks.")
		s.Step().Say("Welcome.")
		t.sees(".message", "Welcome.")
		t.seesNo(".working")
		t.click("button", "Approve")
		s.deploy.Next().Return(`"done"`)
		s.Step().Reply(scripted.Fail(http.StatusNotFound, "the provider is cross"))
		failures := HaveExactElements("Refuse this.", MatchRegexp("not allowed.*Retry$"),
			"Ship it.", "Asked.", "Thanks.", "Welcome.", MatchRegexp("the provider is cross.*Retry$"))
		Eventually(said).Should(failures)
		t.reload()
		Eventually(said).Should(failures)
		t.inspect("chat-failed")

		t.click(".ending:last-child button", "Retry")
		Expect(s.Step().Say("Shipped.").Outcomes()).To(HaveLen(1))
		Eventually(t.texts(spoken)).Should(
			HaveExactElements("Refuse this.", "Ship it.", "Asked.", "Thanks.", "Welcome.", "Shipped."))
	})

	It("stops the answer on the screen and keeps its text, and loses no message that is sent meanwhile", func() {
		t := s.open("chat/NS/helper")
		long := "Read this: " + strings.Repeat("word ", 3800) + "end"
		release := t.proxy.hold("/stream-until-idle")
		t.say(long)
		t.say("And be quick.")
		Eventually(t.texts(spoken)).Should(HaveExactElements(long, "And be quick."))
		release()
		first := s.Step().Reply(scripted.Say("Once upon ", "a time").PauseAfter(1, nil))
		Eventually(t.texts(spoken + ", .ending")).Should(
			HaveExactElements(long, "Once upon", "And be quick.", "Queued. Withdraw"))

		t.click("button", "Stop")
		Eventually(first.Gone).Should(BeClosed())
		Expect(s.Step().Say("Done.").Last().Text).To(Equal("And be quick."))
		kept := HaveExactElements(long, "Once upon", "Stopped. Send again", "And be quick.", "Done.")
		Eventually(t.texts(spoken + ", .ending")).Should(kept)
		t.reload()
		Eventually(t.texts(spoken + ", .ending")).Should(kept)
	})

	It("renders Markdown but no HTML or images, and says when an answer was cut short", func() {
		s.Tool("lookup").Returning(`1`)
		s.Agent("helper", "tools: [lookup], maxSteps: 1")
		s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
		t := s.open("chat/NS/helper")
		const command = "kubectl rollout undo deployment/checkout --namespace=shop --to-revision=41 " +
			"--dry-run=server --output=yaml --allow-missing-template-keys"
		t.say("How do I roll back?")
		s.Step().Say("## Rolling back\n\nRun **this**, as [the docs](https://docs.test/undo) say:\n\n",
			"```sh\n"+command+"\n```\n\n| Release | p99 |\n|---|--:|\n| 2.13.2 | 180 ms |\n\n",
			"- ![chart](https://images.test/a.png)\n- <b>raw</b> and [a script](javascript:alert(1))")
		t.sees(".markdown li", "<b>raw</b>")
		Expect(t.texts(".markdown :is(.heading, strong, td)")()).
			To(HaveExactElements("Rolling back", "this", "2.13.2", "180 ms"))
		Expect(t.eval(`[...document.querySelectorAll(".markdown :is(a, img, b)")].map(e => e.href ?? e.tagName)`)()).
			To(HaveExactElements("https://docs.test/undo", "https://images.test/a.png"))
		Expect(t.eval(`(pre => pre.scrollWidth > pre.clientWidth)(document.querySelector(".code pre"))`)()).To(BeTrue())
		t.inspect("markdown")
		t.click("button", "Copy")
		t.sees("button", "Copied")
		t.fill(".composer textarea", "")
		Expect(t.page.KeyActions().Press(input.ControlLeft).Type(input.KeyV).Do()).To(Succeed())
		Eventually(t.texts(".composer textarea")).Should(ConsistOf(command))

		for note, reply := range map[string]scripted.Reply{
			"output limit":   {Text: []string{"It is"}, FinishReason: "length"},
			"content filter": {FinishReason: "content_filter"},
			"maxSteps":       scripted.CallTool("lookup", `{}`),
		} {
			t.say("Go on.")
			s.Step().Reply(reply)
			t.sees(".messages", note)
		}
	})

	It("gives each tab a thread of its own, and finds one's own among many", func() {
		s.Script(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Noted.") })
		list := s.open("chat")
		href := *list.patient().MustElement(".agent").MustAttribute("href")
		for _, text := range []string{"About apples", "About pears"} {
			t := newTab(list.proxy.URL + "/console/" + href)
			t.say(text)
			Eventually(t.texts(spoken)).Should(HaveExactElements(text, "Noted."))
		}
		for i := range 30 {
			s.Run(fmt.Sprint("other-", i), fmt.Sprintf("agent: helper, prompt: Ticket %d, memory: {thread: t%d}", i, i))
		}
		s.RunIn("other-29", v1alpha1.PhaseCompleted)
		titles := list.texts(".threads b")
		Eventually(titles).Should(And(HaveLen(20), ContainElement("Ticket 29")))
		Expect(titles()[:2]).To(HaveExactElements("About pears", "About apples"))
		list.click("a", "Next")
		Eventually(titles).Should(HaveLen(12))
		list.fill("input[name=search]", "APPLE")
		Eventually(titles).Should(HaveExactElements("About apples"))
	})

	It("pages through a long conversation of runs that have no objects, with all namespaces in view", func() {
		s.Agent("helper", "objectDelay: 1m")
		s.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			return scripted.Say("Re: " + request.Last().Text)
		})
		var all []string
		for i := range 22 {
			s.Stream("helper", fmt.Sprintf("messages: m%d, memory: {thread: long, resource: somebody}", i)).Rest()
			all = append(all, fmt.Sprint("m", i), fmt.Sprint("Re: m", i))
		}
		t := newTab(s.newProxy().URL + "/console/#/chat/" + s.Namespace + "/helper/long")
		Eventually(t.texts(spoken)).Should(Equal(all[4:]))
		t.click("button", "Show earlier")
		Eventually(t.texts(spoken)).Should(Equal(all))
		t.say("last")
		Eventually(t.texts(spoken)).Should(Equal(append(all, "last", "Re: last")))
		Expect(t.texts("select option:checked")()).To(ConsistOf("All namespaces"))
		t.sees(".chat > .title", s.Namespace)
		Expect(s.Runs()).To(BeEmpty())
	})

	It("brings a reply and a lost network to the notice of somebody who has scrolled away", func() {
		t := s.open("chat/NS/helper")
		scrollAway := func() {
			t.eval(`new Promise(done => {
				const messages = document.querySelector(".scroll");
				messages.addEventListener("scroll", () => done(), {once: true});
				messages.scrollTo(0, -1e6);
			})`)()
		}
		isInView := func(selector string) func() any {
			return t.eval(fmt.Sprintf(`(box => box?.top >= 0 && box.bottom <= innerHeight)(
				[...document.querySelectorAll(%q)].at(-1)?.getBoundingClientRect())`, selector))
		}
		t.say("Tell me much.")
		s.Step().Say(strings.Repeat("A paragraph.\n\n", 80))
		t.sees(".message", "A paragraph.")
		scrollAway()
		t.say("And then?")
		Eventually(isInView("[data-role=user]")).Should(BeTrue())
		step := s.Step()
		scrollAway()
		step.Say("The end.")
		t.sees(".message", "The end.")
		Expect(isInView(".markdown")()).To(BeFalse())
		t.click("button", "New messages")
		Eventually(isInView(".markdown")).Should(BeTrue())

		scrollAway()
		reconnect := t.proxy.disconnect()
		Eventually(isInView(".stale")).Should(BeTrue())
		t.say("Are you there?")
		t.sees(".ending", "Not sent", "cannot be reached")
		Eventually(isInView(".ending")).Should(BeTrue())
		reconnect()
		t.reload()
		t.click("button", "Retry")
		Expect(s.Step().Say("Yes.").Last().Text).To(Equal("Are you there?"))
		t.sees(".message", "Yes.")
		t.seesNo(".stale, .ending")
	})
})
