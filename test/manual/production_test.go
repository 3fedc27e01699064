package manual_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	offstage "github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/stack"
)

const systemNamespace = "offstage-system"

// startReplica does the work of the kubelet that a stack lacks: it runs a manager with the flags, the database and
// the account that the chart gave its Deployment. It returns the address of the gateway's TLS port.
func startReplica(ctx context.Context, cluster *stack.Stack) (address string) {
	GinkgoHelper()
	var deployment appsv1.Deployment
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: "offstage"}, &deployment)).
		To(Succeed())
	pod := deployment.Spec.Template.Spec
	Expect(pod.Containers[0].Image).To(Equal("example.com/you/manager:v0.1.0"))

	token := must(cluster.Kubectl(ctx, "", "create", "token", pod.ServiceAccountName, "--namespace", systemNamespace))
	config := must(clientcmd.LoadFromFile(cluster.Admin.Kubeconfig))
	config.AuthInfos[config.CurrentContext].Token = strings.TrimSpace(token)
	kubeconfig := filepath.Join(cluster.Dir, "pod.kubeconfig")
	Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	manager := must(stack.NewManager(os.Getenv("OFFSTAGE_MANAGER"), kubeconfig, cluster.Dir))
	DeferCleanup(manager.Close)

	env := pod.Containers[0].Env
	variable := slices.IndexFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == "OFFSTAGE_DATABASE" })
	source := env[variable].ValueFrom.SecretKeyRef
	var secret corev1.Secret
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: source.Name}, &secret)).
		To(Succeed())
	manager.Database = string(secret.Data[source.Key])

	// A pod has its ports to itself, and a process does not.
	address = freeAddress()
	flags := []string{"--gateway-tls-bind-address=" + address, "--shim-bind-address=" + freeAddress()}
	expand := strings.NewReplacer(
		"$(POD_NAMESPACE)", systemNamespace, "$(POD_IP)", "127.0.0.1", "$(SHIM_IMAGE)", "shim")
	for _, flag := range pod.Containers[0].Args {
		if !strings.Contains(flag, "-bind-address=") {
			flags = append(flags, expand.Replace(flag))
		}
	}
	Expect(manager.Start(ctx, flags...)).To(Succeed())
	return address
}

func freeAddress() string {
	GinkgoHelper()
	address, release, err := stack.ReserveAddress()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(release)
	return address
}

var _ = Describe("The guide to production", func() {
	It("gets from an empty cluster to an agent that an application can reach, and a backup", func(ctx context.Context) {
		cluster := must(stack.Start(ctx, stack.Options{Bare: true}))
		DeferCleanup(cluster.Stop)
		postgres := must(stack.StartPostgres(ctx))
		DeferCleanup(postgres.Remove)
		t, guide := terminal{ctx: ctx, dir: GinkgoT().TempDir()}, page(read("docs/guides/production.md"))
		Expect(os.Symlink(filepath.Join(must(stack.Root()), "charts"), filepath.Join(t.dir, "charts"))).To(Succeed())
		setup := exports(map[string]string{
			"KUBECONFIG": cluster.Admin.Kubeconfig, "PATH": cluster.Assets + ":" + os.Getenv("PATH"),
			"REGISTRY": "example.com/you", "VERSION": "v0.1.0", "DATABASE_URL": must(postgres.NewDatabase(ctx)),
			// No run is started, so the provider is never called.
			"OPENAI_API_KEY": "unused",
		})

		t.run(setup, guide.between("## 1.", "## 2.").commands())
		address := startReplica(ctx, cluster)
		t.run(setup, guide.between("## 2.", "").commands())

		credentials := &rest.Config{BearerTokenFile: filepath.Join(t.dir, "token")}
		credentials.CAFile, credentials.ServerName = filepath.Join(t.dir, "ca.crt"), "offstage.offstage-system.svc"
		httpClient := &http.Client{Transport: must(rest.TransportFor(credentials))}
		app := must(offstage.New(offstage.Config{URL: "https://" + address, HTTPClient: httpClient}))
		Expect(app.GetAgent(ctx, "support")).To(And(HaveField("Namespace", "shop"), HaveField("Ready", true)))
		Expect(t.run(setup, "pg_restore --list offstage.dump")).To(MatchRegexp(`TABLE DATA \w+ threads `))
	})
})
