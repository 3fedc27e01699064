// Package playground is what make demo and make dev share: a control plane, a manager, and the model
// and tool that examples/quickstart needs.
package playground

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
)

// Playground is a running control plane, with a manager that is yet to be started.
type Playground struct {
	*stack.Stack
	Manager *stack.Manager
	Model   Model

	script *scripted.Model
	tool   *httptest.Server
}

// Main runs a command until it returns. Ctrl-C, SIGTERM and a closed terminal end its context, and
// are no failure.
func Main(command func(context.Context) error) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for it would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	err := command(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// Run sets up a playground for $OFFSTAGE_MANAGER, calls play, and removes it all again.
func Run(ctx context.Context, play func(*Playground) error) (err error) {
	p := &Playground{}
	if p.Model, err = ModelFromEnv(os.Getenv); err != nil {
		return err
	}
	if p.Model.Name == localModel {
		var stop func()
		if p.Model, stop, err = startLocalModel(ctx); err != nil {
			return err
		}
		defer stop()
	}

	fmt.Println("Starting etcd and kube-apiserver.")
	if p.Stack, err = stack.Start(ctx, stack.Options{}); err != nil {
		return err
	}
	p.script, p.tool = scripted.Start(assistant), httptest.NewServer(http.HandlerFunc(research))
	defer func() {
		fmt.Println("Cleaning up.")
		// The manager goes first, or the servers would wait for its requests.
		err = errors.Join(err, p.Stop())
		p.script.Close()
		p.tool.Close()
	}()

	if p.Manager, err = p.NewManager(os.Getenv("OFFSTAGE_MANAGER")); err != nil {
		return err
	}
	return play(p)
}
