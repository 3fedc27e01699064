package store

import "slices"

// maxEarlierTasks bounds the ended tasks that EarlierTasks reads.
const maxEarlierTasks = 500

// EarlierTasks returns the tasks that came before a call on its thread and had its tool, latest first. They must not
// be changed.
func (tx *Tx) EarlierTasks(call *Call) ([]*Call, error) {
	matches := func(task *Call) bool {
		isLike := task.Mode != ModeInline && task.Tool == call.Tool && task.Thread.ID == call.Thread.ID
		return isLike && task.Position < call.Position
	}
	return tx.latestCalls(matches,
		`conversation = $1 AND tool_name = $2 AND mode <> 'Inline' ORDER BY position DESC LIMIT $3`,
		tx.Conversation(), call.ToolName, maxEarlierTasks)
}

// DiscardedCalls returns the calls of a tool whose answers were taken off a thread, latest first. They must not be
// changed.
func (tx *Tx) DiscardedCalls(thread, toolName string) ([]*Call, error) {
	matches := func(call *Call) bool { return call.Discarded && call.ToolName == toolName && call.Thread.ID == thread }
	return tx.latestCalls(matches, `conversation = $1 AND tool_name = $2`, tx.Conversation(), toolName)
}

// latestCalls returns the calls that match, latest first, among those in memory and the stored ones that a clause
// selects. Where a call is in both, the one in memory counts, since it may be newer.
func (tx *Tx) latestCalls(matches func(*Call) bool, clause string, args ...any) ([]*Call, error) {
	read, err := tx.conversation.store.Work.callsWhere(clause, args...)
	if err != nil {
		return nil, err
	}
	stored := make(map[string]*Call, len(read))
	for _, call := range read {
		stored[call.ID] = call
	}
	calls := collect(matches, tx.calls, tx.earlier.calls, tx.conversation.calls, stored)
	slices.Reverse(calls)
	return calls, nil
}
