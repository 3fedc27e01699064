package world

import (
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Background is the field that lets a Tool run in the background.
const Background = "background: {enabled: true}"

// JSON makes one object of fields in YAML's flow style, such as "agent: helper, memory: {thread: t}".
// Later arguments are merged into earlier ones.
func JSON(fields ...string) string {
	ginkgo.GinkgoHelper()
	object := []byte("{}")
	for _, field := range fields {
		object = must(jsonpatch.MergePatch(object, must(yaml.YAMLToJSONStrict([]byte("{"+field+"}")))))
	}
	return string(object)
}

// Manifest is an object of Offstage's whose spec has these fields. See [JSON].
func Manifest(kind, name string, spec ...string) string {
	ginkgo.GinkgoHelper()
	return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"name": %q}, "spec": %s}`,
		v1alpha1.GroupVersion.String(), kind, name, JSON(spec...))
}

// Apply creates or replaces the object that [Manifest] gives.
func (w *World) Apply(kind, name string, spec ...string) {
	ginkgo.GinkgoHelper()
	w.apply(Manifest(kind, name, spec...))
}

func (w *World) apply(manifest string) {
	ginkgo.GinkgoHelper()
	object := &unstructured.Unstructured{}
	gomega.Expect(object.UnmarshalJSON([]byte(manifest))).To(gomega.Succeed())
	object.SetNamespace(w.Namespace)
	configuration := client.ApplyConfigurationFromUnstructured(object)
	gomega.Expect(w.Stack.Client.Apply(w.Ctx, configuration, client.FieldOwner("world"))).To(gomega.Succeed())
}

// Secret applies a Secret with one key.
func (w *World) Secret(name, key, value string) {
	ginkgo.GinkgoHelper()
	fields := fmt.Sprintf("apiVersion: v1, kind: Secret, metadata: {name: %q}, stringData: {%q: %q}", name, key, value)
	w.apply(JSON(fields))
}

// ModelField puts an Agent on the world's model. Requests name the model as given here.
func (w *World) ModelField(model string) string {
	return fmt.Sprintf("model: {name: openai-compatible/%s, baseURL: %q}", model, w.Model.URL)
}

// Agent applies an Agent on the world's model. Its requests have the agent's name as their Model.
func (w *World) Agent(name string, spec ...string) {
	ginkgo.GinkgoHelper()
	w.Apply("Agent", name, append([]string{w.ModelField(name)}, spec...)...)
}

// Run applies an AgentRun.
func (w *World) Run(name string, spec ...string) {
	ginkgo.GinkgoHelper()
	w.Apply("AgentRun", name, spec...)
}

// Task applies a BackgroundTask.
func (w *World) Task(name string, spec ...string) {
	ginkgo.GinkgoHelper()
	w.Apply("BackgroundTask", name, spec...)
}

// GetRun reads a run. For polling, pass it to Eventually with its argument.
func (w *World) GetRun(name string) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{}
	return run, w.Client.Get(w.Ctx, client.ObjectKey{Name: name}, run)
}

// GetTask reads a task.
func (w *World) GetTask(name string) (*v1alpha1.BackgroundTask, error) {
	task := &v1alpha1.BackgroundTask{}
	return task, w.Client.Get(w.Ctx, client.ObjectKey{Name: name}, task)
}

// Runs lists the namespace's runs.
func (w *World) Runs() []v1alpha1.AgentRun {
	ginkgo.GinkgoHelper()
	var list v1alpha1.AgentRunList
	gomega.Expect(w.Client.List(w.Ctx, &list)).To(gomega.Succeed())
	return list.Items
}

// Tasks lists the namespace's tasks.
func (w *World) Tasks() []v1alpha1.BackgroundTask {
	ginkgo.GinkgoHelper()
	var list v1alpha1.BackgroundTaskList
	gomega.Expect(w.Client.List(w.Ctx, &list)).To(gomega.Succeed())
	return list.Items
}

// RunIn waits until a run is in the phase, for the reason if one is given, and returns it.
func (w *World) RunIn(name string, phase v1alpha1.Phase, reason ...string) (run *v1alpha1.AgentRun) {
	ginkgo.GinkgoHelper()
	await("run "+name, phase, reason, func() (_ v1alpha1.Progress, err error) {
		run, err = w.GetRun(name)
		return run.Status.Progress, err
	})
	return run
}

// TaskIn waits until a task is in the phase, for the reason if one is given, and returns it.
func (w *World) TaskIn(name string, phase v1alpha1.Phase, reason ...string) (task *v1alpha1.BackgroundTask) {
	ginkgo.GinkgoHelper()
	await("task "+name, phase, reason, func() (_ v1alpha1.Progress, err error) {
		task, err = w.GetTask(name)
		return task.Status.Progress, err
	})
	return task
}

func await(what string, phase v1alpha1.Phase, reasons []string, read func() (v1alpha1.Progress, error)) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(func() error {
		got, err := read()
		if err != nil {
			return err
		}
		if got.Phase == phase && (len(reasons) == 0 || got.Reason == reasons[0]) {
			return nil
		}
		err = fmt.Errorf("%s is %s (%s: %s), not %s %v", what, got.Phase, got.Reason, got.Message, phase, reasons)
		if got.Phase.Final() {
			return gomega.StopTrying(err.Error())
		}
		return err
	}).Should(gomega.Succeed())
}

// AwaitReady waits until the Ready condition of an Agent's or Tool's latest spec has the reason,
// and returns it.
func (w *World) AwaitReady(kind, name, reason string) (ready *metav1.Condition) {
	ginkgo.GinkgoHelper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	gomega.Eventually(func(g gomega.Gomega) {
		g.Expect(w.Client.Get(w.Ctx, client.ObjectKey{Name: name}, object)).To(gomega.Succeed())
		var typed struct {
			Status v1alpha1.Readiness `json:"status"`
		}
		g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)).To(gomega.Succeed())
		ready = meta.FindStatusCondition(typed.Status.Conditions, v1alpha1.ConditionReady)
		g.Expect(ready).To(gomega.HaveField("ObservedGeneration", object.GetGeneration()))
		g.Expect(ready.Reason).To(gomega.Equal(reason), ready.Message)
	}).Should(gomega.Succeed())
	return ready
}
