package chart

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/e2e/cluster"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/wire"
)

const agentManifest = `{apiVersion: offstage.dev/v1alpha1, kind: Agent, metadata: {name: digger},
  spec: {instructions: Use the tool., model: {name: openai-compatible/scripted, baseURL: %q}, tools: [dig]}}`

const httpToolManifest = `{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: dig},
  spec: {http: {url: %q}, background: {enabled: true}}}`

// The node has no storage class. Where there is a default one, this volume goes unused.
const volumeManifest = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s},
  spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %q}}}`

// Nor has it DNS. This Service stands in for a name, which outlives an uninstall.
const steadyManifest = `{apiVersion: v1, kind: Service, metadata: {name: steady},
  spec: {selector: {app.kubernetes.io/name: offstage}, ports: [{port: 8083}]}}`

// addVolume makes a volume for the chart's claim.
func addVolume(ctx context.Context, name string) {
	GinkgoHelper()
	disk := GinkgoT().TempDir()
	Expect(os.Chmod(disk, 0o777)).To(Succeed())
	cluster.Kubectl(ctx, fmt.Sprintf(volumeManifest, name, disk), "create", "--filename=-")
	DeferCleanup(func(ctx context.Context) {
		cluster.Kubectl(ctx, "", "delete", "persistentvolume", name, "--wait=false")
	})
}

var _ = Describe("The chart", Serial, func() {
	var (
		offstage release
		team     cluster.Namespace
		model    *scripted.Model
		treasure string
	)
	BeforeEach(func(ctx context.Context) {
		team, treasure = cluster.NewNamespace(ctx), rand.Text()
		model = scripted.Start(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch {
			case len(request.WithRole(scripted.RoleAssistant)) == 0:
				return scripted.CallTool("dig", `{}`)
			case request.Count(treasure) == 0:
				return scripted.Say("Digging. ")
			default:
				return scripted.Say("Found it.")
			}
		})
		DeferCleanup(model.Close)
	})

	// startRun starts a run, reads its stream up to a chunk, and returns when the run waits for its task.
	startRun := func(ctx context.Context, gateway *client.Client, last wire.ChunkType) {
		GinkgoHelper()
		team.Kubectl(ctx, fmt.Sprintf(agentManifest, expose(model.URL)), "apply", "--filename=-")
		team.Kubectl(ctx, "", "wait", "agent/digger", "--for=condition=Ready", "--timeout=2m")
		stream := must(gateway.StartRun(ctx, client.RunRequest{Agent: "digger", RunID: "first", Prompt: "Dig.", UntilIdle: true}))
		for chunk, err := range stream.Chunks() {
			Expect(err).NotTo(HaveOccurred())
			if chunk.Type == last {
				break
			}
		}
		Eventually(ctx, team.Kubectl).WithArguments("", "get", "agentrun/first", "--output=jsonpath={.status.reason}").Should(Equal(v1alpha1.ReasonWaitingForTasks))
	}
	// startDigging starts a run, and returns the pod of its task once that has printed a line to the run's stream.
	startDigging := func(ctx context.Context, gateway *client.Client) *corev1.Pod {
		GinkgoHelper()
		team.Add(ctx, "dig", &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{
			Pod:        cluster.Script("echo started\n" + cluster.AwaitSignal + "echo " + treasure + " >$OFFSTAGE_RESULT"),
			Background: &v1alpha1.ToolBackground{Execution: v1alpha1.Execution{Enabled: new(true)}},
		}})
		startRun(ctx, gateway, wire.ChunkTaskOutput)
		pod := team.OnlyPod(ctx)
		Expect(pod.Spec.Containers[0].Command).To(ContainElement(HavePrefix("https://")))
		return pod
	}
	expectTreasure := func(ctx context.Context, gateway *client.Client) {
		GinkgoHelper()
		var text strings.Builder
		for chunk, err := range must(gateway.StreamRun(ctx, "first", "")).Chunks() {
			Expect(err).NotTo(HaveOccurred())
			text.WriteString(chunk.Text())
		}
		Expect(text.String()).To(Equal("Digging. Found it."))
		Expect(model.Requests()).To(HaveLen(3))
		Expect(model.Requests()[2].Count(treasure)).To(Equal(1))
		Expect(model.Violations()).To(BeEmpty())
		team.Empty(ctx)
	}
	// account returns the credentials of a new service account that has a cluster role in the team's namespace.
	account := func(ctx context.Context, role string) *rest.Config {
		team.Kubectl(ctx, "", "create", "serviceaccount", role)
		team.Kubectl(ctx, "", "create", "rolebinding", role, "--clusterrole="+role, "--serviceaccount="+team.Name+":"+role)
		return &rest.Config{BearerToken: strings.TrimSpace(team.Kubectl(ctx, "", "create", "token", role))}
	}
	may := func(ctx context.Context, role, verb, resource string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + team.Name + ":" + role,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: team.Name, Group: "offstage.dev", Verb: verb, Resource: resource},
		}}
		Expect(cluster.Client().Create(ctx, review)).To(Succeed())
		return review.Status.Allowed
	}

	It("runs an agent with a pod tool on SQLite, through an uninstall and a new install", func(ctx context.Context) {
		addVolume(ctx, team.Name)
		offstage = newRelease(ctx)
		offstage.Kubectl(ctx, steadyManifest, "create", "--filename=-")
		shimHost := "shim.host=" + offstage.Kubectl(ctx, "", "get", "service/steady", "--output=jsonpath={.spec.clusterIP}")
		offstage.install(ctx, current(), shimHost)

		By("giving Kubernetes' own roles their share")
		application := account(ctx, "offstage-client")
		for _, role := range []string{"view", "edit", "admin"} {
			account(ctx, role)
			Eventually(ctx, may).WithArguments(role, "watch", "agentruns").Should(BeTrue(), role)
			Eventually(ctx, may).WithArguments(role, "get", "threads").Should(Equal(role != "view"), role)
			Eventually(ctx, may).WithArguments(role, "create", "tools").Should(Equal(role != "view"), role)
		}
		Expect(may(ctx, "offstage-client", "create", "tools")).To(BeFalse())

		pod := startDigging(ctx, offstage.gateway(ctx, team.Name, application))
		Expect(offstage.Kubectl(ctx, "", "exec", "deployment/"+releaseName, "--", "/manager", "backup")).
			To(And(HavePrefix("SQLite format 3"), ContainSubstring("Digging. ")))
		offstage.uninstall(ctx)
		team.Signal(ctx, pod)
		offstage.install(ctx, current(), shimHost)
		By("signing in with the kubeconfig's own credentials: on the test node, a client certificate")
		expectTreasure(ctx, offstage.gateway(ctx, team.Name, cluster.Config()))
		By("reaching the gateway with the plugin, which is told the namespace because the other suites' manager has a role too")
		Expect(cluster.Kubectl(ctx, "", "offstage", "tree", "first", "--namespace", team.Name, "--gateway-namespace", offstage.Name)).
			To(And(ContainSubstring("digger"), ContainSubstring("dig-")))
	}, SpecTimeout(4*time.Minute))

	It("runs it on two replicas and PostgreSQL, with roles in one namespace, through a rolling restart", func(ctx context.Context) {
		offstage = newRelease(ctx)
		offstage.install(ctx, current(), append(offstage.usePostgres(ctx), "namespaces={"+team.Name+"}",
			// The kubelet puts in the address of the chart's own Service.
			"shim.host=$(OFFSTAGE_E2E_SHIM_SERVICE_HOST)")...)

		application := account(ctx, "offstage-client")
		pod := startDigging(ctx, offstage.gateway(ctx, team.Name, application))
		offstage.Kubectl(ctx, "", "rollout", "restart", "deployment/"+releaseName)
		offstage.awaitRollout(ctx)
		Eventually(ctx, offstage.Pods).Should(HaveLen(2))
		team.Signal(ctx, pod)
		expectTreasure(ctx, offstage.gateway(ctx, team.Name, application))
	}, SpecTimeout(4*time.Minute))

	It("upgrades two replicas of the last release, and keeps a result from the old drain", func(ctx context.Context) {
		offstage = newRelease(ctx)
		values := append(offstage.usePostgres(ctx), "drainTimeoutSeconds=180")
		offstage.install(ctx, released(), values...)

		var calls atomic.Int32
		found := make(chan struct{})
		tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			select {
			case <-found:
				fmt.Fprint(w, treasure)
			case <-ctx.Done():
			}
		}))
		DeferCleanup(tool.Close)
		team.Kubectl(ctx, fmt.Sprintf(httpToolManifest, expose(tool.URL)), "apply", "--filename=-")
		application := account(ctx, "offstage-client")
		startRun(ctx, offstage.gateway(ctx, team.Name, application), wire.ChunkFinish)
		Eventually(ctx, calls.Load).Should(BeEquivalentTo(1))

		offstage.upgrade(ctx, current(), values...)
		By("waiting until the only old pod is the one that drains")
		Eventually(ctx, offstage.Pods).Should(HaveLen(3))
		close(found)
		Eventually(ctx, offstage.Pods).Should(And(HaveLen(2), HaveEach(
			HaveField("Status.ContainerStatuses", HaveExactElements(And(
				HaveField("Image", current().image), HaveField("RestartCount", BeZero())))))))
		team.Kubectl(ctx, "", "wait", "agentrun/first", "--for=condition=Completed", "--timeout=2m")
		expectTreasure(ctx, offstage.gateway(ctx, team.Name, application))
		Expect(calls.Load()).To(BeEquivalentTo(1))
	}, SpecTimeout(6*time.Minute))
})
