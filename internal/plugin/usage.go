package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

var usageGroups = []string{"day", "agent", "model", "resource"}

func (a *app) usageCommand() *cobra.Command {
	var filter client.UsageFilter
	var days uint16
	cmd := &cobra.Command{
		Use:   "usage [AGENT]",
		Short: "Sum the tokens that agents have used, and show their budgets",
		Example: `  kubectl offstage usage
  kubectl offstage usage support --by resource --days 1`,
		Args: arguments(0, 1), ValidArgsFunction: a.complete(1, a.agentNames),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if days == 0 {
				return errors.New("--days: must be at least 1")
			}
			for _, group := range filter.GroupBy {
				if !slices.Contains(usageGroups, group) {
					return fmt.Errorf("--by: %q is not one of %s", group, strings.Join(usageGroups, ", "))
				}
			}
			if len(args) > 0 {
				filter.Agent = agentKind.name(args[0])
			}
			filter.From = time.Now().UTC().AddDate(0, 0, 1-int(days))
			return a.printUsage(ctx, filter)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&filter.GroupBy, "by", usageGroups, "The columns to group the rows by")
	flags.Uint16Var(&days, "days", 7, "How many days to cover, in UTC, of which today is the last")
	flags.StringVar(&filter.Model, "model", "", "Only the tokens of this model")
	flags.StringVar(&filter.Resource, "resource", "", "Only the tokens of this resource")
	flags.StringVar(&filter.Issuer, "issuer", "", "The issuer whose end user the resource is")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(usageGroups, cobra.ShellCompDirectiveNoFileComp))
	a.bindAllNamespaces(cmd)
	a.bindOutput(cmd)
	return cmd
}

func (a *app) printUsage(ctx context.Context, filter client.UsageFilter) error {
	report, err := a.client.GetUsage(ctx, filter)
	switch {
	case err != nil:
		return err
	case a.output != "":
		return printJSON(report)
	case report.Total == 0:
		remark("No usage found.")
	default:
		err = printTable(a.withoutEmptyColumns(usageTable(report.Usage)))
	}
	if err != nil || len(report.Budgets) == 0 {
		return err
	}
	fmt.Println()
	return printTable(a.withoutEmptyColumns(budgetTable(report.Budgets, filter.Resource != "")))
}

func usageTable(usage []wire.UsageRow) [][]string {
	rows := [][]string{{
		"NAMESPACE", "DAY", "AGENT", "MODEL", "RESOURCE", "INPUT", "OUTPUT", "TOTAL", "CACHED", "ESTIMATED", "SUBAGENTS",
	}}
	for _, row := range usage {
		rows = append(rows, []string{
			row.Namespace, row.Day, row.AgentID, row.Model, row.ResourceID,
			number(row.InputTokens), number(row.OutputTokens), number(row.TotalTokens),
			unlessZero(row.CachedInputTokens), unlessZero(row.EstimatedTokens), unlessZero(row.SubagentTokens),
		})
	}
	return rows
}

func budgetTable(budgets []wire.Budget, ofResource bool) [][]string {
	rows := [][]string{{
		"NAMESPACE", "BUDGET", "LAST 24H", "PER DAY", "RESOURCE'S 24H", "PER RESOURCE", "PER RUN", "STATE",
	}}
	for _, budget := range budgets {
		used, resourceUsed, state := number(budget.UsedTokens), "", "has room"
		if budget.TokensPerDay > 0 {
			used += fmt.Sprintf(" (%d%%)", 100*budget.UsedTokens/budget.TokensPerDay)
		}
		if ofResource {
			resourceUsed = number(budget.ResourceUsedTokens)
		}
		if until := budget.SpentUntil; !until.IsZero() {
			state = "spent for " + duration.HumanDuration(max(0, time.Until(until.Time)))
		}
		rows = append(rows, []string{
			budget.Namespace, budget.AgentID, used, unlessZero(budget.TokensPerDay), resourceUsed,
			unlessZero(budget.TokensPerResourcePerDay), unlessZero(budget.TokensPerRun), state,
		})
	}
	return rows
}

// withoutEmptyColumns also drops the first column, the namespace, unless the table covers all of them.
// Other empty cells get a dash, so that scripts can count the columns.
func (a *app) withoutEmptyColumns(rows [][]string) [][]string {
	kept := make([][]string, len(rows))
	for column := range rows[0] {
		hasValue := slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" })
		if !hasValue || column == 0 && !a.allNamespaces {
			continue
		}
		for i, row := range rows {
			kept[i] = append(kept[i], cmp.Or(row[column], "-"))
		}
	}
	return kept
}

func number(count int64) string { return strconv.FormatInt(count, 10) }

func unlessZero(count int64) string {
	if count == 0 {
		return ""
	}
	return number(count)
}
