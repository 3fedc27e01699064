package chart

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/e2e/cluster"
)

const gatedToolManifest = `{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: dig},
  spec: {http: {url: "http://%s"}, requireApproval: true}}`

const gatedTaskManifest = `{apiVersion: offstage.dev/v1alpha1, kind: BackgroundTask, metadata: {name: gated},
  spec: {tool: dig}}`

var _ = It("The plugin finds the gateway unaided, and serves the console", Serial, func(ctx context.Context) {
	// Another suite may have left the role of a manager that runs outside the cluster, which would be found first.
	if cluster.Kubectl(ctx, "", "delete", "clusterrolebinding", "offstage-manager", "--ignore-not-found") != "" {
		DeferCleanup(func(ctx context.Context) {
			cluster.Kubectl(ctx, "", "apply", "--server-side", "--filename", cluster.Path("config/rbac/role_binding.yaml"))
		})
	}
	team := cluster.NewNamespace(ctx)
	addVolume(ctx, team.Name)
	newRelease(ctx).install(ctx, current())
	team.Kubectl(ctx, fmt.Sprintf(gatedToolManifest, cluster.FreeAddress()), "apply", "--filename=-")
	team.Kubectl(ctx, gatedTaskManifest, "apply", "--filename=-")
	team.Kubectl(ctx, "", "wait", "backgroundtask/gated", "--for=jsonpath={.status.phase}=Suspended", "--timeout=2m")

	Expect(cluster.Kubectl(ctx, "", "offstage", "inbox", "--namespace", team.Name)).To(ContainSubstring("gated"))

	console := exec.Command("kubectl-offstage", "console", "--open=false", "--namespace", team.Name)
	console.Stderr = GinkgoWriter
	lines := bufio.NewReader(must(console.StdoutPipe()))
	Expect(console.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = console.Process.Kill()
		_ = console.Wait()
	})
	link := must(url.Parse(strings.TrimSpace(must(lines.ReadString('\n')))))
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	get := func(address string) *http.Response {
		GinkgoHelper()
		response := must(browser.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))))
		DeferCleanup(response.Body.Close)
		Expect(response).To(HaveHTTPStatus(http.StatusOK))
		return response
	}
	get(link.String())
	get("http://" + link.Host + "/console/")
	api := "http://" + link.Host + "/namespaces/" + team.Name + "/api"
	frames := bufio.NewScanner(get(api + "/watch?changes=questions").Body)
	readUntil := func(text string) {
		GinkgoHelper()
		for !strings.Contains(frames.Text(), text) {
			Expect(frames.Scan()).To(BeTrue(), "the watch ended before %s", text)
		}
	}
	readUntil(`"type":"ready"`)
	cluster.Kubectl(ctx, "", "offstage", "deny", "gated", "--namespace", team.Name)
	readUntil(`"approved":false`)
}, SpecTimeout(4*time.Minute))
