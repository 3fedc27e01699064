package plugin

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

func (a *app) threadsCommand() *cobra.Command {
	var resource string
	var limit uint16
	cmd := &cobra.Command{
		Use:     "threads [THREAD]",
		Aliases: []string{"thread"},
		Short:   "List conversations, or print one",
		Example: `  kubectl offstage threads
  kubectl offstage threads energy`,
		Args: arguments(0, 1), ValidArgsFunction: a.complete(1, a.threadNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				return a.printThread(ctx, args[0], int(limit))
			}
			return a.listThreads(ctx, resource, int(limit))
		}),
	}
	cmd.Flags().StringVar(&resource, "resource", "", "Only the threads of this resource")
	cmd.Flags().Uint16Var(&limit, "limit", 100, "How many of the latest threads or messages to show. 0 shows all")
	a.bindAllNamespaces(cmd)
	a.bindOutput(cmd)
	return cmd
}

func (a *app) listThreads(ctx context.Context, resource string, limit int) error {
	list, err := a.client.ListThreads(ctx, resource, limit)
	switch {
	case err != nil:
		return err
	case a.output != "":
		return printJSON(list)
	case list.Total == 0:
		remark("No threads found.")
		return nil
	}
	rows := [][]string{{"NAMESPACE", "THREAD", "RESOURCE", "UPDATED", "TITLE"}}
	for _, thread := range list.Threads {
		updated, title := age(thread.UpdatedAt), terminal.Line(thread.Title, 60)
		rows = append(rows, []string{thread.Namespace, thread.ID, thread.ResourceID, updated, title})
	}
	if !a.allNamespaces {
		for i, row := range rows {
			rows[i] = row[1:]
		}
	}
	defer remarkOnLimit(list.Paging, len(list.Threads))
	return printTable(rows)
}

func (a *app) printThread(ctx context.Context, thread string, limit int) error {
	list, err := a.client.ListMessages(ctx, thread, limit)
	if err != nil {
		return err
	} else if a.output != "" {
		return printJSON(list)
	}
	remarkOnLimit(list.Paging, len(list.Messages))
	screen := terminal.NewScreen(os.Stdout, os.Stdout)
	showMessages(screen, list.Messages)
	return screen.Close()
}

func remarkOnLimit(paging wire.Paging, shown int) {
	if paging.HasMore {
		remark("These are the latest %d of %d; --limit=0 shows all.", shown, paging.Total)
	}
}

func showMessages(screen *terminal.Screen, messages []wire.Message) {
	for _, message := range messages {
		switch message.Role {
		case "user":
			screen.Note(terminal.Note{Colour: terminal.Cyan, Mark: "›", Text: message.Content.Content})
		case wire.RoleSignal:
			screen.Note(terminal.Note{Detail: "← " + message.Content.Metadata.TaskID})
		default:
			for _, part := range message.Content.Parts {
				screen.Text(part.Text)
				screen.EndText()
				if call := part.ToolInvocation; call != nil {
					screen.Note(terminal.Note{Detail: "→ " + call.ToolName + " " + brief(call.Args)})
				}
			}
		}
	}
}
