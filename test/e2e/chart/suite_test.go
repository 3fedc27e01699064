// Package chart installs the Helm chart on a real node, and uses it as its manual says.
package chart

import (
	"bufio"
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/e2e/cluster"
	"github.com/offstage-dev/offstage/test/stack"
)

func TestChart(t *testing.T) { cluster.RunSuite(t, "The chart") }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// release is the chart in a namespace of its own. Its name keeps it from the roles that other suites apply.
type release struct{ cluster.Namespace }

const releaseName = "offstage-e2e"

func newRelease(ctx context.Context) release {
	r := release{cluster.NewNamespace(ctx)}
	DeferCleanup(r.remove)
	return r
}

func (r release) remove(ctx context.Context) {
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Print(r.Kubectl(ctx, "", "get", "pods,persistentvolumeclaims,events"))
		const managers = "--selector=app.kubernetes.io/name=offstage"
		GinkgoWriter.Print(r.Kubectl(ctx, "", "logs", managers, "--tail=60", "--ignore-errors"))
	}
	r.uninstall(ctx)
}

func (r release) helm(ctx context.Context, args ...string) {
	GinkgoHelper()
	output, err := exec.CommandContext(ctx, "helm", append(args, "--namespace="+r.Name)...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

// version is a chart with its manager's image.
type version struct{ chart, image string }

func current() version { return version{cluster.Path("charts/offstage"), cluster.Image("manager")} }

func released() version {
	return version{filepath.Join(os.Getenv("OFFSTAGE_RELEASED"), "charts/offstage"), cluster.Image("released")}
}

func (v version) args(values []string) []string {
	images := []string{"images.manager=" + v.image, "images.shim=" + cluster.Image("shim")}
	return []string{releaseName, v.chart, "--set=" + strings.Join(append(images, values...), ",")}
}

func (r release) install(ctx context.Context, v version, values ...string) {
	GinkgoHelper()
	// Other suites may have applied the CRDs and the users' roles.
	r.helm(ctx, append([]string{"install", "--take-ownership", "--force-conflicts"}, v.args(values)...)...)
	r.awaitRollout(ctx)
}

func (r release) upgrade(ctx context.Context, v version, values ...string) {
	GinkgoHelper()
	// Other suites may have applied a CRD that the old chart did not have.
	r.helm(ctx, append([]string{"upgrade", "--take-ownership"}, v.args(values)...)...)
	r.awaitRollout(ctx)
}

// awaitRollout returns when the new pods are ready. Old ones may still be draining.
func (r release) awaitRollout(ctx context.Context) {
	GinkgoHelper()
	r.Kubectl(ctx, "", "rollout", "status", "deployment/"+releaseName, "--timeout=2m")
}

// usePostgres starts a server, and returns the values for two replicas on it.
func (r release) usePostgres(ctx context.Context) []string {
	GinkgoHelper()
	postgres := must(stack.StartPostgres(ctx))
	DeferCleanup(postgres.Remove)
	url := expose(must(postgres.NewDatabase(ctx)))
	r.Kubectl(ctx, "", "create", "secret", "generic", "database", "--from-literal=uri="+url)
	// The managers go before their database does.
	DeferCleanup(r.remove)
	return []string{"replicas=2", "database.postgres.secretName=database"}
}

func (r release) uninstall(ctx context.Context) {
	GinkgoHelper()
	r.helm(ctx, "uninstall", releaseName, "--ignore-not-found")
	Eventually(ctx, r.Pods).Should(BeEmpty())
}

// gateway forwards a port to the gateway's Service, and returns a client that trusts the manager's authority alone.
func (r release) gateway(ctx context.Context, namespace string, credentials *rest.Config) *client.Client {
	GinkgoHelper()
	forward := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "port-forward", "--namespace", r.Name, "service/"+releaseName, ":443")
	forward.Stderr = GinkgoWriter
	lines := bufio.NewReader(must(forward.StdoutPipe()))
	Expect(forward.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = forward.Process.Kill()
		_ = forward.Wait()
	})
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(must(lines.ReadString('\n')))
	return r.gatewayAt(ctx, address, namespace, credentials)
}

func (r release) gatewayAt(ctx context.Context, address, namespace string, credentials *rest.Config) *client.Client {
	GinkgoHelper()
	config := rest.CopyConfig(credentials)
	config.CAFile, config.ServerName = "", releaseName+"."+r.Name+".svc"
	config.CAData = must(base64.StdEncoding.DecodeString(r.Kubectl(ctx, "", "get", "secret", releaseName+"-ca", `--output=jsonpath={.data.ca\.crt}`)))
	return must(client.New(client.Config{
		URL: "https://" + address, Namespace: namespace, HTTPClient: &http.Client{Transport: must(rest.TransportFor(config))},
	}))
}

// expose returns a URL at which pods reach the server behind one on loopback.
func expose(url string) string {
	target := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(url)
	listener := must(net.Listen("tcp", cluster.FreeAddress()))
	DeferCleanup(listener.Close)
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(pod, target)
		}
	}()
	return strings.Replace(url, target, listener.Addr().String(), 1)
}

func relay(pod net.Conn, target string) {
	defer pod.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, pod)
	}()
	_, _ = io.Copy(pod, server)
}
