package replicas_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Messages that are accepted in order during a failover are answered in order", func() {
	const threads = 20
	// These are in no order of the alphabet, and so neither are the names of their runs.
	words := []string{"zero", "one", "two", "three"}

	// A sender returns once a message has been accepted. The message is also the name of its run.
	type sender func(replica *stack.Manager, thread, message string)
	var throughGateway sender = func(replica *stack.Manager, thread, message string) {
		body := world.JSON(fmt.Sprintf("runId: %s, messages: %[1]s, memory: {thread: %s}", message, thread))
		must(gateway(replica).Post(w.StreamContext(), "/agents/helper/stream", body)).Close()
	}
	var applied sender = func(_ *stack.Manager, thread, message string) {
		w.Run(message, fmt.Sprintf("agent: helper, prompt: %s, memory: {thread: %s}", message, thread))
	}

	DescribeTable("when they come", func(send sender) {
		begin(newPostgres())
		survivors := []*stack.Manager{addReplica(), addReplica()}
		var killed atomic.Bool
		w.Script(func(ctx context.Context, request scripted.Request) scripted.Reply {
			if !killed.Load() {
				<-ctx.Done()
			}
			return scripted.Say("Answer to ", request.Last().Text)
		})
		w.Agent("helper")
		awaitAgent("helper", w.Manager, survivors[0], survivors[1])

		By("leaving the leader with a step under way on every other thread")
		sent := map[string][]string{}
		for i := range threads {
			thread := fmt.Sprint("t", i)
			for _, word := range words[i%2:] {
				sent[thread] = append(sent[thread], thread+"-"+word)
			}
			if i%2 == 0 {
				send(w.Manager, thread, sent[thread][0])
			}
		}
		Eventually(w.Model.Requests).Should(HaveLen(threads / 2))

		w.Manager.Kill()
		killed.Store(true)
		var senders sync.WaitGroup
		for thread := range sent {
			senders.Go(func() {
				defer GinkgoRecover()
				for i, word := range words[1:] {
					send(survivors[i%len(survivors)], thread, thread+"-"+word)
				}
			})
		}
		senders.Wait()

		for _, messages := range sent {
			for _, message := range messages {
				w.RunIn(message, completed)
			}
		}
		answered := map[string][]string{}
		for _, request := range w.Model.Requests()[threads/2:] {
			thread, _, _ := strings.Cut(request.Last().Text, "-")
			earlier := request.WithRole(scripted.RoleAssistant)
			Expect(earlier).To(HaveLen(len(answered[thread])), "a step sees the answers before it")
			answered[thread] = append(answered[thread], request.Last().Text)
		}
		var disordered [][]string
		for thread, messages := range sent {
			if !slices.Equal(answered[thread], messages) {
				disordered = append(disordered, answered[thread])
			}
		}
		Expect(disordered).To(BeEmpty())
	},
		Entry("through the gateway", throughGateway),
		Entry("as applied AgentRuns", applied),
	)
})
