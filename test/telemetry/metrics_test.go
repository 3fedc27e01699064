package telemetry_test

import (
	"io"
	"net/http"
	"os"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
)

var _ = Describe("Metrics", func() {
	It("count what happened, and include every one that the dashboard, the alerts and the docs name", func() {
		address, release, err := stack.ReserveAddress()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(release)
		w := site.New("--metrics-bind-address="+address, "--global-concurrency=1")
		scrape := func() (string, error) {
			response, err := http.Get("http://" + address + "/metrics")
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return string(body), err
		}
		has := func(series string) OmegaMatcher { return MatchRegexp(`(?m)^offstage_` + series + `$`) }

		hook := w.Endpoint().Returning("{}")
		research := w.Tool("research", "background: {enabled: true, maxRetries: 1, onComplete: {url: '"+hook.URL+"'}}")
		w.Agent("helper", "tools: [research], budget: {tokensPerDay: 50}")
		w.Stream("helper", `"runId":"counted"`, `"untilIdle":true`, `"messages":"Go."`)
		w.Step().Call("research", `{}`)
		w.Step().Say("Started.")
		attempt := research.Next()
		Eventually(scrape).Should(And(
			has(`open_tasks{agent="helper",.*status="running"} 1`), has(`slots_used{pool="global"} 1`), has(`slots_limit{pool="global"} 1`),
			has(`open_streams 1`), has(`leader 1`), has(`database_up 1`)))
		during, _ := scrape()

		attempt.Fail(500, "busy")
		research.Next().Return("1")
		w.Step().Say("Done.")
		w.RunIn("counted", v1alpha1.PhaseCompleted)
		Eventually(scrape).Should(And(
			has(`calls_total{agent="helper",mode="background",.*phase="Completed",reason="Succeeded",tool="research"} 1`),
			has(`attempt_duration_seconds_count{.*reason="ToolError",tool="research"} 1`), has(`queue_wait_seconds_count{.*} 2`),
			has(`runs_total{agent="helper",.*phase="Completed",reason="Succeeded"} 1`), has(`model_step_duration_seconds_count{.*result="ok"} 3`),
			has(`model_tokens_total{.*type="output"} [1-9]\d*`), has(`callback_tries_total{.*result="delivered"} 1`),
			has(`slots_used{pool="global"} 0`), has(`open_streams 0`),
			has(`budget_used_tokens{agent="helper",.*} 45`), has(`budget_limit_tokens{agent="helper",.*} 50`)))

		// The trigger's run waits for its agent, and so calls no model.
		w.Apply("AgentTrigger", "yearly", `schedule: {cron: "0 0 1 1 *"}, run: {agent: missing, prompt: Go.}`)
		w.Kubectl("annotate", "trigger", "yearly", v1alpha1.AnnotationRunNow+"=1")
		Eventually(scrape).Should(has(`trigger_firings_total{.*result="Started",trigger="yearly"} 1`))
		after, _ := scrape()

		for _, file := range []string{"charts/offstage/files/dashboard.json", "charts/offstage/files/alerts.yaml", "docs/operations.md"} {
			text, err := os.ReadFile("../../" + file)
			Expect(err).NotTo(HaveOccurred())
			names := regexp.MustCompile(`\boffstage_[a-z_]+`).FindAllString(string(text), -1)
			Expect(names).NotTo(BeEmpty())
			for _, name := range names {
				Expect(during+after).To(MatchRegexp(`(?m)^`+name+`(_count)?[{ ]`), "%s names %s", file, name)
			}
		}
	})
})
