// Package budget says how much of its daily budgets an agent has used. It reads what the store has counted, so all
// replicas agree.
package budget

import (
	"errors"
	"fmt"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// Spent describes a daily budget that usage has reached.
type Spent struct {
	// Until is when it has room again, unless it is raised before.
	Until time.Time
	// Message says which budget it is, and until when.
	Message string
}

// Check returns nil if an agent's daily budgets have room, for a resource unless that is empty. If both are spent,
// it returns the one that stays so for longer. It reads nothing for an agent that has neither.
func Check(db *store.Reader, agent *v1alpha1.Agent, resource string, now time.Time) (*Spent, error) {
	whole, err := check(db, accountOf(agent, ""), "tokensPerDay", agent.Spec.Budget.TokensPerDay, now)
	if err != nil || resource == "" {
		return whole, err
	}
	limit := agent.Spec.Budget.TokensPerResourcePerDay
	own, err := check(db, accountOf(agent, resource), "tokensPerResourcePerDay", limit, now)
	return Longer(whole, own), err
}

// CheckNew is Check for a run that has yet to join its thread, if it names one.
func CheckNew(db *store.Reader, agent *v1alpha1.Agent, thread, resource string, now time.Time) (*Spent, error) {
	if resource == "" && thread != "" && agent.Spec.Budget.TokensPerResourcePerDay > 0 {
		// A run that names no resource gets that of its thread.
		switch stored, err := db.Thread(store.ThreadID(agent.Namespace, thread)); {
		case err == nil:
			resource = stored.Resource
		case !errors.Is(err, store.ErrNotFound):
			return nil, err
		}
	}
	return Check(db, agent, resource, now)
}

func check(db *store.Reader, account store.Account, field string, limit int64, now time.Time) (*Spent, error) {
	if limit == 0 {
		return nil, nil
	}
	// The sum is the cheaper query, and nearly always the only one.
	if used, err := db.TokensOfLastDay(account, now); err != nil || used < limit {
		return nil, err
	}
	until, err := db.RoomAgainAt(account, now, limit)
	if err != nil || !until.After(now) {
		return nil, err
	}
	return &Spent{Until: until, Message: fmt.Sprintf("agent %q has used its budget.%s (%d), and has room again at %s",
		account.Agent, field, limit, until.Format(time.RFC3339))}, nil
}

// Longer returns the budget that stays spent for longer. Either may be nil.
func Longer(a, b *Spent) *Spent {
	if a == nil || b != nil && b.Until.After(a.Until) {
		return b
	}
	return a
}

// Used returns the tokens that count against an agent's daily budget, or against a resource's unless that is empty.
func Used(db *store.Reader, agent *v1alpha1.Agent, resource string, now time.Time) (int64, error) {
	return db.TokensOfLastDay(accountOf(agent, resource), now)
}

func accountOf(agent *v1alpha1.Agent, resource string) store.Account {
	return store.Account{Namespace: agent.Namespace, Agent: agent.Name, Resource: resource}
}
