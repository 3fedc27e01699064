package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

func (a *app) explainCommand() *cobra.Command {
	var step uint16
	cmd := &cobra.Command{
		Use:   "explain RUN",
		Short: "Show what a run sent to its model, and what came back",
		Long: `Show each request of a run as the provider got it, less credentials, with its reply or error.

The run's Agent must have had recordRequests.`,
		Example: `  kubectl offstage explain tides
  kubectl offstage explain tides --step 2 -o json | jq '.requests[].body'`,
		Args: arguments(1, 1), ValidArgsFunction: a.complete(1, a.runNames()),
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.printRequests(ctx, runKind.name(args[0]), int(step))
		}),
	}
	cmd.Flags().Uint16Var(&step, "step", 0, "Only the tries of this step, counted from 1")
	a.bindOutput(cmd)
	return cmd
}

func (a *app) printRequests(ctx context.Context, run string, step int) error {
	list, err := a.client.ListRequests(ctx, run, client.RequestFilter{Step: step})
	switch {
	case err != nil:
		return err
	case a.output != "":
		return printJSON(list)
	case list.Total == 0 && step > 0:
		return fmt.Errorf("run %q has no recorded request for step %d", run, step)
	case list.Total == 0:
		return fmt.Errorf("run %q has no recorded requests: it has yet to get a reply, "+
			"or its Agent did not have recordRequests", run)
	}
	described := make([]string, len(list.Requests))
	for i, request := range list.Requests {
		described[i] = describeRequest(request)
	}
	return printText(strings.Join(described, "\n"))
}

func describeRequest(request wire.ModelRequest) string {
	var text strings.Builder
	purpose, estimated := "", ""
	if request.Purpose == wire.PurposeSummary {
		purpose = ", for the thread's summary"
	}
	if request.Estimated {
		estimated = " (estimated)"
	}
	fmt.Fprintf(&text, "=== Step %d of the run, in turn %d%s: %s at %s\n", request.Step, request.Turn, purpose,
		request.Model, request.StartedAt.Format(time.RFC3339))
	fmt.Fprintf(&text, "POST %s\n", request.URL)
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		fmt.Fprintf(&text, "%s: %s\n", name, request.Headers[name])
	}
	fmt.Fprintf(&text, "\n%s\n\n", indented(request.Body))

	cost := fmt.Sprintf("after %s, with %d tokens in and %d out%s", time.Duration(request.DurationMs)*time.Millisecond,
		request.Usage.InputTokens, request.Usage.OutputTokens, estimated)
	if failure := request.Error; failure != nil {
		status := ""
		if failure.StatusCode != 0 {
			status = fmt.Sprintf(" (HTTP %d)", failure.StatusCode)
		}
		fmt.Fprintf(&text, "--- Error%s %s\n%s", status, cost, quoted(failure.Message))
	}
	if reply := request.Reply; reply != nil {
		fmt.Fprintf(&text, "--- Reply (%s) %s\n", reply.FinishReason, cost)
		if reply.Withheld {
			text.WriteString("Its text is not kept, because the run has output processors.\n")
		}
		if reply.ReasoningText != "" {
			text.WriteString(quoted("(reasoning) " + reply.ReasoningText))
		}
		text.WriteString(quoted(reply.Text))
		for _, call := range reply.ToolCalls {
			text.WriteString(quoted("→ " + call.ToolName + " " + string(call.Args)))
		}
	}
	return text.String()
}

// quoted indents others' text, so that no line of it can pass for a heading.
func quoted(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return lines.String()
}
