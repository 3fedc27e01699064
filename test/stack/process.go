package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// tethered returns a command line whose process the kernel kills when this one dies. That takes
// setpriv, from util-linux; on other systems the command line is the plain one.
func tethered(binary string, args ...string) []string {
	argv := append([]string{binary}, args...)
	if canTether() {
		return append([]string{"setpriv", "--pdeathsig", "KILL"}, argv...)
	}
	return argv
}

var canTether = sync.OnceValue(func() bool {
	return exec.Command("setpriv", "--pdeathsig", "KILL", "true").Run() == nil
})

// tetheredAsset wraps a control plane binary in a script, since envtest takes a path and offers no
// say in how the process is started.
func (s *Stack) tetheredAsset(name string) (string, error) {
	binary, err := exec.LookPath(filepath.Join(s.Assets, name))
	if err != nil {
		return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w", err)
	}
	words := tethered(binary)
	for i, word := range words {
		words[i] = ShellQuote(word)
	}
	const format = `#!/bin/sh
printf '%%s\n' $$ "$@" >%s
exec %s "$@"
`
	script := fmt.Appendf(nil, format, ShellQuote(s.launchFile(name)), strings.Join(words, " "))
	path := filepath.Join(s.Dir, name+".sh")
	return path, os.WriteFile(path, script, 0o700)
}

// launchFile has a line for the pid of a control plane binary, and one for each argument.
func (s *Stack) launchFile(asset string) string {
	return filepath.Join(s.Dir, asset+".launch")
}

// kill ends a command, if it was started, and waits for it.
func kill(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// poll checks a condition at once and after each interval, until it holds or startTimeout has passed.
func poll(ctx context.Context, interval time.Duration, holds wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, interval, startTimeout, true, holds)
}

// ShellQuote makes text one literal word of a POSIX shell.
func ShellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
