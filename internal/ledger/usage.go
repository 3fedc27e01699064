package ledger

import (
	"context"
	"errors"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// Charge is what all the tries of one step have used.
type Charge struct {
	// ID is random. It keeps a charge that is repeated from counting twice.
	ID int64
	// Tokens are by the name of the model.
	Tokens map[string]store.Tokens
}

// Usage returns the sum over all models.
func (c Charge) Usage() (sum v1alpha1.Usage) {
	for _, tokens := range c.Tokens {
		sum.Add(tokens.Usage)
	}
	return sum
}

// ChargeRun counts the tokens of a step that is not stored, whatever has become of its run. It waits for the
// database until ctx ends.
func (l *Ledger) ChargeRun(ctx context.Context, ref store.Ref, charge Charge) error {
	return l.persist(ctx, onRun(ref, func(c *change, run *store.Run) error { return c.charge(run, charge) }))
}

// charge adds tokens to a run, to its supervisors' runs, and to the accounts of all their agents.
//
// The resource is that of the record, so a charge that comes after its erasure does not bring the name back.
func (c *change) charge(run *store.Run, charge Charge) error {
	if len(charge.Tokens) == 0 || run.LastCharge == charge.ID {
		return nil
	}
	usage := charge.Usage()
	run.LastCharge = charge.ID
	run.Usage.Add(usage)
	run.Turn.Usage.Add(usage)
	c.SaveRun(run)
	for model, tokens := range charge.Tokens {
		account := store.Account{Namespace: run.Namespace, Agent: run.Agent, Resource: run.Thread.Resource, Model: model}
		c.AddUsage(account, tokens)
		for _, supervisor := range run.Supervisors {
			account.Agent = supervisor.Agent
			c.AddUsage(account, store.Tokens{Subagents: tokens.TotalTokens})
		}
	}
	for _, supervisor := range run.Supervisors {
		switch above, err := c.Run(supervisor.Run); {
		case err == nil:
			above.Usage.Add(usage)
			c.SaveRun(above)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	return nil
}
