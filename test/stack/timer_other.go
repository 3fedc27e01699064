//go:build !linux

package stack

import "time"

// exactTimer is Go's own timer, since kqueue takes its timeout in nanoseconds.
type exactTimer struct{}

func newExactTimer() exactTimer { return exactTimer{} }

func (exactTimer) sleep(duration time.Duration) { time.Sleep(duration) }

func (exactTimer) close() {}
