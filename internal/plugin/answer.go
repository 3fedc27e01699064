package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/wire"
)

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
