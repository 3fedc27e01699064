package ledger

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// repeat tells an approver of an earlier task that the call repeats.
type repeat struct {
	TaskID string `json:"taskId"`
	Status string `json:"status"`
}

// repeated returns the latest task of a call's thread that had the same tool and arguments, if there is one.
func (c *change) repeated(call *store.Call, args json.RawMessage) (*repeat, error) {
	if call.Thread.ID == "" {
		return nil, nil
	}
	earlier, err := c.EarlierTasks(call)
	if err != nil {
		return nil, err
	}
	for _, task := range earlier {
		// Large arguments are read only if they are likely to be the same.
		if task.Args.Payload != 0 && task.Args.Size() != call.Args.Size() {
			continue
		}
		theirs, err := c.Load(task.Args)
		if err != nil {
			return nil, err
		}
		if jsonvalue.Equal(args, theirs) {
			return &repeat{TaskID: task.Name, Status: task.Status()}, nil
		}
	}
	return nil, nil
}
