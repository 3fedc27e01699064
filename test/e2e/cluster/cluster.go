// Package cluster gives Ginkgo suites the cluster that make test-e2e points them at.
package cluster

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2" //nolint:revive // This package is part of the suites.
	. "github.com/onsi/gomega"    //nolint:revive // Likewise.
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
)

// host is the address at which pods reach this process. Setting it is what allows the use of the current kubeconfig.
var host = os.Getenv("OFFSTAGE_E2E_HOST")

// RunSuite runs the specs, or skips them if it was not told to use a cluster.
func RunSuite(t *testing.T, description string) {
	if host == "" {
		t.Skip("this suite needs a cluster: use make test-e2e")
	}
	ctrl.SetLogger(GinkgoLogr)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, description)
}

// Install applies Offstage's CRDs and the manager's role.
func Install(ctx context.Context) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: offstage-system}}"
	Kubectl(ctx, namespace, "apply", "--server-side", "--filename=-")
	Kubectl(ctx, "", "apply", "--server-side", "--kustomize", Path("config/rbac"))
	Kubectl(ctx, "", "apply", "--server-side", "--filename", Path("config/crd/bases"))
	const resources = "tools.offstage.dev,backgroundtasks.offstage.dev,agents.offstage.dev,agentruns.offstage.dev"
	Eventually(ctx, func() error {
		_, err := kubectl(ctx, "", "get", resources)
		return err
	}).Should(Succeed())
}

// Path locates a file of the checkout.
func Path(name string) string {
	root, err := stack.Root()
	Expect(err).NotTo(HaveOccurred())
	return filepath.Join(root, name)
}

// Config returns the current kubeconfig's settings, with no rate limit.
func Config() *rest.Config {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	Expect(err).NotTo(HaveOccurred())
	config.QPS = -1
	return config
}

// Client acts as the current kubeconfig's user and has no cache.
var Client = sync.OnceValue(func() client.WithWatch {
	scheme := runtime.NewScheme()
	Expect(clientgoscheme.AddToScheme(scheme)).To(Succeed())
	Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	c, err := client.NewWithWatch(Config(), client.Options{Scheme: scheme})
	Expect(err).NotTo(HaveOccurred())
	return c
})

// Kubectl runs the real kubectl, expects it to succeed, and returns what it printed.
func Kubectl(ctx context.Context, stdin string, args ...string) string {
	GinkgoHelper()
	output, err := kubectl(ctx, stdin, args...)
	Expect(err).NotTo(HaveOccurred(), "kubectl %s: %s", strings.Join(args, " "), output)
	return output
}

func kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Image names one of the images that make e2e-images builds.
func Image(name string) string {
	return os.Getenv("OFFSTAGE_E2E_REGISTRY") + "/" + name + ":" + os.Getenv("OFFSTAGE_E2E_TAG")
}

// FreeAddress returns a host:port that pods can reach and on which nothing listens.
func FreeAddress() string {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}
