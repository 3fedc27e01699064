package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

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
		expiring, demoted := newTab(s.Manager.URL+s.place("inbox")), newTab(s.Manager.URL+s.place("inbox"))
		expiring.signIn(token)
		expiring.fill("input[name=reason]", "Ada's draft")
		demoted.signIn(s.newAccount("bob"))
		demoted.sees("article", "checkout")
		s.Kubectl("delete", "serviceaccount/ada", "rolebinding/bob")

		By("dropping what a viewer may no longer see")
		demoted.sees("[role=alert]", "may not")
		demoted.seesNo("article")
		Eventually(demoted.eval("document.title")).Should(Equal("Offstage"))

		By("asking for another token, and showing its owner nothing of the first")
		expiring.sees("[role=alert]", "may have expired")
		Expect(expiring.eval("document.title")()).To(Equal("Offstage"))
		expiring.eval(`void new MutationObserver(() => {
			window.leaked ||= document.body.innerText.includes("checkout");
		}).observe(document.body, {childList: true, subtree: true})`)()
		expiring.signIn(s.Stack.User.Token)
		expiring.sees("[role=alert]", `"user" may not`)
		Expect(expiring.eval("window.leaked")()).To(BeFalse())
		Expect(expiring.eval("JSON.stringify(sessionStorage)")()).NotTo(ContainSubstring("Ada's draft"))

		By("taking fresh credentials from the kubeconfig, and never asking for a token")
		plugin.sees("[role=alert]", "kubeconfig")
		plugin.seesNo("article, input[name=token]")
		s.writeKubeconfig(kubeconfig, s.Stack.Admin.Token)
		plugin.click("button", "Try again")
		plugin.sees("article", "checkout")
		plugin.sees(".user", "admin")
	})
})
