package plugin

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel RUN|TASK...",
		Short: "Cancel tasks, or runs with the tasks that they created",
		Example: `  kubectl offstage cancel tides
  kubectl offstage cancel $(kubectl get tasks -l offstage.dev/tool=research -o name)`,
		Args: arguments(1, -1), ValidArgsFunction: a.complete(-1, a.runNames(openStatuses...), a.taskNames(openStatuses...)),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			for _, name := range args {
				err = errors.Join(err, a.cancel(ctx, name))
			}
			return err
		}),
	}
	a.bindOutput(cmd)
	return cmd
}

func (a *app) cancel(ctx context.Context, argument string) error {
	found, err := a.findTarget(ctx, argument)
	if err != nil {
		return err
	}
	if task := found.task; task != nil {
		if !isOpen(task.Status) {
			return report(a.output, task, "task/"+task.ID+" unchanged: already "+task.Status, nil)
		}
		after, err := a.client.CancelTask(ctx, task.ID)
		return report(a.output, after, "task/"+task.ID+" "+after.Status, err)
	}
	after, err := a.client.CancelRun(ctx, found.run.RunID)
	done := after.Status
	if !isOpen(found.run.Status) {
		done = "unchanged: already " + after.Status
		if after.Tasks.Cancelled > found.run.Tasks.Cancelled {
			done = "had " + after.Status + "; its open tasks are cancelled"
		}
	}
	return report(a.output, after, "run/"+after.RunID+" "+done, err)
}
