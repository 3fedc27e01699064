package netguard_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/internal/netguard"
)

func setProxies(plain, secure, except string) {
	for name, value := range map[string]string{"HTTP_PROXY": plain, "HTTPS_PROXY": secure, "NO_PROXY": except} {
		GinkgoT().Setenv(name, value)
		GinkgoT().Setenv(strings.ToLower(name), value)
	}
}

func listen(start func(http.Handler) *httptest.Server, handler http.HandlerFunc) *httptest.Server {
	server := start(handler)
	DeferCleanup(server.Close)
	return server
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

func bundleOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func get(ctx context.Context, client *http.Client, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	Expect(err).NotTo(HaveOccurred())
	return client.Do(request)
}

var _ = Describe("The choice of a proxy", func() {
	guard := strict.WithHosts(map[string]string{
		"shop.default": "10.96.0.9", "public.test": "203.0.113.9", "link.test": "169.254.0.9", "self.test": "127.0.0.1",
	})
	BeforeEach(func() { setProxies("plain.test:1", "http://secure.test:2", ".corp.test,198.51.100.0/24") })

	DescribeTable("is", func(url, proxy string) { Expect(guard.ProxyFor(url)).To(Equal(proxy)) },
		EntryDescription("%[2]q for %[1]s"),
		Entry(nil, "http://unknown.test", "plain.test:1"),
		Entry(nil, "https://public.test", "secure.test:2"),
		Entry(nil, "https://203.0.113.9", "secure.test:2"),
		Entry(nil, "https://api.corp.test", ""),
		Entry(nil, "https://198.51.100.7", ""),
		Entry(nil, "http://shop:8080", ""),
		Entry(nil, "http://shop.default", ""),
		Entry(nil, "http://shop.default.svc", ""),
		Entry(nil, "http://Shop.default.svc.Cluster.Local.", ""),
		Entry(nil, "http://10.1.2.3", ""),
		Entry(nil, "http://100.64.0.9", ""),
		Entry(nil, "http://[fd12::1]", ""),
		Entry(nil, "http://127.0.0.1", ""),
	)

	DescribeTable("keeps the address rules", func(url string) {
		Expect(guard.ProxyFor(url)).Error().To(MatchError(netguard.ErrForbidden))
	},
		Entry("for a literal", "http://169.254.0.9"),
		Entry("for a name that resolves here", "https://link.test"),
		Entry("for a name of loopback", "https://self.test"),
		Entry("for an address in short form", "http://127.1"),
		Entry("for an address in hexadecimal", "http://0x7f.0x1"),
	)
})

var _ = Describe("A real proxy on loopback", Ordered, func() {
	var proxy *gexec.Session
	var address string
	var client *http.Client
	// Only the proxy takes this name, which httptest's certificate has, to loopback.
	named := func(server *httptest.Server) string {
		return strings.Replace(server.URL, "127.0.0.1", "tool.example.com", 1)
	}

	BeforeAll(func() {
		if _, err := exec.LookPath("tinyproxy"); err != nil {
			Skip("make tinyproxy installs the proxy")
		}
		free := httptest.NewServer(nil)
		address = free.Listener.Addr().String()
		free.Close()
		_, port, _ := net.SplitHostPort(address)
		hosts, config := filepath.Join(GinkgoT().TempDir(), "hosts"), filepath.Join(GinkgoT().TempDir(), "config")
		Expect(os.WriteFile(hosts, []byte("127.0.0.1 tool.example.com\n"), 0o600)).To(Succeed())
		settings := fmt.Appendf(nil, "Listen 127.0.0.1\nPort %s\nTimeout 60\nLogLevel Info\nBasicAuth ada sesame\n",
			port)
		Expect(os.WriteFile(config, settings, 0o600)).To(Succeed())

		command := exec.Command("tinyproxy", "-d", "-c", config)
		command.Env = []string{"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_HOSTS=" + hosts}
		var err error
		proxy, err = gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { proxy.Kill().Wait("1m") })
		Eventually(proxy, "1m").Should(gbytes.Say("Accepting connections"))
		Expect(string(proxy.Err.Contents())).NotTo(ContainSubstring("cannot be preloaded"))
	})

	signIn := func(password string) {
		url := "http://ada:" + password + "@" + address
		setProxies(url, url, "")
		client = strict.WithHosts(nil).Client()
	}
	BeforeEach(func() { signIn("sesame") })

	It("carries plain HTTP", func(ctx SpecContext) {
		Expect(get(ctx, client, named(listen(httptest.NewServer, hello)))).
			To(And(HaveHTTPBody("hello"), HaveHTTPHeaderWithValue("Via", ContainSubstring("tinyproxy"))))
	})

	It("tunnels HTTPS to a private authority", func(ctx SpecContext) {
		server := listen(httptest.NewTLSServer, hello)
		Expect(get(netguard.WithCABundle(ctx, bundleOf(server)), client, named(server))).To(HaveHTTPBody("hello"))
		Eventually(proxy, "1m").Should(gbytes.Say("CONNECT tool.example.com"))
	})

	It("goes to the URL's host, whatever the Host header says", func() {
		request, err := http.NewRequest(http.MethodGet, named(listen(httptest.NewServer, hello)), nil)
		Expect(err).NotTo(HaveOccurred())
		request.Host = listen(httptest.NewServer, http.NotFound).Listener.Addr().String()
		Expect(client.Do(request)).To(HaveHTTPBody("hello"))
	})

	It("is no excuse for a URL on loopback, not even its own", func(ctx SpecContext) {
		Expect(get(ctx, client, "http://"+address)).Error().To(MatchError(netguard.ErrForbidden))
	})

	It("is named when it refuses, without the password", func(ctx SpecContext) {
		signIn("mistaken")
		Expect(get(ctx, client, named(listen(httptest.NewTLSServer, hello)))).Error().
			To(MatchError(And(ContainSubstring("the proxy "+address+" answered 40"),
				Not(ContainSubstring("mistaken")))))
	})
})

var _ = Describe("A CA bundle", func() {
	It("serves only the requests that carry it", func(ctx SpecContext) {
		server, client := listen(httptest.NewTLSServer, hello), local.Client()
		Expect(get(netguard.WithCABundle(ctx, bundleOf(server)), client, server.URL)).To(HaveHTTPBody("hello"))
		Expect(get(ctx, client, server.URL)).Error().To(MatchError(ContainSubstring("unknown authority")))
	})
})

var _ = DescribeTable("A redirect within an origin", func(status int, to string, want int) {
	server := listen(httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/new" {
			http.Redirect(w, r, strings.Replace(to, "HOST", r.Host, 1), status)
		} else if _, password, _ := r.BasicAuth(); password != "sesame" || string(body) != "{}" {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	url := strings.Replace(server.URL, "//", "//ada:sesame@", 1)
	Expect(netguard.FollowWithinOrigin(local.Client()).Post(url, "", strings.NewReader("{}"))).To(HaveHTTPStatus(want))
},
	Entry("is followed for 307", 307, "/new", 200),
	Entry("is followed for 308, with the credentials", 308, "http://HOST/new", 200),
	Entry("is not followed for 302", 302, "/new", 302),
	Entry("is not followed to another scheme", 307, "https://HOST/new", 307),
	Entry("is not followed for ever", 307, "/again", 307),
)
