package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/memory"
)

// Prompt returns the last message of a user that a run was started with, within the claim of ctx. It fails with
// ErrNotFound if the run had none.
func (r *Reader) Prompt(ctx context.Context, run *Run) (chat.Message, error) {
	input := run.Input
	if input.IsZero() {
		input = run.RefusedInput
	}
	if !input.IsZero() {
		if err := memory.ClaimOf(ctx).Fit(ctx, input.Size()); err != nil {
			return chat.Message{}, err
		}
		var messages []chat.Message
		raw, err := r.Load(input)
		if err := cmp.Or(err, json.Unmarshal(raw, &messages)); err != nil {
			return chat.Message{}, err
		}
		slices.Reverse(messages)
		return first(slices.DeleteFunc(messages, func(m chat.Message) bool { return m.Role != chat.RoleUser }), nil)
	}
	if run.RetriedAs.ID == "" {
		return r.saidByUser(ctx, `run = $1 ORDER BY position DESC`, run.ID)
	}
	// A retry has taken the run's messages over.
	successor, err := r.Run(run.RetriedAs.ID)
	if err != nil {
		return chat.Message{}, err
	}
	return r.Prompt(ctx, successor)
}

// FirstPrompt returns the first message of a user on a thread, within the claim of ctx.
func (r *Reader) FirstPrompt(ctx context.Context, thread string) (chat.Message, error) {
	return r.saidByUser(ctx, `thread = $1 ORDER BY position`, thread)
}

// saidByUser returns the first message that a clause selects among those which people wrote. Outcomes of tasks have
// their role too, and are passed over.
func (r *Reader) saidByUser(ctx context.Context, clause, id string) (chat.Message, error) {
	for skipped := 0; ; skipped++ {
		// A body starts with {"role":"NAME".
		found, err := list(r, scanMessage, `SELECT `+messageColumns+` FROM messages
			WHERE substr(body, 10, 5) = $2 AND `+clause+` LIMIT 1 OFFSET $3`, id, []byte(chat.RoleUser+`"`), skipped)
		if _, err := first(found, err); err != nil {
			return chat.Message{}, err
		}
		if found[0].Outcome != "" {
			continue
		}
		if err := memory.ClaimOf(ctx).Fit(ctx, found[0].Size()); err != nil {
			return chat.Message{}, err
		}
		err = r.Fill(found, true)
		return found[0].Message, err
	}
}
