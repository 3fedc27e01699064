package replicas_test

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
)

// guardObjects applies a cluster-wide admission object for the spec, and waits until it refuses a task.
func guardObjects(manifest string) {
	GinkgoHelper()
	must(w.TryKubectl(manifest, "apply", "--filename=-"))
	DeferCleanup(func() { must(w.TryKubectl(manifest, "delete", "--filename=-")) })
	probe := `{apiVersion: offstage.dev/v1alpha1, kind: BackgroundTask, spec: {tool: none},
  metadata: {name: probe, labels: {offstage.dev/created-by: run}}}`
	Eventually(func() error {
		_, err := w.TryKubectl(probe, "create", "--dry-run=server", "--filename=-")
		return err
	}).Should(MatchError(ContainSubstring(w.Namespace)))
}

// ofOffstage selects the runs and tasks that Offstage creates in the spec's namespace. rules names the list of rules.
func ofOffstage(rules string) string {
	return fmt.Sprintf(`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
    objectSelector: {matchExpressions: [{key: offstage.dev/created-by, operator: Exists}]},
    %s: [{apiGroups: [offstage.dev], apiVersions: ["*"], operations: [CREATE], resources: [agentruns, backgroundtasks]}]`,
		w.Namespace, rules)
}

// refuseObjects has an admission policy deny the objects that Offstage creates.
func refuseObjects() {
	GinkgoHelper()
	guardObjects(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec: {validations: [{expression: "false"}], matchConstraints: {%[2]s}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, w.Namespace, ofOffstage("resourceRules")))
}

// stallObjects has those objects fail for a reason that may pass: a webhook that does not speak TLS.
func stallObjects() {
	GinkgoHelper()
	guardObjects(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- {name: %[1]s.offstage.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https%[2]s"},
    %[3]s}`, w.Namespace, w.Manager.HealthURL[len("http"):], ofOffstage("rules")))
}

var _ = Describe("A task that waits for its object", func() {
	It("holds no slot meanwhile", func() {
		begin(newSQLite(), "--global-concurrency=1")
		work, other := w.Tool("work", world.Background), w.Tool("other").Returning(`1`)
		stallObjects()
		w.Agent("helper", "tools: [work]")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call("work", `{}`)
		w.Step().Say("Started.")
		w.RunIn("first", running, v1alpha1.ReasonWaitingForTasks)

		w.Task("other", "tool: other")
		w.TaskIn("other", completed)
		Expect(other.Calls()).To(HaveLen(1))
		Expect(work.Calls()).To(BeEmpty())
	})
})

var _ = Describe("An MCP Tool that is deleted", func() {
	It("is no longer watched by a replica that does not lead", func() {
		begin(newPostgres())
		addReplica()
		w.Manager.Pause()
		defer w.Manager.Wake()
		server := w.Endpoint().Handle(func(call *world.Call) { call.Fail(http.StatusServiceUnavailable, "starting") })
		w.Apply("Tool", "tracker", fmt.Sprintf("mcp: {url: %q}", server.URL))
		Eventually(server.Calls).ShouldNot(BeEmpty())
		w.Kubectl("delete", "tool", "tracker")

		// A watcher's first pauses between tries are well under this.
		const quiet = 2500 * time.Millisecond
		time.Sleep(quiet / 10)
		Consistently(server.Calls).WithTimeout(quiet).Should(HaveLen(len(server.Calls())))
	})
})
