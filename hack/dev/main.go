// Command dev keeps a control plane and a manager running, and describes them in .dev/env. Its
// arguments are the manager's flags.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/offstage-dev/offstage/hack/internal/playground"
	"github.com/offstage-dev/offstage/internal/plugin/locate"
	"github.com/offstage-dev/offstage/internal/plugin/plugintest"
	"github.com/offstage-dev/offstage/test/stack"
)

// retryDelay keeps a manager that cannot start from spinning.
const retryDelay = time.Second

// ownFlags cannot be passed on, since .dev/env would no longer be true.
var ownFlags = []string{"kubeconfig", "gateway-bind-address", "health-probe-bind-address"}

func main() {
	playground.Main(func(ctx context.Context) error {
		root, err := stack.Root()
		if err != nil {
			return err
		}
		return run(ctx, filepath.Join(root, ".dev"), os.Args[1:])
	})
}

func run(ctx context.Context, dir string, flags []string) error {
	for _, flag := range flags {
		if name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "="); slices.Contains(ownFlags, name) {
			return fmt.Errorf("MANAGER_FLAGS: --%s is set by make dev", name)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another make dev is using %s", dir)
	}
	defer lock.Close()

	// Scripts wait for the file to appear, so one that a killed run left must not fool them.
	env, quickstart := filepath.Join(dir, "env"), filepath.Join(dir, "quickstart")
	_ = os.Remove(env)
	return playground.Run(ctx, func(p *playground.Playground) error {
		defer os.RemoveAll(quickstart)
		if _, err := p.WriteQuickstart(ctx, quickstart); err != nil {
			return err
		}
		defer os.RemoveAll(binDir(env))
		if err := plugintest.Install(ctx, binDir(env)); err != nil {
			return err
		}
		if err := plugintest.Record(p.Admin.Kubeconfig, locate.Place{URL: p.Manager.URL}); err != nil {
			return err
		}
		return supervise(ctx, p, env, flags)
	})
}

// supervise keeps the manager running until ctx ends. Only its first start may fail, since that
// means a mistake in the flags.
func supervise(ctx context.Context, p *playground.Playground, env string, flags []string) error {
	manager := p.Manager
	manager.Output = os.Stderr
	if err := manager.Start(ctx, flags...); err != nil {
		return err
	}
	defer os.Remove(env)
	if err := writeEnv(env, p); err != nil {
		return err
	}
	fmt.Printf(`
Offstage is ready at %s. In another terminal:

  source .dev/env
  kubectl apply -f .dev/quickstart
  kubectl offstage watch tides
  kubectl offstage chat assistant

The quickstart's model is %s.
Ctrl-C stops it all and discards its data.

`, manager.URL, p.Model)

	for {
		select {
		case <-ctx.Done():
			// Its database is about to go, so there is nothing to drain for.
			manager.Kill()
			return nil
		case <-manager.Exited():
		}
		fmt.Printf("The manager (pid %d) has exited. Restarting it.\n", manager.PID())
		if err := manager.Start(ctx, flags...); err != nil {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(retryDelay):
			}
		} else if err := writeEnv(env, p); err != nil {
			return err
		}
	}
}

// binDir holds the kubectl plugin.
func binDir(env string) string { return filepath.Join(filepath.Dir(env), "bin") }

// writeEnv replaces the file in one step, so that a shell never reads half of it.
func writeEnv(path string, p *playground.Playground) error {
	const format = `export KUBECONFIG=%s
export OFFSTAGE_URL=%s
export OFFSTAGE_TOKEN=%s
export OFFSTAGE_MANAGER_PID=%d
export PATH=%s:%s:"$PATH"
`
	kubeconfig := stack.ShellQuote(p.Admin.Kubeconfig)
	bin, assets := stack.ShellQuote(binDir(path)), stack.ShellQuote(p.Assets)
	env := fmt.Appendf(nil, format, kubeconfig, p.Manager.URL, p.Admin.Token, p.Manager.PID(), bin, assets)
	if err := os.WriteFile(path+".new", env, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
