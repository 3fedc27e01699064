package replicas_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("A run is interrupted, watched and retried through a replica that does not own it", func() {
	begin(newPostgres())
	other := via(addReplica())
	research := w.Tool("research", world.Background)
	w.Agent("helper", "tools: [research]")
	w.AwaitReady("Agent", "helper", v1alpha1.ReasonReady)

	first := w.Stream("helper", "messages: Go., untilIdle: true, memory: {thread: chat}")
	w.Step().Call("research", `{}`)
	w.Step().Reply(scripted.Say("Once ", "upon").PauseAfter(1, nil))
	first.Until("text-delta")
	call := research.Next().Output(`1`).Output(`2`)
	Eventually(other.GetTask).WithArguments(w.Ctx, call.Task).Should(HaveField("LatestOutput", BeEquivalentTo(`2`)))

	request := client.RunRequest{Agent: "helper", RunID: "second", Prompt: "Stop.", IfBusy: v1alpha1.IfBusyInterrupt}
	request.Memory.Thread = "chat"
	defer must(other.StartRun(w.Ctx, request)).Close()
	lost := w.Step().Reply(scripted.Fail(http.StatusNotFound, "no such model"))
	Expect(lost.Count("Once ")).To(Equal(1))
	w.RunIn("second", failed)

	successor := must(other.RetryRun(w.Ctx, "second"))
	Expect(w.Step().Say("Stopped.").Messages).To(Equal(lost.Messages))
	w.RunIn(successor.Name, completed)
})
