package erasure

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
)

// An agent's threads are looked at ten times within its TTL, and within these bounds.
const (
	minExpiryInterval = time.Second
	maxExpiryInterval = time.Minute
)

// Expire erases the threads that have outlived their Agent's memory.ttl, until ctx ends. It is for the leader.
func (e *Eraser) Expire(ctx context.Context) error {
	lookedAt := map[types.UID]time.Time{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var agents v1alpha1.AgentList
		err := e.Client.List(ctx, &agents, client.UnsafeDisableDeepCopy)
		former := lookedAt
		lookedAt = map[types.UID]time.Time{}
		for i := range agents.Items {
			agent := &agents.Items[i]
			ttl := agent.Spec.Memory.TTL.Or(0)
			if ttl == 0 {
				continue
			}
			lookedAt[agent.UID] = former[agent.UID]
			if e.Clock.Since(former[agent.UID]) >= min(ttl/10, maxExpiryInterval) {
				lookedAt[agent.UID] = e.Clock.Now()
				err = errors.Join(err, e.expire(ctx, agent, e.Clock.Now().Add(-ttl)))
			}
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not erase threads that have expired")
		}
	}, minExpiryInterval)
	return nil
}

func (e *Eraser) expire(ctx context.Context, agent *v1alpha1.Agent, idleSince time.Time) error {
	conversations, err := e.Ledger.Store.Work.IdleThreads(agent.Namespace, agent.Name, idleSince)
	var report Report
	for i := 0; i < len(conversations) && err == nil && ctx.Err() == nil; i++ {
		err = e.conversation(ctx, conversations[i], ledger.Erasure{IdleSince: idleSince}, &report)
	}
	if report.Threads == 0 {
		return err
	}
	log.FromContext(ctx).Info("Erased threads that had expired",
		"namespace", agent.Namespace, "agent", agent.Name, "threads", report.Threads, "appliedRuns", report.Applied)
	return errors.Join(err, e.Ledger.Store.Checkpoint())
}
