package plugin

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

func (a *app) inboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show the tasks that wait for an approval or an answer",
		Args:  arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			list, err := a.client.ListTasks(ctx, client.TaskFilter{Statuses: []string{statusSuspended}})
			if err != nil {
				return err
			}
			list.Tasks = withoutRelayed(list.Tasks)
			list.Total = len(list.Tasks)
			for i, task := range list.Tasks {
				if task.SuspendPayloadPreview != nil {
					if list.Tasks[i], err = a.client.In(task.Namespace).GetTask(ctx, task.ID); err != nil {
						return err
					}
				}
			}
			if a.output != "" {
				return printJSON(list)
			} else if list.Total == 0 {
				remark("No task waits for an answer.")
			}
			screen := terminal.NewScreen(os.Stdout, os.Stdout)
			defer screen.Close()
			for _, task := range list.Tasks {
				screen.Note(questionNote(task))
				screen.Note(terminal.Note{Mark: " ", Detail: fmt.Sprintf("Suspension %d, open for %s\n  %s", task.Suspension, age(task.SuspendedAt), a.answerHint(task))})
			}
			return nil
		}),
	}
	a.bindAllNamespaces(cmd)
	a.bindOutput(cmd)
	return cmd
}

// withoutRelayed leaves out each subagent's task that only repeats the question of a task further down.
func withoutRelayed(suspended []wire.Task) []wire.Task {
	asking := map[types.NamespacedName]bool{}
	for _, task := range suspended {
		if task.RunID != "" {
			asking[types.NamespacedName{Namespace: task.Namespace, Name: task.RunID}] = true
		}
	}
	return slices.DeleteFunc(suspended, func(task wire.Task) bool {
		return asking[types.NamespacedName{Namespace: task.Namespace, Name: task.SubagentRunID}]
	})
}
