package plugin

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
)

func (a *app) watchCommand() *cobra.Command {
	var wait bool
	var scope client.TaskScope
	cmd := &cobra.Command{
		Use:   "watch [RUN]",
		Short: "Follow a run from its start, or the tasks of a namespace",
		Example: `  kubectl offstage watch tides
  kubectl offstage watch --agent assistant -A`,
		Args: arguments(0, 1), ValidArgsFunction: a.complete(1, a.runNames()),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return a.watchTasks(ctx, scope)
			}
			if scope != (client.TaskScope{}) || a.allNamespaces {
				return errors.New("--agent, --thread and --all-namespaces select tasks, and do not go with a run")
			}
			found, err := a.findTarget(ctx, args[0])
			if err != nil {
				return err
			} else if found.task != nil {
				return a.printLogs(ctx, found.task.ID, true)
			}
			stream, err := a.client.StreamRun(ctx, found.run.RunID, "")
			if err != nil {
				return err
			}
			return a.attach(ctx, stream, wait)
		}),
	}
	cmd.Flags().StringVar(&scope.Agent, "agent", "", "Only the tasks of this agent")
	cmd.Flags().StringVarP(&scope.Thread, "thread", "t", "", "Only the tasks of this thread")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.complete(-1, a.agentNames))
	_ = cmd.RegisterFlagCompletionFunc("thread", a.complete(-1, a.threadNames))
	a.bindAllNamespaces(cmd)
	a.bindOutput(cmd, string(formatChunks))
	bindWait(cmd, &wait)
	return cmd
}

func (a *app) watchTasks(ctx context.Context, scope client.TaskScope) error {
	stream, err := a.client.StreamTasks(ctx, scope, "")
	if err != nil {
		return err
	}
	if a.output != "" {
		return printChunks(stream)
	}
	s := a.newSession()
	// The notes are all that there is to see. Others' questions are not put to a bystander.
	s.screen, s.interactive = terminal.NewScreen(os.Stdout, os.Stdout), false
	defer s.screen.Close()
	if s.screen.Live() {
		s.screen.Note(terminal.Note{Detail: "Watching tasks. Ctrl-C stops."})
	}
	go func() {
		_, err := s.read(ctx, stream, "")
		s.post(ctx, func() error { return err })
	}()
	return s.runUntil(ctx, never)
}

func printChunks(stream *client.Stream) error {
	for chunk, err := range stream.Chunks() {
		if err == nil {
			err = printJSONLine(chunk.Chunk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
