package service

import (
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/budget"
	"github.com/offstage-dev/offstage/internal/enduser"
)

// checkBudget refuses a new run that could only wait for a daily budget. user is nil for staff, and thread and
// resource are as they are stored.
func (s *Service) checkBudget(user *enduser.User, agent *v1alpha1.Agent, thread, resource string) error {
	now := s.Store.Now()
	spent, err := budget.CheckNew(s.Store.Work, agent, thread, resource, now)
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
