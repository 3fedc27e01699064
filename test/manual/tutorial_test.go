package manual_test

import (
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/internal/plugin/locate"
	"github.com/offstage-dev/offstage/internal/plugin/plugintest"
)

// startTutorial follows the tutorial's first step, with which the guides begin too. It returns the stand-in, its URL,
// and the commands that prepare a shell.
func (r *reader) startTutorial() (standin *gexec.Session, url, setup string) {
	GinkgoHelper()
	Expect(plugintest.Install(r.Ctx, r.dir)).To(Succeed())
	Expect(plugintest.Record(r.kubeconfig, locate.Place{URL: r.Manager.URL})).To(Succeed())
	start := page(read("docs/tutorial.md")).between("### With no cluster", "## 2.")
	standin, url = r.serve(regexp.MustCompile("go run [^`]+").FindString(string(start)))
	const usualURL = "http://127.0.0.1:8092"
	Expect(start.commands()).To(ContainSubstring(usualURL))
	return standin, url, strings.ReplaceAll(start.commands(), usualURL, url)
}

// logged returns the rest of each line in which the stand-in has logged a word.
func logged(standin *gexec.Session, word string) []string {
	return captures(regexp.MustCompile(word+" (.*)"), string(standin.Err.Contents()))
}

var _ = Describe("The tutorial", func() {
	It("gets from nothing to an approved task, with no cluster", func() {
		r, tutorial := newReader(), page(read("docs/tutorial.md"))
		standin, _, setup := r.startTutorial()

		Expect(r.run(setup, tutorial.between("## 2.", "## 4.").commands())).
			To(MatchRegexp(`(?s)needs approval.*"version": "v2"`))
		Expect(logged(standin, "Deploying")).To(BeEmpty())

		r.Restart()

		approval := tutorial.between("## 5.", "")
		Expect(r.run(setup, approval.commands())).
			To(And(ContainSubstring("3 of 3 replicas updated"), HaveSuffix(approval.output())))
		Expect(logged(standin, "Deploying")).To(ConsistOf(`"v2" to "production"`))
	})

	It("has a stand-in that the API server accepts under the restricted standard", func() {
		w := site.New()
		w.Kubectl("label", "namespace", w.Namespace, "pod-security.kubernetes.io/warn=restricted")
		Expect(w.Kubectl("apply", "--warnings-as-errors", "--filename", root+"/examples/tutorial/standin.yaml")).To(
			ContainSubstring("service/standin created"))
	})
})
