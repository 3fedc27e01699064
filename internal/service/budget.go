package service

import (
	"errors"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/store"
)

// checkBudget refuses a new run that could only wait for a daily budget.
func (s *Service) checkBudget(agent *v1alpha1.Agent, thread, resource string) error {
	if resource == "" && thread != "" && agent.Spec.Budget.TokensPerResourcePerDay > 0 {
		// A run that names no resource gets that of its thread.
		switch stored, err := s.Store.Work.Thread(store.ThreadID(agent.Namespace, thread)); {
		case err == nil:
			resource = stored.Resource
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	now := s.Store.Now()
	spent, err := budget.Check(s.Store.Work, agent, resource, now)
	if spent == nil {
		return err
	}
	return &Error{Kind: Exhausted, Message: spent.Message, RetryAfter: spent.Until.Sub(now)}
}
