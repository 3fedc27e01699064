package v1alpha1_test

import (
	"encoding/json"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const shop = "testdata/shop.yaml"

func subject() client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: "subject"}
}

var _ = Describe("Good manifests", func() {
	DescribeTable("apply twice, and are stored as they were written",
		func(ctx SpecContext, mode string) {
			for range 2 {
				Expect(kubectl(ctx, "apply", mode, "--filename", shop)).Error().NotTo(HaveOccurred())
			}

			manifests, err := os.ReadFile(shop)
			Expect(err).NotTo(HaveOccurred())
			for manifest := range strings.SplitSeq(string(manifests), "\n---\n") {
				var written unstructured.Unstructured
				Expect(yaml.Unmarshal([]byte(manifest), &written)).To(Succeed())
				stored := written.DeepCopy()
				Expect(cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: written.GetName()}, stored)).To(Succeed())
				Expect(stored.Object["spec"]).To(Equal(written.Object["spec"]), written.GetName())
				Expect(stored.GetGeneration()).To(BeEquivalentTo(1), written.GetName())
			}
		},
		Entry("on the client's side", "--server-side=false"),
		Entry("on the server's side", "--server-side=true"),
	)

	It("include the quickstart", func(ctx SpecContext) {
		Expect(kubectl(ctx, "apply", "--filename", "../../examples/quickstart", "--output", "name")).To(Equal(
			"agent.offstage.dev/assistant\nagentrun.offstage.dev/tides\ntool.offstage.dev/research\n"))
	})

	DescribeTable("name a model of each provider",
		func(ctx SpecContext, model string) {
			Expect(apply(ctx, "Agent", "model: {"+model+"}")).To(Succeed())
		},
		EntryDescription("%s"),
		Entry(nil, "name: openai/gpt-5, reasoning: {effort: low}"),
		Entry(nil, "name: google/gemini-2.5-pro, project: shop, region: europe-west4"),
		Entry(nil, "name: azure/chat, baseURL: 'https://shop.openai.azure.com'"),
		Entry(nil, "name: 'bedrock/us.amazon.nova-pro-v1:0', region: us-east-1"),
		Entry(nil, "name: openrouter/qwen/qwen3-32b, extraBody: {provider: {sort: price}}"),
	)

	It("name one tool of an MCP server", func(ctx SpecContext) {
		Expect(apply(ctx, "Agent", "model: {name: openai/gpt-5}, tools: [files/read_file, files/Get.Info]")).To(Succeed())
	})

	DescribeTable("give a duration",
		func(ctx SpecContext, duration string) {
			Expect(apply(ctx, "BackgroundTask", "tool: t, timeout: "+duration)).To(Succeed())
		},
		EntryDescription("%s"),
		Entry(nil, "0s"), Entry(nil, "250ms"), Entry(nil, "1.5h"), Entry(nil, "1h30m"),
	)

	It("get defaults", func(ctx SpecContext) {
		Expect(apply(ctx, "AgentRun", "agent: a, messages: [{content: Hello.}]")).To(Succeed())
		var run v1alpha1.AgentRun
		Expect(cluster.Client.Get(ctx, subject(), &run)).To(Succeed())
		Expect(run.Spec.UntilIdle).To(HaveValue(BeTrue()))
		Expect(run.Spec.Messages).To(ConsistOf(HaveField("Role", "user")))
		Expect(run.Status.Phase).To(Equal(v1alpha1.PhasePending))
	})

	DescribeTable("keep any JSON as a task's result",
		func(ctx SpecContext, result string) {
			Expect(apply(ctx, "BackgroundTask", "tool: t")).To(Succeed())
			var task v1alpha1.BackgroundTask
			Expect(cluster.Client.Get(ctx, subject(), &task)).To(Succeed())
			Expect(json.Unmarshal([]byte(`{"phase": "Completed", "result": `+result+`}`), &task.Status)).To(Succeed())
			Expect(cluster.Client.Status().Update(ctx, &task)).To(Succeed())

			var stored v1alpha1.BackgroundTask
			Expect(cluster.Client.Get(ctx, subject(), &stored)).To(Succeed())
			Expect(stored.Status.Result).To(HaveField("Raw", BeEquivalentTo(result)))
		},
		EntryDescription("%s"),
		Entry(nil, `"text"`),
		Entry(nil, `false`),
		Entry(nil, `9007199254740993`),
		Entry(nil, `[1,null,{"a":null}]`),
		Entry(nil, `{"kind":7,"metadata":{"own":true},"none":null}`),
	)
})

var _ = Describe("kubectl", func() {
	BeforeEach(func(ctx SpecContext) {
		Expect(kubectl(ctx, "create", "--filename", shop)).Error().NotTo(HaveOccurred())
	})

	DescribeTable("shows a table",
		func(ctx SpecContext, resource, header, row string) {
			table, err := kubectl(ctx, "get", resource)
			Expect(err).NotTo(HaveOccurred())
			Expect(strings.Join(strings.Fields(table), " ")).To(HavePrefix(header + " " + row))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "tool/refund", "NAME RUNNER BACKGROUND READY AGE STATUS", "refund true"),
		Entry(nil, "agent/logistics", "NAME MODEL READY AGE STATUS", "logistics anthropic/claude-haiku-4-5"),
		Entry(nil, "run/lost-parcel", "NAME AGENT PHASE REASON TURNS TASKS AGE", "lost-parcel support Pending"),
		Entry(nil, "task/by-hand", "NAME TOOL PHASE REASON ATTEMPT RUN AGE", "by-hand trace-parcel Pending"),
	)

	It("lists all kinds as offstage", func(ctx SpecContext) {
		Expect(kubectl(ctx, "get", "offstage", "--output", "name")).To(And(
			ContainSubstring("/refund"), ContainSubstring("/support"), ContainSubstring("/lost-parcel"), ContainSubstring("/by-hand")))
	})

	It("selects tasks by tool and phase", func(ctx SpecContext) {
		list := func(selector string) (string, error) {
			return kubectl(ctx, "get", "bgt", "--output", "name", "--field-selector", selector)
		}
		Expect(list("spec.tool=trace-parcel,status.phase=Pending")).To(ContainSubstring("/by-hand"))
		Expect(list("status.phase=Running")).To(BeEmpty())
	})
})
