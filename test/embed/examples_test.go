package embed_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

// followReadme runs the commands that an example's README gives after source .dev/env, and returns their output.
func followReadme(example string, env ...string) string {
	GinkgoHelper()
	root := must(stack.Root())
	blocks := world.ShellBlocks(filepath.Join(root, "examples", example, "README.md"))
	i := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "source .dev/env\n") })
	Expect(i).NotTo(BeNumerically("<", 0))
	_, commands, _ := strings.Cut(blocks[i], "source .dev/env\n")
	return w.Shell(root, commands, env...)
}

// buildOutside builds an example as a module of its own, which cannot import Offstage's internal packages.
func buildOutside(example string) string {
	GinkgoHelper()
	root, dir := must(stack.Root()), GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples", example)))).To(Succeed())
	// With the same requirements, what the module cache has from our own build is enough.
	for _, name := range []string{"go.mod", "go.sum"} {
		Expect(os.WriteFile(filepath.Join(dir, name), must(os.ReadFile(filepath.Join(root, name))), 0o600)).To(Succeed())
	}
	const module = "github.com/offstage-dev/offstage"
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/manager", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-o", "manager", "."},
	} {
		command := exec.CommandContext(w.Ctx, "go", args...)
		command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off"), GinkgoWriter
		Expect(command.Run()).To(Succeed())
	}
	return filepath.Join(dir, "manager")
}

var _ = Describe("The example", func() {
	It("of a function builds outside the checkout, and does what its README says", func() {
		manager := must(w.Stack.NewManager(buildOutside("functions")))
		w.Manager.Kill()
		Expect(manager.Start(w.Ctx)).To(Succeed())
		DeferCleanup(manager.Kill)
		w.Manager = manager
		stream := w.TaskStream()

		Expect(followReadme("functions")).To(And(ContainSubstring("Refund 40 euros for order A-7?"), ContainSubstring("refunded A-7")))
		output := stream.Until("background-task-completed").OfType("background-task-output")
		Expect(output).To(HaveLen(1))
		Expect(output[0].Field("payload", "payload", "output")).To(Equal("asking the bank"))
	})

	It("of an MCP server does what its README says, and its Agent runs one tool in the background", func() {
		command := exec.Command("node", "../node/everything.mjs")
		// One of its tools returns its environment.
		command.Env = []string{}
		server, err := gexec.Start(command, nil, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred(), "make test provides Node and the packages in test/node")
		DeferCleanup(func() { server.Kill().Wait() })
		address := regexp.MustCompile(`http://\S+/mcp`)
		Eventually(server).Should(gbytes.Say(address.String()))

		Expect(followReadme("mcp", "URL="+string(address.Find(server.Out.Contents())))).To(And(
			ContainSubstring("get-sum trigger-elicitation-request trigger-long-running-operation"),
			ContainSubstring("Please provide inputs"), ContainSubstring("Name: Ada"),
		))

		w.Kubectl("apply", "--filename", "../../examples/mcp/agent.yaml")
		w.Kubectl("patch", "agent", "mcp-assistant", "--type=merge", "--patch", "spec: {"+w.ModelField("scripted")+"}")
		w.Secret("model", "apiKey", "unused")
		w.AwaitReady("Agent", "mcp-assistant", v1alpha1.ReasonReady)
		w.Run("sum", "agent: mcp-assistant, prompt: Add.")
		step := w.Step().Call("get-sum", `{"a":2,"b":3}`)
		Expect(step.Tool("trigger-long-running-operation").Properties()).To(HaveKey("_background"))
		Expect(step.Tool("get-sum").Properties()).To(And(HaveKey("a"), Not(HaveKey("_background"))))
		Expect(w.Step().Say("Five.").Last().Text).To(ContainSubstring("is 5"))
	})
})
