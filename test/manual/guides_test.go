package manual_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The guide to a slow job", func() {
	It("follows a job through a crash, and gives one to an agent", func() {
		r, guide := newReader(), page(read("docs/guides/slow-job.md"))
		standin, address, setup := r.startTutorial()

		// The job makes no progress until the manager has been killed, however long that takes.
		var killed atomic.Bool
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(address)))
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodGet && !killed.Load() {
				w.WriteHeader(http.StatusAccepted)
				return
			}
			proxy.ServeHTTP(w, request)
		}))
		DeferCleanup(service.Close)
		setup = strings.ReplaceAll(setup, address, service.URL)

		r.run(setup, guide.between("## 1.", "## 3.").commands())
		Eventually(r.Manager.Exited()).Should(BeClosed())
		killed.Store(true)
		r.Restart()

		rest := guide.between("## 3.", "")
		Expect(r.run(setup, rest.commands())).To(And(MatchRegexp(`"percent": ?75`), ContainSubstring(rest.output())))
		Expect(must(r.GetTask("trial")).Status.Attempt).To(BeEquivalentTo(1))
		Expect(logged(standin, "Exporting")).To(HaveExactElements(`"customers"`, `"orders"`))
	})
})

var _ = Describe("The guide to approvals", func() {
	It("lets only the lead approve, and runs nothing that is denied", func() {
		r := newReader()
		standin, _, setup := r.startTutorial()

		Expect(r.run(setup, page(read("docs/guides/approval.md")).commands())).To(And(
			ContainSubstring("The deploy completed: v4 is live in staging"),
			MatchRegexp(`:developer.*backgroundtasks.*\nThe developer may not.`),
			MatchRegexp(`(?s)needs approval.*"version": "v4"`),
			ContainSubstring("approved by system:serviceaccount:%s:lead", r.Namespace),
			MatchRegexp("The deploy failed: .*Not on a Friday"),
		))
		Expect(logged(standin, "Deploying")).To(HaveExactElements(`"v4" to "staging"`, `"v4" to "production"`))
		Eventually(logged).WithArguments(standin, "Notified:").
			Should(ConsistOf(ContainSubstring(`"runId":"v4"`), ContainSubstring(`"runId":"v5"`)))
	})
})

var _ = Describe("Every guide", func() {
	It("is read by a spec", func() {
		files := os.DirFS(root)
		var specs strings.Builder
		for _, path := range must(fs.Glob(files, "test/*/*_test.go")) {
			specs.WriteString(read(path))
		}
		for _, guide := range must(fs.Glob(files, "docs/guides/*.md")) {
			Expect(strings.Contains(specs.String(), guide+`"`)).To(BeTrue(), "no spec reads %s", guide)
		}
	})
})
