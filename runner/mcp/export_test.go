package mcp

import "k8s.io/utils/clock"

// UseClock replaces the clock by which sessions fall idle.
func (r *Runner) UseClock(c clock.WithDelayedExecution) { r.pool.clock = c }
