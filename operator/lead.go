package operator

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// ledManager holds back whatever needs a leader until the database has made this replica one.
// The library's own election would stop the leader, and its attempts, in an outage of the API server.
type ledManager struct {
	ctrl.Manager
	leading <-chan struct{}
	// term ends when the replica resigns.
	term context.Context
}

func (m ledManager) Add(runnable manager.Runnable) error {
	if choosy, ok := runnable.(manager.LeaderElectionRunnable); ok && !choosy.NeedLeaderElection() {
		return m.Manager.Add(runnable)
	}
	return m.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-m.leading:
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(m.term, cancel)()
			return runnable.Start(ctx)
		case <-ctx.Done():
			return nil
		}
	}))
}

// everyReplica runs whether or not the replica leads.
type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }

// lead waits until this replica leads, and then starts what only the leader does.
func (p *parts) lead(ctx context.Context, stopForwarding func()) error {
	if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := p.store.Lead(ctx, p.audit.Run)
		if errors.Is(err, store.ErrFailed) {
			ctrl.LoggerFrom(ctx).Error(err, "Could not audit the records; trying again")
			return false, nil
		}
		return true, err
	}); err != nil {
		return err
	}
	stopForwarding()
	p.dispatcher.Lead()
	telemetry.Leader.Set(1)
	ctrl.LoggerFrom(ctx).Info("Leading")
	close(p.leading)
	p.ready.Store(true)
	return nil
}
