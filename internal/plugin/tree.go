package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

// node is a run above its tasks, or a task above its subagent's run.
type node struct {
	Run  *wire.Run  `json:"run,omitempty"`
	Task *wire.Task `json:"task,omitempty"`
	// Inherited marks a task that another run made.
	Inherited bool    `json:"inherited,omitempty"`
	Children  []*node `json:"children,omitempty"`
}

func (a *app) treeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tree RUN|TASK",
		Short:   "Show a run with its tasks and subagents",
		Example: "  kubectl offstage tree tides",
		Args:    arguments(1, 1), ValidArgsFunction: a.complete(1, a.runNames()),
		RunE: a.action(func(ctx context.Context, args []string) error {
			found, err := a.findTarget(ctx, args[0])
			if err != nil {
				return err
			}
			root := &node{Run: found.run, Task: found.task}
			if err := a.addChildren(ctx, root); err != nil {
				return err
			} else if a.output != "" {
				return printJSON(root)
			}
			return printTable(root.addRows([][]string{{"NAME", "STATUS", "TOOK", "DETAIL"}}, "", ""))
		}),
	}
	a.bindOutput(cmd)
	return cmd
}

func (a *app) addChildren(ctx context.Context, n *node) error {
	if n.Run != nil {
		list, err := a.client.ListTasks(ctx, client.TaskFilter{TaskScope: client.TaskScope{RunID: n.Run.RunID}})
		if err != nil {
			return err
		}
		for _, task := range list.Tasks {
			n.Children = append(n.Children, &node{Task: &task})
		}
		for _, name := range n.Run.InheritedTasks {
			if task, err := a.client.GetTask(ctx, name); err == nil {
				n.Children = append(n.Children, &node{Task: &task, Inherited: true})
			} else if !errors.Is(err, client.ErrNotFound) {
				return err
			}
		}
	} else if n.Task.SubagentRunID != "" {
		// A task's record can outlive the run.
		if run, err := a.client.GetRun(ctx, n.Task.SubagentRunID); err == nil {
			n.Children = []*node{{Run: &run}}
		} else if !errors.Is(err, client.ErrNotFound) {
			return err
		}
	}
	for _, child := range n.Children {
		if err := a.addChildren(ctx, child); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) addRows(rows [][]string, branch, indent string) [][]string {
	if run := n.Run; run != nil {
		detail := fmt.Sprintf("agent %s, %d tokens", run.AgentID, run.Usage.TotalTokens)
		if run.ContinuedBy != "" {
			detail += ", continued by " + run.ContinuedBy
		} else if run.Reason != v1alpha1.ReasonSucceeded {
			detail += ", " + run.Reason
		}
		rows = append(rows, []string{branch + "run/" + run.RunID, run.Status, span(run.StartedAt, run.CompletedAt), detail})
	} else {
		task, detail := n.Task, taskDetail(n.Task)
		if n.Inherited {
			detail = "from run " + terminal.Line(task.RunID, 60) + ": " + detail
		}
		rows = append(rows, []string{branch + "task/" + task.ID, task.Status, span(task.StartedAt, task.CompletedAt), detail})
	}
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			rows = child.addRows(rows, indent+"├─ ", indent+"│  ")
		} else {
			rows = child.addRows(rows, indent+"└─ ", indent+"   ")
		}
	}
	return rows
}

func taskDetail(task *wire.Task) (detail string) {
	switch {
	case task.Error != nil:
		detail = task.Error.Message
	case task.Status == statusCompleted, task.Status == statusRunning:
		detail = brief(task.Args)
	default:
		detail = task.Reason
	}
	if task.RetryCount > 0 {
		detail = fmt.Sprintf("retry %d: %s", task.RetryCount, detail)
	}
	return terminal.Line(detail, 60)
}
