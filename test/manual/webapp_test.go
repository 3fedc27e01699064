package manual_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/browser"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var webappPicture = flag.String("webapp.screenshot", "", "A file for a picture of examples/webapp.")

// shopPage is a tab with examples/webapp.
type shopPage struct{ *rod.Page }

func (p shopPage) find(selector, text string) *rod.Element {
	return p.Timeout(world.Patience).MustElementR(selector, text)
}

func (p shopPage) signIn(name string) {
	p.find("button", "Sign in").MustClick()
	p.Timeout(world.Patience).MustElement("input[name=login]").MustInput(name).MustType(input.Enter)
	p.find("header", name)
}

// messages returns the text of each, on one line.
func (p shopPage) messages() (texts []string) {
	for _, text := range p.MustEval(`() => [...document.querySelectorAll("li")].map((item) => item.innerText)`).Arr() {
		texts = append(texts, strings.Join(strings.Fields(text.Str()), " "))
	}
	return texts
}

var _ = Describe("The guide to web apps", func() {
	It("does what it says, in a browser", func() {
		r := newReader()
		blocks := world.ShellBlocks(filepath.Join(root, "docs/guides/web-app.md"))
		Expect(blocks).To(HaveLen(2))
		Expect(world.ShellBlocks(filepath.Join(root, "examples/webapp/README.md"))).To(Equal(blocks[:1]))
		// The reader's directory is no checkout, so their make goes to the real one, with Go's own settings.
		makeInCheckout := fmt.Sprintf(
			`make() { HOME=%s PATH=$PATH:%s PORT=0 OFFSTAGE_MANAGER_PID=%d exec make -C %s "$@"; }`,
			stack.ShellQuote(os.Getenv("HOME")), stack.ShellQuote(os.Getenv("PATH")), r.Manager.PID(),
			stack.ShellQuote(must(filepath.Abs(root))))
		start := r.shell(makeInCheckout + "\n" + blocks[0])
		start.Env = append(os.Environ(), start.Env...)
		app := must(gexec.Start(start, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { Eventually(app.Terminate()).Should(gexec.Exit()) })
		Eventually(app, 5*world.Patience).Should(gbytes.Say(servedURL.String()))

		chromium, err := browser.Start()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(chromium.Stop)
		address := captures(servedURL, string(app.Out.Contents()))[0]
		page := shopPage{chromium.MustPage(address).MustSetViewport(800, 640, 1, false)}
		page.signIn("ada")

		By("talking and reloading during the export")
		page.find("button", "Export my orders").MustClick()
		page.find("li", "We can talk meanwhile.")
		page.find("input", "Ask about").MustInput("Hello <b>there</b>").MustType(input.Enter)
		page.find("li", "I can export")
		page.MustReload()
		page.find("li", "That is done: 12 orders sent to ada.")
		// On a slow machine the export may end first, which moves its report to the earlier message.
		exported := append(page.messages(), "Refund order A7.")
		Expect(exported).To(HaveLen(5))
		for _, text := range []string{"orders 12 orders", "Hello <b>there</b>", "I can export", "That is done"} {
			Expect(strings.Count(strings.Join(exported, "\n"), text)).To(Equal(1), "%q in %q", text, exported)
		}

		By("asking for a refund, and for another answer while it waits")
		page.find("button", "Refund order A7").MustClick()
		waiting := append(exported[:5:5], "Refund of order A7 Waiting for our staff I have asked our staff to approve it.")
		Eventually(page.messages).Should(Equal(waiting))
		page.find("button", "Regenerate").MustClick()
		Eventually(r.Runs).Should(And(HaveLen(4), ContainElement(HaveField("Status.Phase", v1alpha1.PhaseSuspended))))
		Eventually(page.messages).Should(Equal(waiting))
		if *webappPicture != "" {
			page.MustScreenshot(*webappPicture)
		}

		By("approving it after a restart of the manager")
		r.Restart()
		r.run(blocks[1])
		refunded := append(exported[:5:5],
			"Refund of order A7 18 euros refunded I have asked our staff to approve it. That is done: 18 euros refunded.")
		Eventually(page.messages).Should(Equal(refunded))
		page.find("button", "Regenerate").MustClick()
		Eventually(page.messages).Should(HaveExactElements(append(exported[:5:5],
			"Refund of order A7 18 euros refunded That is done: 18 euros refunded.")))
		Expect(strings.Count(string(app.Out.Contents()), `refunded order "A7" of "ada"`)).To(Equal(1))

		By("signing in as somebody else")
		page.find("button", "Sign out").MustClick()
		page.signIn("bob")
		Expect(page.messages()).To(BeEmpty())
	})
})
