package plugin_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("trigger", func() {
	const template = "run: {agent: helper, prompt: Report.}"
	BeforeEach(func() {
		newWorld()
		w.Agent("helper")
	})

	It("runs a schedule now, and keeps to its concurrency policy", func() {
		w.Apply("AgentTrigger", "morning", template, "schedule: {cron: '@yearly'}, suspend: true")
		streaming := offstage("trigger", "agenttrigger.offstage.dev/morning")
		Expect(w.Step().Say("All quiet.").Last().Text).To(Equal("Report."))
		Expect(streaming.exits(0)).To(Equal("All quiet.\n"))

		open := strings.TrimSpace(offstage("trigger", "morning", "--detach").exits(0))
		Expect(offstage("trigger", "morning").refuses()).To(ContainSubstring(`run "` + open + `" has yet to end`))
		Expect(offstage("trigger", "evening").refuses()).To(ContainSubstring(`trigger "evening" does not exist`))
		Expect(piped("{}", "trigger", "morning", "--body", "-").refuses()).
			To(ContainSubstring("only a webhook takes one"))
	})

	It("tries a webhook on a body, which is never a repeat", func() {
		w.Apply("AgentTrigger", "alerts", template, "webhook: {tokenSecretRef: {name: a, key: b}, when: body.firing}")
		path := writeFile("alert.json", `{"firing": true}`)
		for range 2 {
			streaming := offstage("trigger", "alerts", "--body", path)
			Expect(w.Step().Say("Seen.").Last().Text).To(ContainSubstring(`{"firing":true}`))
			streaming.exits(0)
		}
		Expect(piped(`{"firing": false}`, "trigger", "alerts", "--body", "-").refuses()).
			To(ContainSubstring("when is false"))
		Expect(piped(`{}`, "trigger", "alerts", "--body", "-").refuses()).To(ContainSubstring("no such key: firing"))
	})
})
