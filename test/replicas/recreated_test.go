package replicas_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

// deleteNamespace also does the work of the namespace controller, which does not run here. It returns the UID.
func deleteNamespace() string {
	GinkgoHelper()
	w.Kubectl("delete", "offstage", "--all")
	w.Kubectl("delete", "namespace", w.Namespace, "--wait=false")
	namespace := &corev1.Namespace{}
	Expect(w.Stack.Client.Get(w.Ctx, types.NamespacedName{Name: w.Namespace}, namespace)).To(Succeed())
	namespace.Spec.Finalizers = nil
	Expect(w.Stack.Client.SubResource("finalize").Update(w.Ctx, namespace)).To(Succeed())
	return string(namespace.UID)
}

func createNamespace() {
	GinkgoHelper()
	Expect(w.Stack.Client.Create(w.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}})).To(Succeed())
}

var _ = Describe("A namespace that is created again", func() {
	DescribeTable("has nothing of the old one's, until an administrator adopts that", func(newDatabase func() string) {
		replica := beginServing(newDatabase())
		c := via(replica)
		echo()
		w.Tool("work", world.Background).Returning(`"` + strings.Repeat(marker, 3000) + `"`)
		slow := w.Tool("slow", world.Background)
		readyHelper("tools: [work, slow], objectDelay: 1m")
		drain(say(c, "first", "chat", "ann", "work "+marker))
		history := messages(c, "chat")
		must(say(c, "open", "second", "ann", "slow "+marker))
		attempt := slow.Next()

		uid := deleteNamespace()
		createNamespace()
		for _, scope := range []*client.Client{c, c.In(client.AllNamespaces)} {
			Expect(must(scope.ListThreads(w.Ctx, "", 0)).Threads).To(BeEmpty())
			Expect(must(scope.ListRuns(w.Ctx, client.RunFilter{})).Runs).To(BeEmpty())
			Expect(must(scope.ListTasks(w.Ctx, client.TaskFilter{})).Tasks).To(BeEmpty())
			Expect(must(scope.GetUsage(w.Ctx, client.UsageFilter{Resource: "ann"})).Usage).To(BeEmpty())
		}
		Eventually(attempt.Gone).Should(BeClosed())
		readyHelper()
		w.Run("first", "agent: helper, prompt: Hello., memory: {thread: chat, resource: bob}")
		w.RunIn("first", completed)
		Expect(fmt.Sprint(w.LastStep().Messages)).NotTo(ContainSubstring(marker))

		By("refusing a right within the namespace")
		Expect(w.Stack.Grant(w.Ctx, w.Namespace, "threads", "adopt")).To(Succeed())
		user := must(client.New(client.Config{URL: replica.URL, Token: w.Stack.User.Token, Namespace: w.Namespace}))
		Expect(user.AdoptThreads(w.Ctx, "")).Error().To(MatchError(ContainSubstring("in all namespaces")))

		By("adopting the threads whose ids are free")
		Expect(c.AdoptThreads(w.Ctx, "")).To(
			And(HaveField("UID", uid), HaveField("Threads", 1), HaveField("Skipped", ConsistOf("chat"))))
		must(c.DeleteThread(w.Ctx, "chat"))
		Expect(c.AdoptThreads(w.Ctx, uid)).To(HaveField("Threads", 1))
		Expect(messages(c, "chat")).To(Equal(history))
		drain(say(c, "again", "chat", "ann", "Hello."))
		Expect(fmt.Sprint(w.LastStep().Messages)).To(ContainSubstring(marker))
		Expect(c.AdoptThreads(w.Ctx, "")).Error().To(MatchError(client.ErrNotFound))
		must(c.DeleteResource(w.Ctx, "ann"))
		Expect(holdsMarker(dump())).To(BeFalse())
	}, Entry("on SQLite", newSQLite), Entry("on PostgreSQL", newPostgres))

	It("is told apart after a time with no manager, and the old threads go after 30 days", func() {
		begin(newPostgres())
		c := via(w.Manager)
		echo()
		readyHelper()
		drain(say(c, "first", "chat", "", marker))
		Expect(w.Manager.Stop(w.Ctx)).To(Succeed())
		deleteNamespace()
		createNamespace()
		w.Restart()
		Expect(c.ListMessages(w.Ctx, "chat", 0)).Error().To(MatchError(client.ErrNotFound))
		Expect(holdsMarker(dump())).To(BeTrue())

		must(connect().ExecContext(w.Ctx, `UPDATE aside_threads SET aside_at = aside_at - $1`,
			(30 * 24 * time.Hour).Milliseconds()))
		deleteNamespace()
		Expect(c.ListThreads(w.Ctx, "", 0)).Error().To(MatchError(client.ErrNotFound))
		createNamespace()
		Eventually(func() bool { return holdsMarker(dump()) }).Should(BeFalse())
	})

	It("is not suspected by a manager that may not read namespaces", func() {
		begin(newSQLite())
		c := via(w.Manager)
		echo()
		readyHelper()
		drain(say(c, "first", "chat", "", marker))

		role := &rbacv1.ClusterRole{}
		Expect(w.Stack.Client.Get(w.Ctx, types.NamespacedName{Name: "offstage-manager"}, role)).To(Succeed())
		setRules := func(rules []rbacv1.PolicyRule, may string) {
			role.Rules = rules
			Expect(w.Stack.Client.Update(w.Ctx, role)).To(Succeed())
			Eventually(func() string {
				answer, err := w.TryKubectl("", "auth", "can-i", "get", "namespaces", "--as="+stack.ManagerUser)
				return fmt.Sprint(answer, err)
			}).Should(MatchRegexp(`\b` + may + `\b`))
		}
		DeferCleanup(setRules, role.Rules, "yes")
		narrowed := role.DeepCopy().Rules
		for i, rule := range narrowed {
			for n, resource := range rule.Resources {
				narrowed[i].Resources[n] = strings.ReplaceAll(resource, "namespaces", "nothing")
			}
		}
		setRules(narrowed, "no")
		w.Restart()
		drain(say(c, "second", "chat", "", "Hello."))
		Expect(messages(c, "chat")).To(ContainSubstring(marker))
		Expect(w.Manager.Log()).To(ContainSubstring("Cannot tell a namespace"))
	})
})
