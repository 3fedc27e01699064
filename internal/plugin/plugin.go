// Package plugin is kubectl offstage.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/locate"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
)

// exitCode ends the plugin with nothing more to say.
type exitCode int

const (
	exitError       exitCode = 1
	exitFailed      exitCode = 2
	exitCancelled   exitCode = 3
	exitUnfinished  exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Completer is the name under which kubectl runs a plugin for shell completion.
const Completer = "kubectl_complete-offstage"

// app is what the commands share.
type app struct {
	flags         locate.Flags
	output        format
	allNamespaces bool

	gateway *locate.Gateway
	client  *client.Client
}

// Main runs a command line, and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends whatever ignores the first.
	context.AfterFunc(ctx, stop)

	root := new(app).root()
	words := args[1:]
	if strings.HasPrefix(filepath.Base(args[0]), Completer) {
		words = append([]string{cobra.ShellCompRequestCmd}, words...)
	}
	root.SetArgs(words)
	err := root.ExecuteContext(ctx)
	code, quiet := errors.AsType[exitCode](err)
	switch {
	case err == nil, quiet:
		return int(code)
	case ctx.Err() != nil:
		return int(exitInterrupted)
	}
	fmt.Fprintln(os.Stderr, "error:", terminal.Clean(describeError(err)))
	return int(exitError)
}

func describeError(err error) string {
	if refused, ok := errors.AsType[*client.StatusError](err); ok && errors.Is(err, client.ErrUnauthorized) {
		return "the gateway did not accept your kubeconfig's credentials: " + refused.Message
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && err.Error() == failed.Error() {
		return "cannot reach the gateway: " + failed.Err.Error()
	}
	return err.Error()
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-offstage",
		Short: "Talk to Offstage's agents, follow their tasks, and answer what they ask.",
		Example: `  kubectl offstage run assistant "Research tidal power."
  kubectl offstage chat assistant
  kubectl offstage inbox`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl offstage"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true, SilenceUsage: true,
	}
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Talk", a.runCommand(), a.chatCommand(), a.triggerCommand(), a.consoleCommand())
	group("Look", a.watchCommand(), a.logsCommand(), a.resultCommand(), a.treeCommand(), a.threadsCommand(),
		a.usageCommand(), a.explainCommand())
	group("Answer", a.inboxCommand(), a.verdictCommand(true), a.verdictCommand(false), a.resumeCommand(), a.cancelCommand(),
		a.retryCommand())
	group("Manage", a.deleteCommand(), a.adoptCommand())

	flags := root.PersistentFlags()
	a.flags.Bind(flags)
	// As in kubectl, the rare flags have a page of their own.
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains([]string{"namespace", "context"}, flag.Name) })
	root.AddCommand(&cobra.Command{
		Use: "options", Short: "List the flags that every command takes", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			fmt.Fprint(cmd.OutOrStdout(), flags.FlagUsages())
		},
	})
	return root
}

// action makes a command's body, which is given a client.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connect(cmd.Context()); err != nil {
			return err
		}
		return body(cmd.Context(), args)
	}
}

func (a *app) connect(ctx context.Context) (err error) {
	if a.gateway, err = a.flags.Find(ctx); err != nil {
		return err
	}
	namespace := a.gateway.Namespace
	if a.allNamespaces {
		namespace = client.AllNamespaces
	}
	a.client, err = client.New(client.Config{URL: a.gateway.URL.String(), Namespace: namespace, HTTPClient: &http.Client{
		Transport: a.gateway.Transport, Timeout: a.gateway.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return err
}

func (a *app) bindAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
}

// hint returns a command for the user to copy, with the flags that chose this cluster and namespace.
func (a *app) hint(namespace string, words ...string) string {
	words = append([]string{"kubectl", "offstage"}, words...)
	return shellJoin(append(words, a.flags.ForPlugin(namespace)...))
}

// arguments checks how many there are, and shows the usage if they are wrong. A negative most is no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
