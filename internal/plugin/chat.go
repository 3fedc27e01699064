package plugin

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
)

const (
	chatPrompt = "› "
	// recalledMessages is how many messages are shown on coming back to a thread.
	recalledMessages = 10
	chatHelp         = `  y, n [REASON]    Approve or deny the call that is shown
  /answer DATA     Answer the task whose question is shown
  /cancel [TASK]   Cancel a task, or all that is under way
  /quit            Leave, as do Ctrl-C and Ctrl-D. The work goes on`
)

// chat is a session in which each line starts a run on one thread.
type chat struct {
	*session
	request client.RunRequest
	runs    []string
	quit    bool
}

func (a *app) chatCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "chat AGENT",
		Short: "Keep a conversation going while its tasks run",
		Long:  "Keep a conversation going while its tasks run. Besides messages, you can type:\n\n" + chatHelp,
		Example: `  kubectl offstage chat assistant
  kubectl offstage chat assistant --thread energy`,
		Args: arguments(1, 1), ValidArgsFunction: a.complete(1, a.agentNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			flags.request.Memory.Thread = cmp.Or(flags.request.Memory.Thread, "chat-"+strings.ToLower(rand.Text()[:8]))
			request, err := flags.newRequest(args[0])
			if err != nil {
				return err
			}
			if err := a.checkReady(ctx, request.Agent); err != nil {
				return err
			}
			c := &chat{session: a.newSession(), request: request}
			c.prompt, c.onLine, c.shownCursors = chatPrompt, c.command, map[string]bool{}
			if c.interactive {
				err = c.converse(ctx)
			} else {
				err = c.playScript(ctx)
			}
			err = cmp.Or(err, c.screen.Close())
			if len(c.runs) > 0 {
				remark("To go on: %s", a.hint("", "chat", request.Agent, "--thread", request.Memory.Thread))
			}
			return err
		}),
	}
	a.bindRunFlags(cmd, &flags)
	return cmd
}

// checkReady fails for an agent that could not reply now. A user who may not read agents can still chat.
func (a *app) checkReady(ctx context.Context, name string) error {
	agent, err := a.client.GetAgent(ctx, name)
	switch {
	case errors.Is(err, client.ErrForbidden):
		return nil
	case err != nil:
		return err
	case !agent.Ready:
		return fmt.Errorf("agent %q is not ready: %s", agent.Name, agent.Message)
	}
	return nil
}

func (c *chat) converse(ctx context.Context) (err error) {
	c.screen.Note(terminal.Note{Colour: terminal.Bold, Mark: c.request.Agent, Detail: "on thread " + c.request.Memory.Thread + ". /help lists the commands."})
	if err := c.rejoin(ctx); err != nil {
		return err
	}
	if c.lines, err = c.screen.Listen(ctx, os.Stdin, chatPrompt); err != nil {
		return err
	}
	if err := c.runUntil(ctx, func() bool { return c.quit }); !errors.Is(err, errLeft) {
		return err
	}
	return nil
}

// playScript sends each line of a pipe once the last has had its reply, and stops at a run that does not complete.
func (c *chat) playScript(ctx context.Context) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, inputLimit)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		if err := c.send(ctx, lines.Text()); err != nil {
			return err
		}
		if err := cmp.Or(c.runUntil(ctx, c.settled), exitFor(c.last.Status)); err != nil {
			return err
		}
	}
	return lines.Err()
}

// rejoin shows the end of the thread, and follows its open runs. A user who may read neither can still chat.
func (c *chat) rejoin(ctx context.Context) error {
	open, runsErr := c.client.ListRuns(ctx, client.RunFilter{Thread: c.request.Memory.Thread, Statuses: openStatuses})
	history, historyErr := c.client.ListMessages(ctx, c.request.Memory.Thread, recalledMessages)
	for _, err := range []error{runsErr, historyErr} {
		if err != nil && !errors.Is(err, client.ErrNotFound) && !errors.Is(err, client.ErrForbidden) {
			return err
		}
	}
	showMessages(c.screen, history.Messages)
	c.skipSteps(history.Messages)
	for _, run := range open.Runs {
		stream, err := c.client.StreamRun(ctx, run.RunID, "")
		if err != nil {
			return err
		}
		c.join(ctx, stream)
	}
	return nil
}

func (c *chat) command(ctx context.Context, line string) error {
	command, rest, _ := strings.Cut(line, " ")
	switch strings.ToLower(command) {
	case "/quit", "/exit":
		c.quit = true
	case "/help", "/?":
		c.screen.Note(terminal.Note{Detail: chatHelp})
	case "/cancel":
		return c.cancel(ctx, strings.TrimSpace(rest))
	case "/answer":
		return errors.New("no task is asking")
	default:
		// A path is a message, but a mistyped /cancel is not.
		if strings.LastIndex(command, "/") == 0 {
			return fmt.Errorf("there is no command %s; /help lists them", command)
		}
		return c.send(ctx, line)
	}
	return nil
}

func (c *chat) send(ctx context.Context, message string) error {
	c.request.Prompt = message
	stream, err := c.client.StartRun(ctx, c.request)
	if err != nil {
		return fmt.Errorf("not sent: %w", err)
	}
	c.join(ctx, stream)
	return nil
}

func (c *chat) join(ctx context.Context, stream *client.Stream) {
	c.runs = append(c.runs, stream.RunID)
	c.follow(ctx, stream)
}

// cancel goes through finished runs too, since a task belongs to the run that created it.
func (c *chat) cancel(ctx context.Context, task string) error {
	defer c.revisit(ctx)
	if task != "" {
		_, err := c.client.CancelTask(ctx, taskKind.name(task))
		return err
	}
	if c.settled() {
		return errors.New("nothing is under way")
	}
	for _, id := range slices.Backward(c.runs) {
		_, err := c.client.CancelRun(ctx, id)
		if err != nil && !errors.Is(err, client.ErrNotFound) && !errors.Is(err, client.ErrConflict) {
			return err
		}
	}
	return nil
}
