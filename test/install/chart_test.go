package install

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/operator"
)

const postgres = "database: {postgres: {secretName: db}}"

// expectUsable checks that the API server takes the manifests, under the restricted standard, and the manager their flags.
func expectUsable(ctx context.Context, manifests string) {
	GinkgoHelper()
	namespace := must(site.Stack.NewNamespace(ctx))
	must(site.Stack.Kubectl(ctx, "", "label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted"))
	must(site.Stack.Kubectl(ctx, strings.ReplaceAll(manifests, "offstage-system", namespace),
		"apply", "--server-side", "--field-manager=test", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "--filename=-"))

	container := parse(manifests).deployment().Spec.Template.Spec.Containers[0]
	var args []string
	for _, arg := range container.Args {
		args = append(args, regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(arg, func(variable string) string {
			Expect(container.Env).To(ContainElement(HaveField("Name", strings.Trim(variable, "$()"))))
			return "value"
		}))
	}
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	new(operator.Operator).BindFlags(flags)
	Expect(flags.Parse(args)).To(Succeed())
}

var _ = Describe("The chart", func() {
	It("runs SQLite on one replica, and TLS, by default", func(ctx context.Context) {
		manifests := must(render())
		expectUsable(ctx, manifests)
		spec := parse(manifests).deployment().Spec
		Expect(spec.Strategy.Type).To(Equal(appsv1.RecreateDeploymentStrategyType))
		Expect(spec.Template.Spec.Containers[0].Args).To(ContainElements("--gateway-tls-bind-address=:8443", "--tls-secret=$(POD_NAMESPACE)/offstage-ca"))
	})

	It("passes on every kind of value", func(ctx context.Context) {
		manifests := must(render(postgres, `replicas: 3, drainTimeoutSeconds: 600, namespaces: [default, kube-public, default],
			images: {manager: "example.com/mine:1", tag: "1.10", pullSecrets: [pull]}, tls: {secretName: mine, forShims: true},
			flags: {max-queued-tasks: 1000000, background-tasks: false, --default-timeout: 1h, on-task-failed: ["http://a/?x=1,2", "http://b"]},
			gateway: {service: {type: LoadBalancer, annotations: {a: b}}}, serviceAccount: {annotations: {a: b}}, metrics: {enabled: false},
			podLabels: {a: b}, podAnnotations: {a: b}, env: [{name: A, value: b}], envFrom: [{secretRef: {name: keys}}],
			volumes: [{name: keys, secret: {secretName: keys}}], volumeMounts: [{name: keys, mountPath: /keys}],
			nodeSelector: {a: b}, tolerations: [{operator: Exists}], priorityClassName: high`))
		expectUsable(ctx, manifests)
		rendered := parse(manifests)
		Expect(rendered).To(HaveKey("PodDisruptionBudget/offstage"))
		Expect(rendered).NotTo(Or(HaveKey("PersistentVolumeClaim/offstage-data"), HaveKey("Role/offstage-ca")))
		pod := rendered.deployment().Spec.Template.Spec
		Expect(*pod.TerminationGracePeriodSeconds).To(BeNumerically(">", 605))
		Expect(pod.PriorityClassName).To(Equal("high"))
		Expect(pod.Containers[0].Image).To(Equal("example.com/mine:1"))
		Expect(pod.Containers[0].Env).To(ContainElement(HaveField("Value", "localhost/offstage/shim:1.10")))
		Expect(pod.Containers[0].Args).To(ContainElements("--drain-timeout=600s", "--namespaces=default,kube-public", "--replica-address=$(POD_IP)",
			"--max-queued-tasks=1000000", "--background-tasks=false", "--default-timeout=1h", "--on-task-failed=http://a/?x=1,2", "--on-task-failed=http://b"))
		Expect(pod.Containers[0].Args).NotTo(ContainElement(HavePrefix("--tls-secret")))
	})

	DescribeTable("refuses", func(values, message string) {
		Expect(render(values)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("several replicas on SQLite", "replicas: 2", "replicas: SQLite serves one replica"),
		Entry("a misspelt value", "database: {postgress: {secretName: db}}", "postgress"),
		Entry("a flag that would outlast the grace period", "flags: {drain-timeout: 1h}", "flags.drain-timeout: the chart sets this flag"),
		Entry("a certificate for shims that it was not given", "tls: {forShims: true}", "tls.forShims: needs tls.secretName"),
		Entry("a namespace that is a pattern", `namespaces: ["*"]`, "namespaces"),
	)

	It("wraps the dashboard and the alerts as they are", func() {
		rendered := parse(must(render("metrics: {podMonitor: {enabled: true, labels: {release: mine}}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}")))
		Expect(rendered["PodMonitor/offstage"].GetLabels()).To(HaveKeyWithValue("release", "mine"))
		Expect(json.Marshal(rendered["PrometheusRule/offstage"].Object["spec"])).
			To(MatchJSON(must(yaml.YAMLToJSON(must(os.ReadFile(inCheckout(chart + "/files/alerts.yaml")))))))
		Expect(rendered["ConfigMap/offstage-dashboard"].Object["data"]).
			To(HaveKeyWithValue("offstage.json", MatchJSON(must(os.ReadFile(inCheckout(chart+"/files/dashboard.json"))))))
	})

	It("gives the manager of a list of namespaces no right elsewhere, and keeps its volume on uninstall", func(ctx context.Context) {
		home, served := must(site.Stack.NewNamespace(ctx)), must(site.Stack.NewNamespace(ctx))
		must(run("", "helm", "install", "team", chart, "--namespace", home, "--set=crds.install=false,userRoles.install=false,namespaces={"+served+"}",
			"--set=plugin.subjects[0].kind=User,plugin.subjects[0].name=ada"))
		user := "system:serviceaccount:" + home + ":team-offstage-manager"
		may := func(verb, group, resource, namespace, name string) bool {
			resource, subresource, _ := strings.Cut(resource, "/")
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: verb, Group: group, Resource: resource, Subresource: subresource, Namespace: namespace, Name: name,
				},
			}}
			Expect(site.Stack.Client.Create(ctx, review)).To(Succeed())
			return review.Status.Allowed
		}
		Eventually(may).WithArguments("create", "", "pods", served, "").Should(BeTrue())
		Eventually(may).WithArguments("create", "authentication.k8s.io", "tokenreviews", "", "").Should(BeTrue())
		Eventually(may).WithArguments("get", "", "secrets", home, "team-offstage-ca").Should(BeTrue())
		Eventually(may).WithArguments("watch", "", "namespaces", "", served).Should(BeTrue())
		Expect(may("get", "", "namespaces", "", home)).To(BeFalse())
		Expect(may("get", "", "secrets", home, "another")).To(BeFalse())
		Expect(may("get", "", "configmaps", "kube-system", "another")).To(BeFalse())
		Expect(may("create", "", "pods", "default", "")).To(BeFalse())
		Expect(may("list", "offstage.dev", "agents", "", "")).To(BeFalse())

		By("letting the plugin's users reach the manager's pods alone")
		user = "ada"
		Eventually(may).WithArguments("get", "rbac.authorization.k8s.io", "clusterrolebindings", "", "team-offstage-manager").Should(BeTrue())
		Eventually(may).WithArguments("create", "", "pods/portforward", home, "").Should(BeTrue())
		Expect(may("create", "", "pods/portforward", served, "")).To(BeFalse())

		must(run("", "helm", "uninstall", "team", "--namespace", home))
		Expect(site.Stack.Kubectl(ctx, "", "get", "deployments,persistentvolumeclaims", "--namespace", home,
			"--output=jsonpath={.items[*].metadata['name', 'deletionTimestamp']}")).To(Equal("team-offstage-data"))
	})
})
