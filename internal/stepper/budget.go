package stepper

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// payer is an agent with a budget that a step counts against, and that agent's run.
type payer struct {
	agent *v1alpha1.Agent
	run   string
}

// payersOf returns those of a run's agent and its supervisors that have budgets.
func (s *Stepper) payersOf(ctx context.Context, run *store.Run) (payers []payer, err error) {
	for _, each := range append(slices.Clip(run.Supervisors), store.Supervisor{Run: run.ID, Agent: run.Agent}) {
		agent, err := s.Catalog.AgentObject(ctx, run.Namespace, each.Agent)
		_, isGone := errors.AsType[*catalog.Problem](err)
		switch {
		case isGone:
		case err != nil:
			return nil, err
		case agent.Spec.Budget != v1alpha1.AgentBudget{}:
			payers = append(payers, payer{agent, each.Run})
		}
	}
	return payers, nil
}

func limitsOf(payers []payer) (limits []v1alpha1.AgentBudget) {
	for _, p := range payers {
		limits = append(limits, p.agent.Spec.Budget)
	}
	return limits
}

// stopForBudget fails a run or has it wait, if a budget is spent, and reports whether its step must not be made.
func (s *Stepper) stopForBudget(ctx context.Context, run *store.Run) (stopped bool, err error) {
	payers, err := s.payersOf(ctx, run)
	if err != nil {
		return true, err
	}
	var longest *budget.Spent
	for _, p := range payers {
		if cause := s.overRunBudget(run, p); cause != nil {
			return true, s.Ledger.FailRun(run.Ref(), *cause, false)
		}
		spent, err := budget.Check(s.store.Work, p.agent, run.Thread.Resource, s.Clock.Now())
		if err != nil {
			return true, err
		}
		longest = budget.Longer(longest, spent)
	}
	if longest == nil {
		return false, nil
	}
	wait := store.BudgetWait{Until: longest.Until, Limits: limitsOf(payers)}
	return true, s.Ledger.AwaitBudget(stepID(run), wait, longest.Message)
}

// overRunBudget returns why a run must fail, if a payer's own run has used its tokensPerRun.
func (s *Stepper) overRunBudget(run *store.Run, p payer) *event.Error {
	limit := p.agent.Spec.Budget.TokensPerRun
	// A supervisor's run is in memory for as long as any subagent works for it.
	paying, _ := s.store.LiveRun(store.Ref{Conversation: run.Conversation, ID: p.run})
	if limit == 0 || paying == nil || paying.Usage.TotalTokens < limit {
		return nil
	}
	return &event.Error{Reason: v1alpha1.ReasonBudgetExhausted, Message: fmt.Sprintf(
		"run %q has used %d tokens, and budget.tokensPerRun of agent %q is %d",
		paying.Name, paying.Usage.TotalTokens, p.agent.Name, limit)}
}

// awaitBudget looks at a run that waits for a budget. Until its time has come or a budget was edited, that costs
// no read.
func (s *Stepper) awaitBudget(ctx context.Context, run *store.Run) error {
	ref, version := run.Ref(), s.Catalog.Version()
	payers, err := s.payersOf(ctx, run)
	if err != nil {
		return err
	}
	if wait := run.BudgetWait.Until.Sub(s.Clock.Now()); wait > 0 && slices.Equal(limitsOf(payers), run.BudgetWait.Limits) {
		context.AfterFunc(version, func() { s.queue.Add(ref) })
		s.queue.AddAfter(ref, wait)
		return nil
	}
	if stopped, err := s.stopForBudget(ctx, run); stopped {
		return err
	}
	return s.Ledger.EndBudgetWait(ref)
}
