package chart

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/e2e/cluster"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("The chart on SQLite", Serial, func() {
	It("stays reachable through both Services while it drains", func(ctx context.Context) {
		team := cluster.NewNamespace(ctx)
		addVolume(ctx, team.Name)
		offstage := newRelease(ctx)
		offstage.install(ctx, current(), "shim.host=$(OFFSTAGE_E2E_SHIM_SERVICE_HOST)")

		var calls atomic.Int32
		finish := make(chan struct{})
		slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			calls.Add(1)
			select {
			case <-finish:
			case <-ctx.Done():
			}
		}))
		DeferCleanup(slow.Close)
		model := scripted.Start(func(_ context.Context, request scripted.Request) scripted.Reply {
			if last := request.Last(); last.Role == scripted.RoleTool {
				return scripted.Say("Found ", last.Text)
			}
			return scripted.CallTool("dig", `{}`)
		})
		DeferCleanup(model.Close)
		dig := cluster.Script("echo gold >$OFFSTAGE_RESULT")
		team.Add(ctx, "dig", &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{Pod: dig}})
		team.Kubectl(ctx, fmt.Sprintf(agentManifest, expose(model.URL)), "apply", "--filename=-")
		slowTool := &v1alpha1.HTTPTool{URL: v1alpha1.URL(expose(slow.URL))}
		team.Add(ctx, "slow", &v1alpha1.Tool{Spec: v1alpha1.ToolSpec{HTTP: slowTool}})
		team.Add(ctx, "slow", &v1alpha1.BackgroundTask{Spec: v1alpha1.BackgroundTaskSpec{Tool: "slow"}})
		Eventually(ctx, calls.Load).Should(BeEquivalentTo(1))

		old := offstage.OnlyPod(ctx)
		Expect(old.Spec.TerminationGracePeriodSeconds).To(HaveValue(BeEquivalentTo(615)))
		offstage.Kubectl(ctx, "", "rollout", "restart", "deployment/"+releaseName)
		offstage.AwaitLog(ctx, old, "Draining")
		Eventually(ctx, offstage.Kubectl).
			WithArguments("", "get", "endpointslices",
				"--output=jsonpath={.items[*].endpoints[*].conditions.terminating}").
			Should(Equal("true true"))

		By("chatting through the gateway's Service, with a foreground pod that reports through the other")
		address := offstage.Kubectl(ctx, "", "get", "service/"+releaseName, "--output=jsonpath={.spec.clusterIP}")
		chat := func(ctx context.Context) string {
			gateway := offstage.gatewayAt(ctx, address+":443", team.Name, cluster.Config())
			var text strings.Builder
			stream := must(gateway.StartRun(ctx, client.RunRequest{Agent: "digger", Prompt: "Dig."}))
			for chunk, err := range stream.Chunks() {
				Expect(err).NotTo(HaveOccurred())
				text.WriteString(chunk.Text())
			}
			return text.String()
		}
		// For longer than the readiness probe takes to withdraw a pod.
		Consistently(ctx, chat).Within(12 * time.Second).Should(ContainSubstring("gold"))
		By("reaching the draining pod with the plugin")
		cluster.Kubectl(ctx, "", "offstage", "inbox", "--namespace", team.Name, "--gateway-namespace", offstage.Name)
		Expect(offstage.OnlyPod(ctx).UID).To(Equal(old.UID))

		close(finish)
		team.Kubectl(ctx, "", "wait", "backgroundtask/slow", "--for=condition=Completed", "--timeout=2m")
		offstage.awaitRollout(ctx)
		Expect(offstage.OnlyPod(ctx).UID).NotTo(Equal(old.UID))
		Expect(calls.Load()).To(BeEquivalentTo(1))
		team.Empty(ctx)
	}, SpecTimeout(5*time.Minute))
})
