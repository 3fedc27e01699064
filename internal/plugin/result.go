package plugin

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/wire"
)

func (a *app) resultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "result RUN|TASK",
		Short: "Print the whole reply of a run, or the whole result of a task",
		Long: `Print the whole reply of a run, or the whole result of a task.

Exits with 0 if it completed, 2 if it failed, 3 if it was cancelled and 4 if it has not finished.`,
		Example: `  kubectl offstage result tides
  kubectl offstage result task/one-off | jq .sources`,
		Args: arguments(1, 1), ValidArgsFunction: a.complete(1, a.runNames(), a.taskNames()),
		RunE: a.action(func(ctx context.Context, args []string) error {
			found, err := a.findTarget(ctx, args[0])
			if err != nil {
				return err
			} else if task := found.task; task != nil {
				return printResult(a.output, task, task.Status, describeTask(*task), func() error { return printValue(task.Result) })
			}
			run := *found.run
			if run.ContinuedBy != "" {
				if run, err = a.lastRun(ctx, run.ContinuedBy); err != nil {
					return err
				}
			}
			return printResult(a.output, run, run.Status, describeRun(run), func() error { return printText(run.Text) })
		}),
	}
	a.bindOutput(cmd)
	return cmd
}

func printResult[Record any](output format, record Record, status, description string, printPlain func() error) (err error) {
	switch {
	case output != "":
		err = printJSON(record)
	case status == statusCompleted:
		err = printPlain()
	default:
		remark("%s", description)
	}
	if err != nil {
		return err
	}
	return exitFor(status)
}

// printValue prints a string as its text, and anything else as JSON.
func printValue(value json.RawMessage) error {
	if bytes.HasPrefix(value, []byte(`"`)) {
		return printText(jsonvalue.Text(value))
	}
	return printJSON(value)
}

func describeTask(task wire.Task) string {
	return describe("task "+task.ID, task.Status, task.Reason, task.Message)
}
