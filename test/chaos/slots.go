package chaos

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// gate holds tools until a number of them run at once, or its time is up.
type gate struct {
	missing atomic.Int32
	opened  context.Context
	open    context.CancelFunc
	filled  atomic.Bool
}

func (g *gate) pass(ctx context.Context) {
	if g.missing.Add(-1) == 0 && g.opened.Err() == nil {
		g.filled.Store(true)
		g.open()
	}
	select {
	case <-g.opened.Done():
	case <-ctx.Done():
		g.missing.Add(1)
	}
}

// probeSlots shows that no slot has leaked, by filling each limit with tools that wait for each other.
func (c *campaign) probeSlots(ctx context.Context) {
	type probe struct {
		name, tool string
		agents     []string
		limit      int
	}
	probes := []probe{{"tool", fetch, agents, fetchLimit}, {"global", charge, agents, globalLimit}}
	for _, agent := range agents {
		probes = append(probes, probe{"agent-" + agent, charge, []string{agent}, agentLimit})
	}
	for _, probe := range probes {
		g := &gate{}
		g.missing.Store(int32(probe.limit))
		g.opened, g.open = context.WithTimeout(ctx, c.Patience/2)
		var group sync.WaitGroup
		for _, agent := range probe.agents {
			planned := &conversation{id: "probe-" + probe.name + "-" + agent, agent: agent}
			for range probe.limit / len(probe.agents) {
				planned.add(job{tool: probe.tool, gate: g})
			}
			group.Go(func() { c.clients.converse(ctx, c.journal.open(planned)) })
		}
		group.Wait()
		g.open()
		if !g.filled.Load() {
			c.journal.find(LeakedSlot, "the %s limit is %d, but that many tools could not run at once", probe.name, probe.limit)
		}
	}
}

// checkLimits finds the most tools that ran at once under each limit. A subagent's one tool stands for its task.
func (c *checker) checkLimits() (peak int) {
	for _, agent := range agents {
		c.checkLimit("agent "+agent, agentLimit, func(j *jobRecord) bool { return j.agent == agent })
	}
	c.checkLimit("tool "+fetch, fetchLimit, func(j *jobRecord) bool { return j.tool == fetch })
	return c.checkLimit("the global limit", globalLimit, func(*jobRecord) bool { return true })
}

func (c *checker) checkLimit(name string, limit int, counts func(*jobRecord) bool) (peak int) {
	type edge struct {
		at     time.Time
		change int
	}
	var edges []edge
	for _, j := range c.jobs {
		for _, a := range j.attempts {
			end := a.end
			// A tool learns of a cancellation some time after its slot is free.
			if !j.cancelSent.IsZero() && j.cancelSent.Before(end) {
				end = j.cancelSent
			}
			// The same goes for the loss of its manager, unless its reply shows that it held its slot throughout.
			orphaned := !c.delivered[a] && len(c.interruptions(a.replica, a.start, a.end)) > 0
			if counts(j) && end.After(a.start) && !orphaned {
				edges = append(edges, edge{a.start, 1}, edge{end, -1})
			}
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })
	running := 0
	for _, e := range edges {
		running += e.change
		peak = max(peak, running)
	}
	if peak > limit {
		c.find(OverLimit, "%d tools ran at once, and %s allows %d", peak, name, limit)
	}
	return peak
}
