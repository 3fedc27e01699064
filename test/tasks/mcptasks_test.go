package tasks_test

import (
	"fmt"
	"os/exec"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("With the MCP reference server,", func() {
	const research = "simulate-research-query"
	var server *gexec.Session

	startEverything := func() []byte {
		command := exec.Command("node", "../node/everything.mjs")
		// One of its tools returns its environment.
		command.Env = []string{}
		server = must(gexec.Start(command, nil, GinkgoWriter))
		DeferCleanup(func(started *gexec.Session) { started.Kill().Wait() }, server)
		address := regexp.MustCompile(`http://\S+/mcp`)
		Eventually(server).Should(gbytes.Say(address.String()))
		return address.Find(server.Out.Contents())
	}

	BeforeEach(func() {
		w = site.New()
		w.Apply("Tool", "lab", fmt.Sprintf("mcp: {url: %q, include: [echo, %s]}", startEverything(), research))
		w.AwaitReady("Tool", "lab", "Ready")
	})

	It("an MCP task outlives two crashes and a question, and one that is cancelled is ended", func() {
		w.Task("unwanted", "tool: lab/"+research, "args: {topic: tides, ambiguous: true}")
		w.Agent("helper", "tools: [lab], backgroundTasks: {tools: {lab: {enabled: true}}}")
		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call(research, `{"topic": "python", "ambiguous": true}`)
		w.Step().Say("Started.")
		Eventually(w.Tasks).Should(HaveLen(2))
		task := w.Tasks()[0].Name
		w.TaskIn(task, running, "FollowingJob")
		w.Restart()
		Expect(w.TaskIn(task, suspended).Status.Suspension.Payload.Raw).To(ContainSubstring("multiple interpretations"))
		w.TaskIn("unwanted", suspended)
		w.Restart()

		w.Kubectl("annotate", "task", "unwanted", "offstage.dev/cancel=true")
		Eventually(server).Should(gbytes.Say("Transport closed for session"))
		w.Kubectl("annotate", "task", task, "offstage.dev/resume=snake")
		Expect(finalOutcome().Result).To(ContainSubstring("Research Report: python (snake)"))
		Eventually(server).Should(gbytes.Say("Transport closed for session"))
	})

	It("an agent goes on while the MCP server is down, also after a restart", func() {
		w.Agent("helper", "tools: [lab]")
		server.Kill().Wait()
		w.Task("early", "tool: lab/echo, args: {message: hi}")
		w.TaskIn("early", pending, "ToolNotReady")
		w.AwaitReady("Tool", "lab", "ToolNotReady")
		w.Restart()

		w.Run("first", "agent: helper, prompt: Go.")
		w.Step().Call("echo", `{"message": "hi"}`)
		Expect(w.Step().Say("It is down.").Last().Text).To(ContainSubstring("connection refused"))
		w.RunIn("first", completed)
		w.AwaitReady("Agent", "helper", "Ready")

		By("starting the task that waits in the background, once a server answers")
		w.TaskIn("early", pending, "ToolNotReady")
		w.Apply("Tool", "lab", world.Background, fmt.Sprintf("mcp: {url: %q}", startEverything()))
		w.TaskIn("early", completed)
	})
})
