package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/store"
)

var (
	budgetUsed = describe("budget_used_tokens",
		"Tokens of the last 24 hours that count against an agent's tokensPerDay.", "namespace", "agent")
	budgetLimit = describe("budget_limit_tokens",
		"An agent's tokensPerDay.", "namespace", "agent")
)

// collectBudgets reports on each agent that has a tokensPerDay, for as long as a scrape may take.
func (s State) collectBudgets(db *store.Reader, gauge func(*prometheus.Desc, int, ...string)) error {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var agents v1alpha1.AgentList
	// A cache that has yet to be filled says nothing about the database.
	_ = s.Agents.List(ctx, &agents, client.UnsafeDisableDeepCopy)
	for i := 0; i < len(agents.Items) && ctx.Err() == nil; i++ {
		agent := &agents.Items[i]
		if agent.Spec.Budget.TokensPerDay == 0 {
			continue
		}
		used, err := budget.Used(db, agent, "", s.Store.Now())
		if err != nil {
			return err
		}
		gauge(budgetUsed, int(used), agent.Namespace, agent.Name)
		gauge(budgetLimit, int(agent.Spec.Budget.TokensPerDay), agent.Namespace, agent.Name)
	}
	return nil
}
