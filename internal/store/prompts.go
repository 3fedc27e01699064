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
		return r.storedPrompt(ctx, run)
	}
	// A retry has taken the run's messages over.
	successor, err := r.Run(run.RetriedAs.ID)
	if err != nil {
		return chat.Message{}, err
	}
	return r.Prompt(ctx, successor)
}

// storedPrompt finds the end of a run's input by way of its start, since all of it was stored at one instant. That
// spares passing over the outcomes that came later, which may be many.
func (r *Reader) storedPrompt(ctx context.Context, run *Run) (chat.Message, error) {
	message, err := r.saidByUser(`run = $3 ORDER BY position`, run.ID)
	if err == nil {
		storedAt := message.CreatedAt.UnixMilli()
		message, err = r.saidByUser(`run = $3 AND created_at = $4 ORDER BY position DESC`, run.ID, storedAt)
	}
	if err != nil {
		return chat.Message{}, err
	}
	return r.whole(ctx, message)
}

// FirstPrompt returns the first message of a user on a thread, within the claim of ctx.
func (r *Reader) FirstPrompt(ctx context.Context, thread string) (chat.Message, error) {
	message, err := r.saidByUser(`thread = $3 ORDER BY position`, thread)
	if err != nil {
		return chat.Message{}, err
	}
	return r.whole(ctx, message)
}

// saidByUser returns the first message that a clause selects among those which people wrote. Outcomes of tasks have
// their role too, and are passed over. The clause's arguments begin with $3.
func (r *Reader) saidByUser(clause string, args ...any) (Message, error) {
	for skipped := 0; ; skipped++ {
		// A body starts with {"role":"NAME".
		message, err := first(list(r, scanMessage,
			`SELECT `+messageColumns+` FROM messages WHERE substr(body, 10, 5) = $1 AND `+clause+` LIMIT 1 OFFSET $2`,
			append([]any{[]byte(chat.RoleUser + `"`), skipped}, args...)...))
		if err != nil || message.Outcome == "" {
			return message, err
		}
	}
}

func (r *Reader) whole(ctx context.Context, message Message) (chat.Message, error) {
	if err := memory.ClaimOf(ctx).Fit(ctx, message.Size()); err != nil {
		return chat.Message{}, err
	}
	filled := []Message{message}
	err := r.Fill(filled, true)
	return filled[0].Message, err
}
