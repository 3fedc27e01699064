package console_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("Access", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("serves its own files to anybody, under a strict policy", func() {
		page, err := http.Get(s.Manager.URL + "/")
		Expect(err).NotTo(HaveOccurred())
		Expect(page).To(And(
			HaveHTTPStatus(http.StatusOK),
			HaveHTTPHeaderWithValue("Content-Security-Policy", And(
				ContainSubstring("default-src 'none'"), ContainSubstring("frame-ancestors 'none'"),
				ContainSubstring("trusted-types 'none'"), Not(ContainSubstring("unsafe")))),
			HaveHTTPBody(ContainSubstring("<title>Offstage</title>")),
		))
		page.Request.Header.Set("If-None-Match", page.Header.Get("ETag"))
		Expect(http.DefaultClient.Do(page.Request)).To(HaveHTTPStatus(http.StatusNotModified))
		Expect(http.Get(s.Manager.URL + "/console/lib/")).To(HaveHTTPStatus(http.StatusNotFound))
	})

	It("asks for a token, and offers its owner what they may do and no more", func() {
		s.askApproval("first", "{service: checkout}")
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "backgroundtasks", "get", "list")).To(Succeed())
		t := newTab(s.Manager.URL + s.place("inbox"))
		t.signIn("stale")
		t.sees("[role=alert]", "does not accept that token")
		t.inspect("sign-in")

		t.signIn("Bearer " + s.Stack.User.Token + " ")
		t.sees("article", "checkout", "You may not answer this")
		Expect(t.texts("article button")()).To(BeEmpty())
		By("keeping up although the viewer may not watch")
		s.askApproval("second", "{service: search}")
		t.sees("article", "search")
		t.reload()
		t.click("h2 a", "deploy")
		t.sees("article", "checkout", "History")
		Expect(t.texts("article button")()).To(BeEmpty())
		Expect(t.eval(`location.href + document.cookie + JSON.stringify(localStorage)`)()).
			NotTo(ContainSubstring(s.Stack.User.Token))

		By("choosing a namespace for somebody who may not see them all")
		t.eval(`location.assign("#/inbox")`)()
		Eventually(t.eval("location.hash")).Should(ContainSubstring("namespace="))
		Expect(t.texts("option")()).To(And(ContainElement(s.Namespace), Not(ContainElement("All namespaces"))))

		t.click("button", "Sign out")
		t.patient().MustElement("input[name=token]")
	})

	It("says plainly that a namespace is wrong, offers a choice, and keeps the filters", func() {
		s.askApproval("first", "{service: checkout}")
		t := s.open("tasks")
		for namespace, message := range map[string]string{"My%20NS": "is not a namespace", "absent": "does not exist"} {
			t.eval(`location.assign("#/inbox?namespace=` + namespace + `")`)()
			t.sees("[role=alert]", message)
			Expect(t.texts("main")()).NotTo(ContainElement(MatchRegexp(`Nothing waits|\[a-z`)))
		}
		t.eval(`location.assign("#/tasks?namespace=absent&status=suspended&toolName=deploy")`)()
		t.sees("[aria-current=page]", "Tasks")
		t.sees("[role=alert]", "does not exist")
		t.seesNo(".stale")
		t.inspect("namespace")
		t.patient().MustElement("select").MustSelect(s.Namespace)
		t.sees("tbody tr", "checkout")
		Expect(t.texts("input[name=toolName], .chips [aria-current]")()).To(ConsistOf("Suspended", "deploy"))
	})

	It("works behind TLS", func() {
		// A manager that never runs holds a port that nobody else will take.
		address := strings.TrimPrefix(must(s.Stack.NewManager(s.Manager.Binary)).URL, "http://")
		s = newScene("--gateway-tls-bind-address="+address, "--tls-secret=offstage-system/offstage-ca")
		t := newTab("https://" + address + s.place("chat/NS/helper"))
		t.signIn(s.Stack.Admin.Token)
		t.say("Ship it.")
		s.Step().Call("deploy", `{"service":"search"}`)
		s.Step().Say("That needs ", "your approval.")
		t.sees(".message", "That needs your approval.")
		t.click("button", "Approve")
		Expect(s.deploy.Next().Body).To(ContainSubstring("search"))
		Expect(t.eval(`performance.getEntriesByType("navigation")[0].nextHopProtocol`)()).To(Equal("h2"))
	})

	It("keeps what models and tools say as text", func() {
		const markup = `<img src=x onerror=document.title=1><b id=injected>bold</b>`
		s.Run("hostile", "agent: helper, prompt: '"+markup+"', memory: {thread: 'a/b?c#<i>'}")
		s.Step().Reply(scripted.Say(markup).AndCall("research", `{"`+markup+`":"invoice\u202efdp.exe"}`))
		s.Step().Say(markup)
		s.research.Next().Output(markup).Return(`"` + markup + `"`)
		s.Step().Say(markup)
		s.RunIn("hostile", v1alpha1.PhaseCompleted)

		t := s.open("runs")
		seesText := func(selector string) {
			GinkgoHelper()
			t.sees(selector, markup)
			Expect(t.texts("#injected, main img")()).To(BeEmpty())
		}
		seesText("td")
		t.click(".row-link", "helper")
		seesText(".split .text")
		seesText(".markdown")
		t.click(".lane", "research")
		seesText(".log")
		seesText("dt")
		t.sees("dd", `invoice\u202efdp.exe`)
		t.click("a", "Conversation")
		seesText("[data-role=user]")
		seesText("[data-role=assistant]")
	})
})
