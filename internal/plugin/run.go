package plugin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// inputLimit is the most that is read from a file or a pipe. The gateway takes no larger body.
const inputLimit = 32 << 20

// runFlags are those that run and chat share.
type runFlags struct {
	request   client.RunRequest
	context   string
	timeout   time.Duration
	interrupt bool
}

func (a *app) bindRunFlags(cmd *cobra.Command, f *runFlags) {
	flags := cmd.Flags()
	flags.StringVarP(&f.request.Memory.Thread, "thread", "t", "", "The conversation to go on with")
	flags.StringVar(&f.request.Memory.Resource, "resource", "", "Whom the thread belongs to")
	flags.StringVar(&f.context, "run-context", "", "A JSON object that reaches every tool and never the model")
	flags.DurationVar(&f.timeout, "timeout", 0, "Fail a run and cancel its tasks after this long")
	flags.BoolVar(&f.interrupt, "interrupt", false, "End a turn that is under way on the thread, and do not wait for it")
	_ = cmd.RegisterFlagCompletionFunc("thread", a.complete(-1, a.threadNames))
}

func (f *runFlags) newRequest(agent string) (request client.RunRequest, err error) {
	request = f.request
	request.Agent, request.UntilIdle = agentKind.name(agent), true
	if request.Memory.Resource != "" && request.Memory.Thread == "" {
		return request, errors.New("--resource: needs --thread")
	}
	if f.interrupt {
		request.IfBusy = v1alpha1.IfBusyInterrupt
	}
	if f.timeout < 0 {
		return request, errors.New("--timeout: must not be negative")
	} else if f.timeout > 0 {
		request.Timeout = v1alpha1.Duration(f.timeout.String())
	}
	if f.context != "" {
		if request.Context, err = jsonvalue.Parse([]byte(f.context)); err != nil {
			return request, fmt.Errorf("--run-context: %w", err)
		}
	}
	return request, nil
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	var detach, wait bool
	cmd := &cobra.Command{
		Use:   "run AGENT [PROMPT]",
		Short: "Ask an agent, and stream its reply until its tasks are done",
		Long: `Ask an agent, and stream its reply until its tasks are done.

Standard input is read in place of a missing prompt, or of the word -.
Exits with 0 if the run completed, 2 if it failed, 3 if it was cancelled and 4 if it is suspended.
Ctrl-C leaves the run going.`,
		Example: `  kubectl offstage run assistant "Research tidal power."
  git diff | kubectl offstage run reviewer "Review this:" -
  kubectl offstage run assistant "Go on." --thread energy -o json`,
		Args: arguments(1, -1), ValidArgsFunction: a.complete(1, a.agentNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			request, err := flags.newRequest(args[0])
			if err != nil {
				return err
			}
			if request.Prompt, err = readPrompt(args[1:]); err != nil {
				return err
			}
			stream, err := a.client.StartRun(ctx, request)
			if err != nil {
				return err
			}
			if err := a.checkSameRun(ctx, request); err != nil {
				stream.Close()
				return err
			}
			if detach {
				stream.Close()
				return a.printStarted(ctx, stream.RunID)
			}
			return a.attach(ctx, stream, wait)
		}),
	}
	a.bindRunFlags(cmd, &flags)
	a.bindOutput(cmd, string(formatChunks))
	bindWait(cmd, &wait)
	cmd.Flags().StringVar(&flags.request.RunID, "id", "", "The run's id. If that run exists with the same prompt, it is shown and nothing starts")
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "Print the run's id, and do not wait for it")
	cmd.MarkFlagsMutuallyExclusive("detach", "wait")
	return cmd
}

// checkSameRun fails if --id names a run that was started with another request, since the gateway attaches to that.
func (a *app) checkSameRun(ctx context.Context, request client.RunRequest) error {
	if request.RunID == "" {
		return nil
	}
	run, err := a.client.GetRun(ctx, request.RunID)
	if errors.Is(err, client.ErrForbidden) {
		// Attaching needs the same right, so this request has started the run.
		return nil
	} else if err != nil {
		return err
	}
	// Encoding replaces bytes that are not UTF-8, as it did in the request.
	sent := jsonvalue.Text(jsonvalue.Encode(request.Prompt))
	var difference string
	switch {
	case run.PromptDigest != "" && run.PromptDigest != fmt.Sprintf("%x", sha256.Sum256([]byte(sent))):
		difference = "with another prompt"
	case run.ThreadID != "" && request.Memory.Thread != "" && run.ThreadID != request.Memory.Thread:
		difference = "on another thread"
	default:
		return nil
	}
	return fmt.Errorf("--id: run %q exists %s, so nothing was started; choose another id, or see that run with: %s",
		run.RunID, difference, a.hint("", "watch", run.RunID))
}

func bindWait(cmd *cobra.Command, wait *bool) {
	cmd.Flags().BoolVar(wait, "wait", false, "With no terminal, wait for somebody else to answer a suspended run")
}

func readPrompt(words []string) (string, error) {
	if len(words) == 0 && !term.IsTerminal(int(os.Stdin.Fd())) {
		words = []string{"-"}
	}
	var prompt strings.Builder
	for i, word := range words {
		separator := " "
		if word == "-" {
			input, err := readInput(os.Stdin)
			if err != nil {
				return "", err
			}
			word, separator = input, "\n\n"
		}
		if i > 0 {
			prompt.WriteString(separator)
		}
		prompt.WriteString(word)
	}
	if strings.TrimSpace(prompt.String()) == "" {
		return "", errors.New("the prompt is empty: give it after the agent's name, or on standard input")
	}
	return prompt.String(), nil
}

func readInput(file *os.File) (string, error) {
	input, err := io.ReadAll(io.LimitReader(file, inputLimit+1))
	if len(input) > inputLimit {
		return "", fmt.Errorf("%s is over %d MiB", file.Name(), inputLimit>>20)
	}
	return strings.TrimPrefix(string(input), "\ufeff"), err
}

func (a *app) printStarted(ctx context.Context, runID string) error {
	if a.output == "" {
		return printText(runID)
	}
	run, err := a.client.GetRun(ctx, runID)
	if err != nil {
		return err
	}
	return printJSON(run)
}

// attach shows a run to its end, and returns its exit code.
func (a *app) attach(ctx context.Context, stream *client.Stream, wait bool) error {
	s := a.newSession()
	s.waitsForAnswers = s.waitsForAnswers || wait
	s.follow(ctx, stream)
	err := s.runUntil(ctx, s.settled)
	s.screen.Retract()
	err = cmp.Or(err, s.screen.Close())
	if ctx.Err() != nil || errors.Is(err, errLeft) {
		remark("The run goes on.\n  %s\n  %s", a.hint("", "watch", stream.RunID), a.hint("", "cancel", stream.RunID))
		return exitInterrupted
	} else if err != nil {
		return err
	}
	if isOpen(s.last.Status) {
		remark("The run is suspended. After the answer:\n  %s", a.hint("", "watch", s.last.RunID))
	}
	if a.output == formatJSON {
		if err := printJSON(s.last); err != nil {
			return err
		}
	}
	return exitFor(s.last.Status)
}
