package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

const (
	// usageDays is how many days a report covers by default.
	usageDays = 30
	// maxUsageRows bounds one page, which is read whole. usageRowCost is the memory that is claimed for each row.
	maxUsageRows = 50_000
	usageRowCost = 1 << 10
)

func (g *Gateway) getUsage(x *exchange) error {
	if err := x.authorizeList(service.Runs); err != nil {
		return err
	}
	search, searchErr := g.usageSearch(x)
	page, err := x.page(0)
	if err := cmp.Or(searchErr, err); err != nil {
		return err
	}
	total, sum, err := g.Store.UsageTotal(search)
	if err != nil {
		return err
	}
	length := min(total, cmp.Or(page.Size, total))
	if length > maxUsageRows {
		return badRequest("perPage", "a page holds at most %d rows, and the report has %d: "+
			"set perPage, ask for fewer days, or group by less", maxUsageRows, total)
	}
	if err := x.reading.Resize(x.Context(), length*usageRowCost); err != nil {
		return err
	}
	rows, rowsErr := g.Store.UsageRows(search, page)
	budgets, err := g.budgets(x, search.Account)
	if err := cmp.Or(rowsErr, err); err != nil {
		return err
	}
	list := x.newListReply("usage")
	for _, row := range rows {
		if err := list.add(render.UsageRow(row)); err != nil {
			return err
		}
	}
	return list.end(wire.UsageReport{Total: total, TotalUsage: sum.Usage, Budgets: budgets})
}

func (g *Gateway) usageSearch(x *exchange) (store.UsageSearch, error) {
	query := x.URL.Query()
	search := store.UsageSearch{Among: x.among, Account: store.Account{
		Namespace: x.namespace, Agent: query.Get("agentId"), Model: query.Get("model"), Resource: x.resourceFilter(),
	}}
	from, to, datesErr := x.dates()
	groups, err := x.choices("groupBy", store.UsageGroups)
	search.From, search.To, search.GroupBy = from, to, groups
	if from.IsZero() {
		search.From = cmp.Or(to, g.Store.Now()).Add(-(usageDays - 1) * store.Day)
	}
	if len(groups) == 0 {
		search.GroupBy = store.UsageGroups
	}
	return search, cmp.Or(datesErr, err)
}

// budgets describes those of the agents that match an account.
func (g *Gateway) budgets(x *exchange, account store.Account) ([]wire.Budget, error) {
	var agents v1alpha1.AgentList
	if err := g.listObjects(x, &agents); err != nil {
		return nil, err
	}
	budgets := []wire.Budget{}
	for i := range agents.Items {
		agent := &agents.Items[i]
		if agent.Spec.Budget == (v1alpha1.AgentBudget{}) || agent.Name != cmp.Or(account.Agent, agent.Name) {
			continue
		}
		described, err := g.describeBudget(agent, account.Resource)
		if err != nil {
			return nil, err
		}
		budgets = append(budgets, described)
	}
	slices.SortFunc(budgets, func(a, b wire.Budget) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.AgentID, b.AgentID))
	})
	return budgets, nil
}

func (g *Gateway) describeBudget(agent *v1alpha1.Agent, resource string) (described wire.Budget, err error) {
	db, now := g.Store.Reader, g.Store.Now()
	described = wire.Budget{Namespace: agent.Namespace, AgentID: agent.Name, AgentBudget: agent.Spec.Budget}
	if described.UsedTokens, err = budget.Used(db, agent, "", now); err == nil && resource != "" {
		described.ResourceUsedTokens, err = budget.Used(db, agent, resource, now)
	}
	spent, checkErr := budget.Check(db, agent, resource, now)
	if spent != nil {
		described.SpentUntil = wire.Time{Time: spent.Until}
	}
	return described, cmp.Or(err, checkErr)
}
