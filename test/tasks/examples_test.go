package tasks_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("The example", func() {
	var root, dir string

	BeforeEach(func() {
		w = site.New()
		root, dir = must(stack.Root()), GinkgoT().TempDir()
	})

	// stage copies an example's manifests, with only the model and the tool's address changed.
	stage := func(example, to, exampleURL, toolURL string) {
		GinkgoHelper()
		replacer := strings.NewReplacer(exampleURL, toolURL,
			"name: openai/gpt-5-mini", "name: openai-compatible/scripted\n    baseURL: "+w.Model.URL)
		Expect(os.MkdirAll(filepath.Join(dir, to), 0o700)).To(Succeed())
		for _, path := range must(filepath.Glob(filepath.Join(root, example, "*.yaml"))) {
			manifest := replacer.Replace(string(must(os.ReadFile(path))))
			// Anything else would send the spec to a real provider.
			Expect(strings.Count(manifest, "baseURL: "+w.Model.URL)).To(Equal(strings.Count(manifest, "kind: Agent\n")), path)
			Expect(os.WriteFile(filepath.Join(dir, to, filepath.Base(path)), []byte(manifest), 0o600)).To(Succeed())
		}
	}

	// followReadme runs the commands of an example's README in the spec's namespace, and returns their output.
	followReadme := func(example string) string {
		GinkgoHelper()
		commands := strings.Join(world.ShellBlocks(filepath.Join(root, example, "README.md")), "")
		return w.Shell(dir, commands, "OPENAI_API_KEY=unused")
	}

	It("of approval works as its README says", func() {
		binary := filepath.Join(dir, "shop")
		Expect(exec.Command("go", "build", "-o", binary, filepath.Join(root, "examples/approval/shop")).CombinedOutput()).To(BeEmpty())
		shop := must(gexec.Start(exec.CommandContext(w.Ctx, binary, "--listen=127.0.0.1:0"), GinkgoWriter, GinkgoWriter))
		Eventually(shop.Err).Should(gbytes.Say("/refund"))
		url := regexp.MustCompile(`http://\S+`).Find(shop.Err.Contents())
		stage("examples/approval", "examples/approval", "http://127.0.0.1:8090/refund", string(url))
		w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if len(request.WithRole(scripted.RoleTool)) == 0 {
				return scripted.CallTool("refund", `{"order":"B-12"}`)
			}
			return scripted.Say(request.Last().Text)
		})

		Expect(followReadme("examples/approval")).To(And(
			ContainSubstring(`{"args":{"order":"A-7"},"tool":"refund"}`),
			ContainSubstring(`{"refunded":"A-7"}`),
			ContainSubstring("their reason: We need a photo first."),
		))
		Expect(string(shop.Err.Contents())).To(And(ContainSubstring("A-7"), Not(ContainSubstring("B-12"))))
	})

	It("of subagents works as its README says", func() {
		const exampleURL = "http://research.default.svc/"
		research := w.Endpoint().Returning(`"12 sources"`)
		stage("examples/quickstart", ".dev/quickstart", exampleURL, research.URL)
		stage("examples/subagents", "examples/subagents", exampleURL, research.URL)
		w.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch {
			case len(request.WithRole(scripted.RoleTool)) > 0:
				return scripted.Say("I heard: ", request.Last().Text)
			case request.Tool("research").Name != "":
				return scripted.CallTool("research", `{"topic":"tidal power"}`)
			default:
				return callAgent("researcher")
			}
		})

		Expect(followReadme("examples/subagents")).To(And(
			MatchRegexp(`(?m)^I heard: "?12 sources`),
			MatchRegexp(`I heard: <background-task-outcome.*\n.*12 sources`),
		))
	})
})
