package mcp_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/runner/mcp"
)

// startNode runs a script in test/node, and returns the URL that it prints.
func startNode(script string, args ...string) (*gexec.Session, string) {
	GinkgoHelper()
	script, err := filepath.Abs(filepath.Join("../../test/node", script))
	Expect(err).NotTo(HaveOccurred())
	command := exec.Command("node", append([]string{script}, args...)...)
	// One of the reference server's tools returns its environment.
	command.Dir = GinkgoT().TempDir()
	command.Env = []string{"HOME=" + command.Dir, "PATH=" + os.Getenv("PATH")}
	// A gateway stops when its input ends.
	_, err = command.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	server, err := gexec.Start(command, nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred(), "make test provides Node and the packages in test/node")
	DeferCleanup(func() { server.Terminate().Wait() })
	address := regexp.MustCompile(`http://\S+/mcp`)
	url := func() []byte { return address.Find(append(server.Out.Contents(), server.Err.Contents()...)) }
	Eventually(url).ShouldNot(BeNil(), "make node installs the server")
	return server, string(url())
}

// shownBy calls a tool for a thread, and returns what the model gets.
func shownBy(ctx context.Context, subject *mcp.Runner, thread, url, member, args string) chat.Shown {
	GinkgoHelper()
	outcome, err := subject.Run(ctx, attemptIn(thread, url, member, args))
	shown := chat.Shown{Result: json.RawMessage(completed(outcome, err))}
	if outcome.Shown != nil {
		Expect(json.Unmarshal(outcome.Shown, &shown)).To(Succeed())
	}
	return shown
}

func expectUsableSchemas(ctx context.Context, url string) {
	GinkgoHelper()
	status := follow(ctx, newRunner(), toolAt(url), nil)
	Eventually(status).ShouldNot(BeEmpty())
	tools, _ := status()
	for _, tool := range tools {
		Expect(schema.Compile(schema.Normalize(tool.InputSchema))).NotTo(BeNil(), tool.Name)
		Expect(schema.Compile(schema.Normalize(tool.OutputSchema))).Error().NotTo(HaveOccurred(), tool.Name)
	}
}

var _ = Describe("Playwright's server", func() {
	It("keeps a thread's page from call to call, and shows it as an image", func(ctx SpecContext) {
		browser, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
		Expect(err).NotTo(HaveOccurred(), "make chromium installs it")
		page := listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<h1>High tide at noon</h1>")
		}))
		_, url := startNode("node_modules/@playwright/mcp/cli.js", "--host=127.0.0.1", "--port=0", "--allowed-hosts=*",
			"--headless", "--isolated", "--no-sandbox", "--executable-path="+browser, "--timeout-action=60000",
			// Whatever the browser asks for, it gets the page.
			"--proxy-server="+page.URL)
		expectUsableSchemas(ctx, url)

		subject := newRunner()
		shownBy(ctx, subject, "a", url, "browser_navigate", fmt.Sprintf(`{"url":%q}`, page.URL))
		Expect(string(shownBy(ctx, subject, "a", url, "browser_snapshot", `{}`).Result)).
			To(ContainSubstring("High tide"))
		Expect(string(shownBy(ctx, subject, "b", url, "browser_snapshot", `{}`).Result)).
			To(ContainSubstring("about:blank"))

		shot := shownBy(ctx, subject, "a", url, "browser_take_screenshot", `{"type":"png"}`)
		Expect(shot.Images).To(ConsistOf(HaveField("Data", HavePrefix("\x89PNG"))))
		Expect(len(shot.Result)).To(BeNumerically("<", 2<<10))
	})
})

var _ = Describe("The filesystem server", func() {
	It("shows a text once, and an image with no base64", func(ctx SpecContext) {
		folder := GinkgoT().TempDir()
		picture := append([]byte("GIF89a"), bytes.Repeat([]byte{1}, 300<<10)...)
		Expect(os.WriteFile(filepath.Join(folder, "a.gif"), picture, 0o600)).To(Succeed())
		_, url := startNode("filesystem.mjs", folder)
		expectUsableSchemas(ctx, url)

		subject := newRunner()
		shownBy(ctx, subject, "a", url, "write_file", fmt.Sprintf(`{"path":"%s/a.txt","content":"Dear Ada"}`, folder))
		letter := shownBy(ctx, subject, "a", url, "read_text_file", fmt.Sprintf(`{"path":"%s/a.txt"}`, folder))
		Expect(letter.Result).To(MatchJSON(`{"content":"Dear Ada"}`))

		image := shownBy(ctx, subject, "a", url, "read_media_file", fmt.Sprintf(`{"path":"%s/a.gif"}`, folder))
		Expect(image.Images).To(ConsistOf(chat.Image{MediaType: "image/gif", Data: picture}))
		Expect(len(image.Result)).To(BeNumerically("<", 1<<10))
	})
})
