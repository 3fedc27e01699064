package triggers_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
)

const alertmanagerConfig = `
route: {receiver: offstage, group_by: [alertname], group_wait: 0s, group_interval: 200ms, repeat_interval: 200ms}
receivers:
  - name: offstage
    webhook_configs:
      - url: %s
        send_resolved: true
        http_config: {authorization: {credentials: %s}}
`

var _ = Describe("A real Alertmanager", func() {
	It("starts one run for an alert that it repeats, none when that is resolved, and one when it comes back", func() {
		if _, err := exec.LookPath(stack.AlertmanagerProgram); err != nil {
			Skip("needs " + stack.AlertmanagerProgram)
		}
		answerAll()
		apply(byToken, `webhook: {when: 'body.status == "firing"', key: 'body.groupKey + body.alerts[0].startsAt',
			thread: '"alert-" + body.commonLabels.alertname'}`)
		config := fmt.Sprintf(alertmanagerConfig, webhookURL(w.Manager, "alerts"), token)
		alertmanager := must(stack.StartAlertmanager(GinkgoT().TempDir(), config))
		DeferCleanup(func() {
			alertmanager.Close()
			GinkgoWriter.Print(alertmanager.Log())
		})
		alert := func(from, until time.Time) {
			GinkgoHelper()
			body := fmt.Sprintf(`[{"labels": {"alertname": "DiskFull"}, "startsAt": %q, "endsAt": %q}]`,
				from.Format(time.RFC3339), until.Format(time.RFC3339))
			Eventually(func() (*http.Response, error) {
				return http.Post(alertmanager.URL+"/api/v2/alerts", "application/json", strings.NewReader(body))
			}).Should(HaveHTTPStatus(http.StatusOK))
		}
		metric := func(name string) int {
			response := must(http.Get(alertmanager.URL + "/metrics"))
			defer response.Body.Close()
			pattern := regexp.MustCompile(`\nalertmanager_` + name + `(?:\{integration="webhook"\})? (\d+)`)
			line := pattern.FindSubmatch(must(io.ReadAll(response.Body)))
			return must(strconv.Atoi(string(line[1])))
		}
		awaitNotifications := func(more int) {
			GinkgoHelper()
			const answered = "notification_latency_seconds_count"
			Eventually(metric).WithArguments(answered).Should(BeNumerically(">=", metric(answered)+more))
		}

		now := time.Now()
		alert(now.Add(-time.Hour), now.Add(time.Hour))
		awaitNotifications(3)
		Eventually(w.Runs).Should(HaveExactElements(HaveField("Status.Phase", v1alpha1.PhaseCompleted)))
		Expect(gjson.Get(dataIn(w.LastStep().Request), "alerts.0.labels.alertname").Str).To(Equal("DiskFull"))

		By("resolving it: Alertmanager drops a group once it has sent that")
		alert(now.Add(-time.Hour), now.Add(-time.Minute))
		Eventually(metric).WithArguments("dispatcher_aggregation_groups").Should(BeZero())
		Expect(w.Model.Requests()).To(HaveLen(1))

		alert(now, now.Add(time.Hour))
		awaitNotifications(3)
		Eventually(w.Runs).Should(And(HaveLen(2), HaveEach(And(
			HaveField("Status.Phase", v1alpha1.PhaseCompleted),
			HaveField("Spec.Memory.Thread", "trigger:alerts:alert-DiskFull")))))
		Expect(w.Model.Requests()).To(HaveLen(2))
		Expect(metric("notification_requests_failed_total")).To(BeZero())
	})
})
