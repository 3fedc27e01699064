package pod

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// A test node cannot be made to show these.
var _ = DescribeTable("A pod that ended without a report",
	func(status, reason, text string) {
		var pod corev1.Pod
		Expect(yaml.UnmarshalStrict([]byte(status), &pod.Status)).To(Succeed())
		Expect(hasEnded(&pod)).To(BeTrue())
		Expect(explainEnd(&pod)).To(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(text))))
	},
	Entry("on a node that is gone",
		`{phase: Failed, conditions: [{type: DisruptionTarget, status: "True", reason: DeletionByPodGC}]}`,
		v1alpha1.ReasonInterrupted, "DeletionByPodGC"),
	Entry("under node pressure",
		`{phase: Failed, reason: Evicted, message: "The node was low on resource: memory."}`,
		v1alpha1.ReasonInterrupted, "low on resource"),
	Entry("in a reboot",
		`{phase: Failed, containerStatuses: [{name: tool, state: {terminated: {exitCode: 255, reason: Unknown}}}]}`,
		v1alpha1.ReasonInterrupted, "lost the containers"),
	Entry("refused by the kubelet",
		`{phase: Failed, reason: OutOfcpu, message: "Node didn't have enough resource: cpu"}`,
		ReasonPodNotStarted, "enough resource"),
	Entry("killed whole for memory, beside a sidecar that runs on",
		`{phase: Running, containerStatuses: [{name: proxy, state: {running: {}}}, {name: tool, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`,
		ReasonOutOfMemory, "out of memory"),
	Entry("with a shim for another architecture",
		`{phase: Failed, initContainerStatuses: [{name: offstage-shim, state: {terminated: {exitCode: 255, reason: Error, message: exec format error}}}]}`,
		ReasonPodFailed, "offstage-shim exited with code 255 before the outcome was reported. exec format error"),
)
