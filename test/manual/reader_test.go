package manual_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

const systemPath = "/usr/bin:/bin"

var (
	textBlock = regexp.MustCompile("(?s)```text\n(.*?)```")
	servedURL = regexp.MustCompile(`Serving (http://\S+)\n`)
)

// reader types the manual's commands, in a directory that stands for a checkout under make dev.
type reader struct {
	*world.World
	terminal
	kubeconfig string
}

// terminal runs commands in a directory.
type terminal struct {
	ctx context.Context
	dir string
}

func newReader() *reader {
	GinkgoHelper()
	w := site.New()
	r := &reader{World: w, terminal: terminal{ctx: w.Ctx, dir: GinkgoT().TempDir()}, kubeconfig: w.Kubeconfig()}
	r.write(".dev/env", exports(map[string]string{
		"KUBECONFIG": r.kubeconfig, "OFFSTAGE_URL": r.Manager.URL, "OFFSTAGE_TOKEN": r.Stack.User.Token,
		"OFFSTAGE_MANAGER_PID": strconv.Itoa(r.Manager.PID()), "PATH": r.dir + ":" + r.Stack.Assets + ":" + systemPath,
	}))
	return r
}

// exports returns the commands that set environment variables.
func exports(variables map[string]string) string {
	var commands strings.Builder
	for name, value := range variables {
		fmt.Fprintf(&commands, "export %s=%s\n", name, stack.ShellQuote(value))
	}
	return commands.String()
}

func (t terminal) write(path, content string) {
	GinkgoHelper()
	path = filepath.Join(t.dir, path)
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
}

func (t terminal) shell(script string) *exec.Cmd {
	shell := exec.CommandContext(t.ctx, "bash", "-euo", "pipefail", "-c", script)
	shell.Dir, shell.Env = t.dir, []string{"PATH=" + systemPath, "HOME=" + t.dir}
	return shell
}

// run returns all that the commands print.
func (t terminal) run(commands ...string) string {
	GinkgoHelper()
	output, err := t.shell(strings.Join(commands, "\n")).CombinedOutput()
	GinkgoWriter.Printf("%s", output)
	Expect(err).NotTo(HaveOccurred())
	return string(output)
}

// serve runs commands that end in go run of a server, which gets a free port in place of its own.
func (r *reader) serve(commands string) (server *gexec.Session, url string) {
	GinkgoHelper()
	before, source, found := strings.Cut(commands, "go run ")
	Expect(found).To(BeTrue())
	binary := filepath.Join(r.dir, "server")
	Expect(exec.CommandContext(r.Ctx, "go", "build", "-C", root, "-o", binary, strings.TrimSpace(source)).CombinedOutput()).To(BeEmpty())

	server = must(gexec.Start(r.shell(before+"exec ./server --listen=127.0.0.1:0"), GinkgoWriter, GinkgoWriter))
	Eventually(server.Err).Should(gbytes.Say(servedURL.String()))
	return server, captures(servedURL, string(server.Err.Contents()))[0]
}
