package world

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// ShellBlocks returns the commands of each sh block in a Markdown file.
func ShellBlocks(path string) []string {
	ginkgo.GinkgoHelper()
	return ShellBlocksIn(string(must(os.ReadFile(path))))
}

// ShellBlocksIn is ShellBlocks for Markdown text, such as a part of a page.
func ShellBlocksIn(markdown string) (blocks []string) {
	ginkgo.GinkgoHelper()
	for _, match := range shellBlock.FindAllStringSubmatch(markdown, -1) {
		blocks = append(blocks, match[1])
	}
	gomega.Expect(blocks).NotTo(gomega.BeEmpty(), "there are no commands in:\n%s", markdown)
	return blocks
}

// Kubeconfig writes the administrator's kubeconfig, with the spec's namespace as its default, and returns its path.
func (w *World) Kubeconfig() string {
	ginkgo.GinkgoHelper()
	config := must(clientcmd.LoadFromFile(w.Stack.Admin.Kubeconfig))
	config.Contexts[config.CurrentContext].Namespace = w.Namespace
	path := filepath.Join(ginkgo.GinkgoT().TempDir(), "kubeconfig")
	gomega.Expect(clientcmd.WriteToFile(*config, path)).To(gomega.Succeed())
	return path
}

// Shell runs commands in a directory, with kubectl set to the spec's namespace, and returns all that they print.
// They get none of the test's own environment, only env.
func (w *World) Shell(dir, commands string, env ...string) string {
	ginkgo.GinkgoHelper()
	shell := exec.CommandContext(w.Ctx, "bash", "-euo", "pipefail", "-c", commands)
	shell.Dir = dir
	shell.Env = append([]string{
		"PATH=" + w.Stack.Assets + ":/usr/bin:/bin", "HOME=" + ginkgo.GinkgoT().TempDir(), "KUBECONFIG=" + w.Kubeconfig(),
	}, env...)
	output, err := shell.CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), string(output))
	return string(output)
}
