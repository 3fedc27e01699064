package plugin

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs TASK",
		Short:   "Print the output of a task",
		Example: "  kubectl offstage logs -f research-wfyv5vr3n6fz",
		Args:    arguments(1, 1), ValidArgsFunction: a.complete(1, a.taskNames()),
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.printLogs(ctx, taskKind.name(args[0]), follow)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the task is finished, and exit with its outcome")
	a.bindOutput(cmd)
	return cmd
}

func (a *app) printLogs(ctx context.Context, name string, follow bool) error {
	stream, err := a.client.StreamTask(ctx, name, follow)
	if err != nil {
		return err
	}
	if a.output != "" {
		err = printChunks(stream)
	} else {
		err = printOutput(stream)
	}
	if err != nil || !follow {
		return err
	}
	task, err := a.client.GetTask(ctx, name)
	if err != nil {
		return err
	} else if task.Status != statusCompleted {
		remark("%s", describeTask(task))
	}
	return exitFor(task.Status)
}

func printOutput(stream *client.Stream) error {
	// newline ends the last line of a subagent's text, which comes in pieces.
	newline := ""
	defer func() { fmt.Print(newline) }()
	for chunk, err := range stream.Chunks() {
		if err != nil {
			return err
		}
		change, _ := client.Payload[wire.TaskChange](chunk)
		switch chunk.Type {
		case wire.ChunkTaskSuspended:
			remark("%stask %s suspended: %s", newline, change.TaskID, brief(change.SuspendPayload))
		case wire.ChunkTaskOutput:
			text, whole := outputText(taskOutput(change))
			text = terminal.Clean(text)
			if whole {
				text, newline = newline+strings.TrimSuffix(text, "\n")+"\n", ""
			} else if text != "" {
				newline = "\n"
			}
			if _, err := fmt.Print(text); err != nil {
				return err
			}
		}
	}
	return nil
}
