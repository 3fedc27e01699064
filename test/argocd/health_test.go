package argocd

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Health", func() {
	It("is Progressing for each kind until the manager has seen this generation", func() {
		w.Tool("lookup").Returning(`1`)
		w.Agent("helper")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Task("one", "tool: lookup")
		w.Step().Say("Done.")
		for kind, name := range map[string]string{"Tool": "lookup", "Agent": "helper", "AgentRun": "first", "BackgroundTask": "one"} {
			awaitHealth(kind, name, "Healthy", "")
			waiting := health{"Progressing", "Waiting for the Offstage manager"}
			object := live(kind, name)
			object.SetGeneration(object.GetGeneration() + 1)
			Expect(healthOf(object)).To(Equal(waiting), kind)
			delete(object.Object, "status")
			Expect(healthOf(object)).To(Equal(waiting), kind)
		}
	})

	It("gives what an Agent lacks five minutes to appear", func() {
		w.Agent("helper", "tools: [late]")
		awaitHealth("Agent", "helper", "Progressing", "ToolNotFound: ")

		aged := live("Agent", "helper")
		conditions, _, _ := unstructured.NestedFieldNoCopy(aged.Object, "status", "conditions")
		conditions.([]any)[0].(map[string]any)["lastTransitionTime"] = time.Now().Add(-6 * time.Minute).UTC().Format(time.RFC3339)
		Expect(healthOf(aged).Status).To(Equal("Degraded"))

		w.Tool("late")
		awaitHealth("Agent", "helper", "Healthy", "Ready")
	})

	It("gives a Tool's CA bundle time to appear", func() {
		w.Apply("Tool", "private", `http: {url: "https://127.0.0.1:1", caBundleRef: {name: late, key: ca.crt}}`)
		awaitHealth("Tool", "private", "Progressing", "ConfigMapNotFound: ")
	})

	It("is Degraded at once for a Tool that cannot become ready", func() {
		w.Tool("broken", "inputSchema: {type: object, required: 7}")
		awaitHealth("Tool", "broken", "Degraded", "InvalidSchema: ")
	})

	It("follows a run and its task to a failure", func() {
		tool := w.Tool("dig", world.Background)
		w.Agent("helper", "tools: [dig]")
		w.Run("first", "agent: helper, prompt: Go., failOnTaskFailure: true")
		w.Step().Call("dig", `{}`)
		w.Step().Say("Digging.")
		call := tool.Next()
		awaitHealth("AgentRun", "first", "Progressing", "WaitingForTasks")
		awaitHealth("BackgroundTask", call.Task, "Progressing", "AttemptStarted")

		call.Suspend(`"deeper?"`)
		awaitHealth("AgentRun", "first", "Suspended", "TasksSuspended")
		awaitHealth("BackgroundTask", call.Task, "Suspended", "kubectl annotate")

		w.Kubectl("annotate", "bgt", call.Task, "offstage.dev/resume=yes")
		tool.Next().Fail(http.StatusBadRequest, "bedrock")
		awaitHealth("BackgroundTask", call.Task, "Degraded", "bedrock")
		awaitHealth("AgentRun", "first", "Degraded", "TaskFailed")
	})
})
