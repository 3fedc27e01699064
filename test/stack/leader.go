package stack

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// AwaitLeader waits until one of the managers leads, and returns it.
func AwaitLeader(ctx context.Context, managers ...*Manager) (leader *Manager, err error) {
	err = poll(ctx, 10*time.Millisecond, func(context.Context) (bool, error) {
		if i := slices.IndexFunc(managers, (*Manager).Leading); i >= 0 {
			leader = managers[i]
		}
		return leader != nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for a leader: %w", err)
	}
	return leader, nil
}
