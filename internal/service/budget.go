package service

import (
	"errors"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/store"
)

// checkBudget refuses a new run that could only wait for a daily budget. user is nil for staff, and thread and
// resource are as they are stored.
func (s *Service) checkBudget(user *enduser.User, agent *v1alpha1.Agent, thread, resource string) error {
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
	refusal := &Error{Kind: Exhausted, Message: spent.Message, RetryAfter: spent.Until.Sub(now)}
	if user != nil {
		// Counts of tokens are for staff.
		refusal.Message = "the daily budget is spent: try again after " + spent.Until.Format(time.RFC3339)
	}
	return refusal
}
