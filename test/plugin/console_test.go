package plugin_test

import (
	"bufio"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("console", func() {
	var p process
	var link, origin, api string

	start := func(args ...string) {
		p = offstage(append([]string{"console", "--open=false"}, args...)...)
		Eventually(p.stdout).Should(HaveSuffix("\n"))
		link = strings.TrimSpace(p.stdout())
		parsed, err := url.Parse(link)
		Expect(err).NotTo(HaveOccurred())
		origin = "http://" + parsed.Host
		api = origin + "/namespaces/" + w.Namespace + "/api"
	}
	BeforeEach(func() {
		newWorld()
		start()
	})

	get := func(address string, headers ...string) *http.Response {
		GinkgoHelper()
		request, err := http.NewRequestWithContext(w.StreamContext(), http.MethodGet, address, nil)
		Expect(err).NotTo(HaveOccurred())
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			request.Header.Set(name, value)
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(response.Body.Close)
		return response
	}
	signIn := func() string {
		GinkgoHelper()
		response := get(link)
		Expect(response).To(HaveHTTPBody(ContainSubstring("/console/#/inbox?namespace=" + w.Namespace)))
		cookie := response.Cookies()[0]
		Expect(cookie).To(And(HaveField("HttpOnly", true), HaveField("SameSite", http.SameSiteStrictMode)))
		return "Cookie: " + cookie.Name + "=" + cookie.Value
	}

	It("acts as the user for its own page alone, and passes streams on as they come", func() {
		Expect(origin).To(HavePrefix("http://127.0.0.1:"))
		Expect(get(origin + "/sign-in?key=guess")).To(HaveHTTPStatus(http.StatusForbidden))
		cookie := signIn()
		Expect(get(api+"/runs", cookie, "Origin: "+origin, "Sec-Fetch-Site: same-origin")).To(HaveHTTPStatus(http.StatusOK))
		for _, headers := range [][]string{
			{}, {cookie + "x"}, {cookie, "Host: rebound.example"}, {cookie, "Origin: http://127.0.0.1:1"}, {cookie, "Origin: null"}, {cookie, "Sec-Fetch-Site: same-site"},
		} {
			Expect(get(api+"/runs", headers...)).To(HaveHTTPStatus(http.StatusForbidden), "%q", headers)
		}

		events := bufio.NewScanner(get(api+"/background-tasks/stream", cookie).Body)
		w.Tool("research", world.Background)
		w.Task("job", "tool: research")
		for !strings.Contains(events.Text(), `"taskId":"job"`) {
			Expect(events.Scan()).To(BeTrue())
		}
		p.Interrupt()
		p.exits(0)
	})

	It("opens a page that somebody passed on, and takes nothing else from its address", func() {
		Expect(get(origin + "/console/")).To(HaveHTTPBody(ContainSubstring("kubectl offstage console 'URL'")))
		start("http://127.0.0.1:1/console/#/runs/first?namespace=team")
		Expect(get(link)).To(HaveHTTPBody(ContainSubstring(`url=/console/#/runs/first?namespace=team"`)))
		Expect(offstage("console", "runs").refuses()).To(ContainSubstring("must be the address of a page"))
	})

	It("says what to do when its token is revoked, and goes on with the next one of the same context", func() {
		w.Kubectl("create", "serviceaccount", "approver")
		w.Kubectl("create", "rolebinding", "approver", "--clusterrole=cluster-admin",
			"--serviceaccount="+w.Namespace+":approver")
		config, err := clientcmd.LoadFromFile(w.Stack.Admin.Kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		own, path := config.Contexts[config.CurrentContext], filepath.Join(GinkgoT().TempDir(), "config")
		signInToCluster := func(args ...string) {
			token := w.Kubectl(append([]string{"create", "token", "approver"}, args...)...)
			config.AuthInfos[own.AuthInfo].Token = strings.TrimSpace(token)
			Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
		}
		w.Secret("session", "key", "value")
		signInToCluster("--bound-object-kind=Secret", "--bound-object-name=session")
		start("--kubeconfig=" + path)
		cookie := signIn()
		me := func() *http.Response { return get(api+"/me", cookie) }
		Expect(me()).To(HaveHTTPStatus(http.StatusOK))

		w.Kubectl("delete", "secret", "session")
		Eventually(me).WithPolling(time.Second).Should(And(HaveHTTPStatus(http.StatusForbidden),
			HaveHTTPHeaderWithValue("Offstage-Console-Proxy", "credentials"),
			HaveHTTPBody(ContainSubstring("Sign in to the cluster again"))))

		config.AuthInfos["admin"] = &clientcmdapi.AuthInfo{Token: w.Stack.Admin.Token}
		config.Contexts["other"] = &clientcmdapi.Context{Cluster: own.Cluster, AuthInfo: "admin"}
		config.CurrentContext = "other"
		signInToCluster()
		request, err := http.NewRequestWithContext(w.Ctx, http.MethodPost, api+"/memory/threads",
			strings.NewReader(`{"title": "Kept"}`))
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Cookie", strings.TrimPrefix(cookie, "Cookie: "))
		response, err := http.DefaultClient.Do(request)
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response).To(HaveHTTPBody(ContainSubstring(`"title":"Kept"`)))
		Expect(me()).To(HaveHTTPBody(ContainSubstring(":approver")))
	})

	It("stops when a second browser brings the link", func() {
		Expect(get(link, signIn())).To(HaveHTTPStatus(http.StatusOK))
		Expect(get(link)).To(And(HaveHTTPStatus(http.StatusForbidden), WithTransform((*http.Response).Cookies, BeEmpty())))
		p.exits(1)
		Expect(p.stderr()).To(ContainSubstring("opened a second time"))
	})
})
