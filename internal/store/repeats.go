package store

import "slices"

// maxEarlierTasks bounds the ended tasks that EarlierTasks reads.
const maxEarlierTasks = 500

// EarlierTasks returns the tasks that came before a call on its thread and had its tool, latest first. They must not
// be changed.
func (tx *Tx) EarlierTasks(call *Call) ([]*Call, error) {
	read, err := tx.conversation.store.Work.callsWhere(
		`conversation = $1 AND tool_name = $2 AND mode <> 'Inline' ORDER BY position DESC LIMIT $3`,
		tx.Conversation(), call.ToolName, maxEarlierTasks)
	stored := make(map[string]*Call, len(read))
	for _, task := range read {
		stored[task.ID] = task
	}
	tasks := collect(func(task *Call) bool {
		isLike := task.Mode != ModeInline && task.Tool == call.Tool && task.Thread.ID == call.Thread.ID
		return isLike && task.Position < call.Position
	}, tx.calls, tx.earlier.calls, tx.conversation.calls, stored)
	slices.Reverse(tasks)
	return tasks, err
}
