package replicas_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("A daily budget on two replicas", func() {
	It("counts the steps of both, and a run that waits outlives its replica and goes on when the day has passed", func() {
		begin(newPostgres())
		second := addReplica()
		replicas := []*stack.Manager{w.Manager, second}
		work := w.Tool("work", world.Background)
		const others, perStep = 20, scripted.InputTokens + scripted.OutputTokens
		startRun(second, "work", fmt.Sprintf("recordRequests: true, budget: {tokensPerDay: %d}", (others+2)*perStep))
		w.Step().Call("work", `{}`)
		w.Step().Say("Started.")
		call := work.Next()

		w.Script(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Done.") })
		var streams []world.Stream
		for i := range others {
			body := world.JSON(fmt.Sprintf("messages: Hi., memory: {thread: t%d, resource: r%d}", i, i%3))
			stream := must(gateway(replicas[i%2]).Post(w.StreamContext(), "/agents/helper/stream", body))
			streams = append(streams, world.Stream{Stream: stream})
		}
		for _, stream := range streams {
			stream.Rest()
		}
		for _, replica := range replicas {
			Expect(via(replica).StartRun(w.Ctx, client.RunRequest{Agent: "helper", Prompt: "More."})).Error().To(
				MatchError(client.ErrBudgetExhausted))
		}
		must(via(second).DeleteResource(w.Ctx, "r0"))
		report := must(via(w.Manager).GetUsage(w.Ctx, client.UsageFilter{GroupBy: []string{"resource"}}))
		Expect(report.TotalUsage.TotalTokens).To(BeEquivalentTo((others + 2) * perStep))
		Expect(report.Usage).To(HaveExactElements(
			HaveField("ResourceID", ""), HaveField("ResourceID", "r1"), HaveField("ResourceID", "r2")))

		call.Return(`"found"`)
		w.RunIn("first", running, v1alpha1.ReasonBudgetExhausted)
		Expect(second.Stop(w.Ctx)).To(Succeed())

		By("making the tokens nearly a day old, and editing the budget so that the run learns of that")
		aged := time.Now().Add(2*time.Second - 24*time.Hour).UnixMilli()
		must(connect().ExecContext(w.Ctx, `UPDATE usage_minutes SET minute = $1, latest = $1`, aged))
		w.Agent("helper", "tools: [work], recordRequests: true, budget: {tokensPerDay: 1}")
		w.RunIn("first", completed)
		Expect(w.LastStep().Outcomes()).To(HaveExactElements(result(`"found"`)))
		recorded := must(via(w.Manager).ListRequests(w.Ctx, "first", client.RequestFilter{Step: 3})).Requests
		Expect(recorded).To(HaveExactElements(HaveField("Body", BeEquivalentTo(w.LastStep().Body))))
		Expect(recorded[0].StartedAt.Time).To(BeTemporally(">=", time.UnixMilli(aged).Add(24*time.Hour)))
	})
})
