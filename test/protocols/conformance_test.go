package protocols_test

import (
	"bytes"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/offstage-dev/offstage/test/stack"
)

// promptFor holds the prompt that makes the agent behave as each tool that the kit expects.
var promptFor = map[string]string{
	"test_simple_text": "hello", "test_error_handling": "fail", "test_tool_with_progress": "research",
}

// kitProxy returns a URL for the kit, which can send no token, and calls tools by names that no Agent can have.
// The proxy adds the one and replaces the others. It changes nothing in a response.
func (s scene) kitProxy() string {
	target := must(url.Parse(s.url))
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: s, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		body, _ := io.ReadAll(r.In.Body)
		if prompt := promptFor[gjson.GetBytes(body, "params.name").Str]; prompt != "" {
			body, _ = sjson.SetBytes(body, "params.name", "helper")
			body, _ = sjson.SetBytes(body, "params.arguments.prompt", prompt)
		}
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	DeferCleanup(proxy.Close)
	return proxy.URL + "/mcp"
}

// The kit's other scenarios are of capabilities that the server does not declare, and of content other than text.
var _ = DescribeTable("MCP's conformance kit passes", func(scenario string) {
	s := newScene().obey()
	s.research.Returning("1")
	kit := filepath.Join(must(stack.Root()), "test", "node", "node_modules", ".bin", "conformance")
	command := exec.CommandContext(s.ctx, "node", kit, "server", "--url", s.kitProxy(), "--scenario", scenario)
	command.Dir = GinkgoT().TempDir()
	output, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	Expect(string(output)).To(MatchRegexp(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`))
},
	EntryDescription("%s"),
	Entry(nil, "server-initialize"), Entry(nil, "ping"), Entry(nil, "tools-list"),
	Entry(nil, "tools-call-simple-text"), Entry(nil, "tools-call-error"), Entry(nil, "tools-call-with-progress"),
	Entry(nil, "server-sse-multiple-streams"), Entry(nil, "dns-rebinding-protection"),
)
