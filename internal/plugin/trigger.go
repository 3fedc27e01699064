package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/wire"
)

var triggerKind = kind{"trigger", "agenttrigger"}

func (a *app) triggerCommand() *cobra.Command {
	var bodyFile string
	var detach, wait bool
	cmd := &cobra.Command{
		Use:   "trigger NAME",
		Short: "Start an AgentTrigger's run now, and stream its reply",
		Long: `Start an AgentTrigger's run now, even if the trigger is suspended, and stream its reply.

The trigger's concurrency policy and its agent's budget hold. The exit codes are those of run.`,
		Example: `  kubectl offstage trigger morning
  kubectl offstage trigger alerts --body alert.json`,
		Args: arguments(1, 1), ValidArgsFunction: a.complete(1, a.triggerNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			body, err := readBodyFile(bodyFile)
			if err != nil {
				return fmt.Errorf("--body: %w", err)
			}
			firing, err := a.client.RunTrigger(ctx, triggerKind.name(args[0]), body)
			switch {
			case err != nil:
				return err
			case firing.Outcome == wire.FiringIgnored:
				return errors.New("no run was started: the trigger's webhook.when is false for this body")
			case detach:
				return a.printStarted(ctx, firing.RunID)
			}
			stream, err := a.client.StreamRun(ctx, firing.RunID, "")
			if err != nil {
				return fmt.Errorf("run %q has started, but cannot be shown: %w", firing.RunID, err)
			}
			return a.attach(ctx, stream, wait)
		}),
	}
	a.bindOutput(cmd, string(formatChunks))
	bindWait(cmd, &wait)
	cmd.Flags().StringVar(&bodyFile, "body", "",
		"A file with the JSON that a webhook's sender would post, or - for standard input")
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "Print the run's id, and do not wait for it")
	cmd.MarkFlagsMutuallyExclusive("detach", "wait")
	return cmd
}

func readBodyFile(path string) (_ []byte, err error) {
	file := os.Stdin
	if path == "" {
		return nil, nil
	} else if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	body, err := readInput(file)
	return []byte(body), err
}

func (a *app) triggerNames(ctx context.Context) map[string]string {
	names := map[string]string{}
	list, _ := a.client.ListTriggers(ctx)
	for _, trigger := range list.Triggers {
		names[trigger.ID] = trigger.Type + " for " + trigger.AgentID
	}
	return names
}
