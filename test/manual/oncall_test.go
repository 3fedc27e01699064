package manual_test

import (
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/internal/plugin/locate"
	"github.com/offstage-dev/offstage/internal/plugin/plugintest"
	"github.com/offstage-dev/offstage/test/world"
)

// followOnCall runs the commands of a page that uses the on-call example's stand-in, and returns what they print.
func (r *reader) followOnCall(path string) (printed string, standin *gexec.Session) {
	GinkgoHelper()
	Expect(plugintest.Install(r.Ctx, r.dir)).To(Succeed())
	Expect(plugintest.Record(r.kubeconfig, locate.Place{URL: r.Manager.URL})).To(Succeed())
	standin, url := r.serve(regexp.MustCompile("go run [^`]+").FindString(read(path)))
	local := func(path string) string { return strings.ReplaceAll(read(path), "http://127.0.0.1:8093", url) }
	for _, name := range []string{"agent.yaml", "tool.yaml", "triggers.yaml", "alert.json"} {
		r.write("examples/oncall/"+name, local("examples/oncall/"+name))
	}
	DeferCleanup(r.Kubectl, "delete", "triggers", "--all")
	return r.run(world.ShellBlocksIn(local(path))...), standin
}

func chatMessages(standin *gexec.Session) []string {
	return captures(regexp.MustCompile(`Chat: "(.*)"`), string(standin.Err.Contents()))
}

const startedThenRepeat = `"outcome":"started".*\n.*"outcome":"repeat"`

var _ = Describe("The on-call example", func() {
	It("reports, asks in chat before it restarts a service, and stops at its budget", func() {
		r := newReader()
		printed, standin := r.followOnCall("examples/oncall/README.md")
		const mended = "I restarted checkout, which had run out of connections."
		Expect(printed).To(And(
			ContainSubstring("The night was quiet."), MatchRegexp(startedThenRepeat), ContainSubstring(mended),
			HaveSuffix(`"reason":"BudgetExhausted"}`+"\n"),
		))
		Expect(strings.Count(string(standin.Err.Contents()), `Restarting "checkout"`)).To(Equal(1))
		question := `May I call restart with {\"service\":\"checkout\"}? kubectl offstage approve -n ` + r.Namespace
		Eventually(chatMessages).WithArguments(standin).
			Should(ConsistOf("The night was quiet.", question+" "+r.Tasks()[0].Name, mended))
	})
})

var _ = Describe("The guide to alerts and schedules", func() {
	It("starts a run from each trigger, and posts the answers to chat", func() {
		printed, standin := newReader().followOnCall("docs/guides/alerts-and-schedules.md")
		const found = "The alert is about checkout."
		Expect(printed).To(And(
			MatchRegexp(`report +watcher +0 7 \* \* 1-5 +True +\S+T0[56]:00:00Z`), MatchRegexp(startedThenRepeat),
			HaveSuffix(found+"\n"),
		))
		Eventually(chatMessages).WithArguments(standin).Should(ConsistOf("The night was quiet.", found, found))
	})
})
