package wire

import "github.com/offstage-dev/offstage/api/v1alpha1"

// UsageReport gives the tokens that agents have used, whether or not their runs still exist.
type UsageReport struct {
	// Usage is one page of rows, in the order of their day, namespace, agent, model and resource.
	Usage []UsageRow `json:"usage"`
	// Total counts the rows of all pages, and TotalUsage sums them.
	Total      int            `json:"total"`
	TotalUsage v1alpha1.Usage `json:"totalUsage"`
	// Budgets has an entry for each matching agent that has a budget.
	Budgets []Budget `json:"budgets"`
}

// UsageRow sums the usage that has the same values in the fields which the report is grouped by. The others are empty.
type UsageRow struct {
	// Day is a date in UTC, such as 2027-01-31.
	Day       string `json:"day,omitempty"`
	Namespace string `json:"namespace"`
	AgentID   string `json:"agentId,omitempty"`
	Model     string `json:"model,omitempty"`
	// ResourceID is also empty for runs that had no resource, and for resources that were erased.
	ResourceID string `json:"resourceId,omitempty"`
	// Usage is that of the agent's own requests.
	v1alpha1.Usage
	// EstimatedTokens is the part of TotalTokens that no provider reported.
	EstimatedTokens int64 `json:"estimatedTokens,omitempty"`
	// SubagentTokens were used on the agent's behalf. They count against its budget, and have rows of their own.
	SubagentTokens int64 `json:"subagentTokens,omitempty"`
}

// Budget is an agent's budget, with how much of it is used.
type Budget struct {
	Namespace string `json:"namespace"`
	AgentID   string `json:"agentId"`
	v1alpha1.AgentBudget
	// UsedTokens counts against TokensPerDay: the agent's tokens of the last 24 hours, and its subagents'.
	UsedTokens int64 `json:"usedTokens"`
	// ResourceUsedTokens is the same for the resource that the report is filtered by, if any.
	ResourceUsedTokens int64 `json:"resourceUsedTokens,omitempty"`
	// SpentUntil is set while a daily budget is spent, to the time at which it has room again.
	SpentUntil Time `json:"spentUntil,omitzero"`
}
