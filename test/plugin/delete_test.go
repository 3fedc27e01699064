package plugin_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("delete", func() {
	It("erases a thread or a resource, and says what is left to delete", func() {
		newWorld()
		w.Script(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Hello.") })
		w.Agent("helper")
		w.Run("applied", "agent: helper, prompt: Go., memory: {thread: first, resource: ann}")
		w.RunIn("applied", v1alpha1.PhaseCompleted)
		offstage("run", "helper", "Go.", "--thread", "a/b").exits(0)

		Expect(offstage("delete", "thread/a/b").exits(0)).To(Equal(`thread "a/b" erased (threads: 1, runs: 1, tasks: 0)` + "\n"))
		erasure := offstage("delete", "resource", "ann", "--gateway-url", w.Manager.URL, "--server", w.Stack.Config.Host)
		Expect(erasure.exits(0)).To(HavePrefix(`resource "ann" erased (threads: 1,`))
		Expect(erasure.stderr()).To(ContainSubstring("kubectl delete agentrun/applied"))
		Expect(erasure.stderr()).To(ContainSubstring("--server "+w.Stack.Config.Host), "it must reach the same cluster")
		Expect(erasure.stderr()).NotTo(ContainSubstring("--gateway-url"), "kubectl has no such flag")
		Expect(w.Runs()).To(HaveLen(1))

		Expect(offstage("delete", "thread", "a/b").refuses()).To(ContainSubstring("does not exist"))
		Expect(offstage("delete", "run", "applied").refuses()).To(ContainSubstring("write thread ID or resource ID"))
		Expect(offstage("adopt").refuses()).To(ContainSubstring("no such threads were set aside"))
	})
})
