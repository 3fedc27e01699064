package plugin

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) retryCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "retry RUN|TASK...",
		Short: "Retry failed runs or tasks",
		Long: `Retry failed runs or tasks, each as a new one.

A run continues at the step that failed, and repeats no tool call.
A task starts again with the same idempotency key, and asks for approval again.
A second retry of the same run or task starts nothing, and names the same successor.`,
		Example: `  kubectl offstage retry tides
  kubectl offstage retry refund-wfyv5vr3n6fz --force`,
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(-1, a.runNames("failed"), a.taskNames("failed", "timed_out")),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			for _, name := range args {
				err = errors.Join(err, a.retry(ctx, name, force))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "Retry a task although its tool may have had its effect")
	a.bindOutput(cmd)
	return cmd
}

func (a *app) retry(ctx context.Context, argument string, force bool) error {
	found, err := a.findTarget(ctx, argument)
	if err != nil {
		return err
	}
	if task := found.task; task != nil {
		next, err := a.client.RetryTask(ctx, task.ID, force)
		return report(a.output, next, "task/"+task.ID+" retried as task/"+next.ID, err)
	}
	next, err := a.client.RetryRun(ctx, found.run.RunID)
	return report(a.output, next, "run/"+found.run.RunID+" retried as run/"+next.RunID, err)
}
