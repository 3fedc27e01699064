package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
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

func verdict(approved bool, reason string) json.RawMessage {
	return jsonvalue.Encode(struct {
		Approved bool   `json:"approved"`
		Reason   string `json:"reason,omitempty"`
	}{approved, reason})
}

func (a *app) verdictCommand(approved bool) *cobra.Command {
	var reason string
	var suspension int32
	cmd := &cobra.Command{
		Use: "deny TASK", Short: "Refuse a call that waits for approval", Example: `  kubectl offstage deny refund-wfyv5vr3n6fz --reason "Too dear."`,
		Args: arguments(1, 1), ValidArgsFunction: a.complete(1, a.taskNames(statusSuspended)),
	}
	done := "denied"
	if approved {
		cmd.Use, cmd.Short, cmd.Example = "approve TASK", "Let a call that waits for approval run", "  kubectl offstage approve refund-wfyv5vr3n6fz"
		done = "approved"
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		task, err := a.client.GetTask(ctx, taskKind.name(args[0]))
		switch {
		case err != nil:
			return err
		case task.Status != statusSuspended:
			return fmt.Errorf("nothing to answer: %s", describeTask(task))
		case !isApproval(task):
			// A tool could take {"approved": false} for a yes.
			return fmt.Errorf("task %s does not wait for approval, but asks %s\nAnswer it with: %s", task.ID, brief(task.SuspendPayload), a.answerHint(task))
		case suspension != 0 && suspension != task.Suspension:
			return fmt.Errorf("--suspension: the open one of task %s is %d", task.ID, task.Suspension)
		}
		answer := wire.Resume{ResumeData: verdict(approved, reason), Suspension: task.Suspension, RecordID: task.RecordID}
		return a.resume(ctx, task.ID, answer, done)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "Why. The model is told the reason for a denial")
	a.bindAnswerFlags(cmd, &suspension)
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	var answer wire.Resume
	cmd := &cobra.Command{
		Use:   "resume TASK DATA",
		Short: "Answer a task's question",
		Long:  "Answer a task's question. DATA is JSON or plain text, and - reads it from standard input.",
		Example: `  kubectl offstage resume booking-wfyv5vr3n6fz "next Monday"
  kubectl offstage resume booking-wfyv5vr3n6fz - < answer.json`,
		Args: arguments(2, 2), ValidArgsFunction: a.complete(1, a.taskNames(statusSuspended)),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			text := args[1]
			if text == "-" {
				if text, err = readInput(os.Stdin); err != nil {
					return err
				}
			}
			if answer.ResumeData, err = jsonvalue.Answer(text); err != nil {
				return fmt.Errorf("DATA: %w", err)
			}
			return a.resume(ctx, taskKind.name(args[0]), answer, "resumed")
		}),
	}
	a.bindAnswerFlags(cmd, &answer.Suspension)
	return cmd
}

func (a *app) bindAnswerFlags(cmd *cobra.Command, suspension *int32) {
	cmd.Flags().Int32Var(suspension, "suspension", 0, "Answer only this suspension, so that a repeat cannot answer the next")
	a.bindOutput(cmd)
}

func (a *app) resume(ctx context.Context, name string, answer wire.Resume, done string) error {
	task, err := a.client.ResumeTask(ctx, name, answer)
	if answer.Suspension > task.Suspension {
		done = fmt.Sprintf("will get the answer at its suspension %d", answer.Suspension)
	}
	return report(a.output, task, "task/"+name+" "+done, err)
}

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

// report says what a request did, unless it failed.
func report[Record any](output format, record Record, line string, err error) error {
	if err != nil {
		return err
	} else if output != "" {
		return printJSON(record)
	}
	return printText(line)
}
