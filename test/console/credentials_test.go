package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/offstage-dev/offstage/internal/plugin/locate"
	"github.com/offstage-dev/offstage/internal/plugin/plugintest"
)

// newAccount makes a service account that may use the console in the spec's namespace, and returns its token.
func (s scene) newAccount(name string) string {
	GinkgoHelper()
	s.Kubectl("create", "serviceaccount", name)
	s.Kubectl("create", "rolebinding", name, "--clusterrole=offstage-client", "--serviceaccount="+s.Namespace+":"+name)
	return strings.TrimSpace(s.Kubectl("create", "token", name))
}

// writeKubeconfig writes a kubeconfig that signs in with a token, and says where the gateway is.
func (s scene) writeKubeconfig(path, token string) {
	GinkgoHelper()
	config := must(clientcmd.LoadFromFile(s.Stack.User.Kubeconfig))
	for _, user := range config.AuthInfos {
		user.Token = token
	}
	Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	Expect(plugintest.Record(path, locate.Place{URL: s.Manager.URL})).To(Succeed())
}

// openThroughPlugin runs kubectl offstage console for the URL of a page, and opens the link that it prints.
func (s scene) openThroughPlugin(kubeconfig, page string) tab {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(plugintest.Install(s.Ctx, dir)).To(Succeed())
	plugin := exec.Command(filepath.Join(dir, "kubectl-offstage"), "console", "--open=false", page)
	plugin.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	session := must(gexec.Start(plugin, nil, GinkgoWriter))
	DeferCleanup(func() { session.Kill() })
	Eventually(session).Should(gbytes.Say("\n"))
	return newTab(strings.TrimSpace(string(session.Out.Contents())))
}

// The cluster and the gateway each remember a token or a right for ten seconds, so one spec shares that wait.
var _ = Describe("Credentials that lapse while a page is open", func() {
	It("leave nothing of the page behind, and say what to do", func() {
		s := newScene()
		s.askApproval("first", "{service: checkout}")
		kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		token := s.newAccount("ada")
		s.writeKubeconfig(kubeconfig, token)

		By("opening a URL that somebody has passed on")
		plugin := s.openThroughPlugin(kubeconfig, "http://127.0.0.1:1"+s.place("tasks/NS/first"))
		plugin.sees("article", "checkout", "History")
		inbox := s.Manager.URL + s.place("inbox")
		expiring, revoked, demoted := newTab(inbox), newTab(inbox), newTab(inbox)
		lasting := s.newAccount("cleo")
		expiring.signIn(shortLived(lasting, 15*time.Second))
		expiring.fill("input[name=reason]", "Cleo's draft")
		revoked.signIn(token)
		revoked.fill("input[name=reason]", "Ada's draft")
		demoted.signIn(s.newAccount("bob"))
		demoted.sees("article", "checkout")
		s.Kubectl("delete", "serviceaccount/ada", "rolebinding/bob")

		By("dropping what a viewer may no longer see")
		demoted.sees("[role=alert]", "may not")
		demoted.seesNo("article")
		Eventually(demoted.eval("document.title")).Should(Equal("Offstage"))

		By("asking for another token, and showing its owner nothing of the first")
		revoked.sees("[role=alert]", "does not accept that token")
		Expect(revoked.eval("document.title")()).To(Equal("Offstage"))
		revoked.eval(`void new MutationObserver(() => {
			window.leaked ||= document.body.innerText.includes("checkout");
		}).observe(document.body, {childList: true, subtree: true})`)()
		revoked.signIn(s.Stack.User.Token)
		revoked.sees("[role=alert]", `"user" may not`)
		Expect(revoked.eval("window.leaked")()).To(BeFalse())
		Expect(revoked.eval("JSON.stringify(sessionStorage)")()).NotTo(ContainSubstring("Ada's draft"))

		By("taking fresh credentials from the kubeconfig, and never asking for a token")
		plugin.sees("[role=alert]", "kubeconfig")
		plugin.seesNo("article, input[name=token]")
		s.writeKubeconfig(kubeconfig, s.Stack.Admin.Token)
		plugin.click("button", "Try again")
		plugin.sees("article", "checkout")
		plugin.sees(".user", "admin")

		By("noticing on an idle page that a token has expired, and giving its owner their draft back")
		expiring.sees("[role=alert]", "may have expired")
		expiring.seesNo("article")
		Expect(expiring.eval("document.title")()).To(Equal("Offstage"))
		expiring.signIn(lasting)
		Eventually(expiring.texts("input[name=reason]")).Should(ConsistOf("Cleo's draft"))
	})
})

var _ = Describe("A change of user", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	// becomeBob changes the proxy's credentials, and has the page ask who its user is.
	becomeBob := func(t tab, token string) {
		GinkgoHelper()
		t.proxy.token.Store(&token)
		t.patient().MustElement("select").MustFocus()
		t.sees(".user", "bob")
	}

	It("neither sends nor shows the messages that the first user had queued", func() {
		bob := s.newAccount("bob")
		t := s.open("chat/NS/helper/shared")
		t.sees("main", "Say something")
		release := t.proxy.hold("/stream-until-idle")
		t.say("Hello.")
		t.say("A secret.")
		Eventually(t.proxy.takeRequests).Should(ContainElement(HaveSuffix("/stream-until-idle")))
		becomeBob(t, bob)
		release()
		s.Step().Say("Hello to you.")
		t.sees(".message", "Hello to you.")

		t.say("This is Bob.")
		Expect(s.Step().Say("Welcome.").Last().Text).To(Equal("This is Bob."))
		t.reload()
		Eventually(t.texts(spoken)).Should(HaveExactElements("Hello.", "Hello to you.", "This is Bob.", "Welcome."))
	})

	It("does not show the refusal of what the first user had asked for", func() {
		bob := s.newAccount("bob")
		s.askApproval("secret", "{service: checkout}")
		t := s.open("tasks/NS/secret")
		release := t.proxy.hold("/cancel")
		t.click("button", "Cancel task")
		s.Kubectl("delete", "backgroundtask", "secret")
		// The gateway refuses to cancel a task that was replaced.
		s.askApproval("secret", "{service: billing}")
		t.click(".tabs a", "Inbox")
		becomeBob(t, bob)
		release()
		Eventually(t.eval(`performance.getEntriesByType("resource").some(e => e.name.includes("/cancel"))`)).
			Should(BeTrue())
		s.askApproval("later", "{service: search}")
		t.sees("article", "search")
		Expect(t.texts(".notice")()).To(BeEmpty())
	})

	It("empties a page that comes back from the browser's cache", func() {
		s.askApproval("first", "{service: checkout}")
		t := s.open("inbox")
		t.sees("article", "checkout")
		const restore = `dispatchEvent(new PageTransitionEvent("pageshow", {persisted: true})) && document.body.innerText`
		Expect(t.eval(restore)()).NotTo(Or(ContainSubstring("checkout"), ContainSubstring("admin")))
		t.sees("article", "checkout")
	})
})
