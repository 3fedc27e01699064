package operator

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/tenancy"
)

// setUpErasure has the leader remove what has expired or lost its namespace. Namespaces are watched until ctx ends.
func (p *parts) setUpErasure(ctx context.Context) (*erasure.Eraser, error) {
	mgr := p.manager
	cluster, err := tenancy.Watch(ctx, mgr.GetConfig(), mgr.GetHTTPClient(), p.namespaces)
	if err != nil {
		return nil, err
	}
	p.intake.Namespaces = &tenancy.Guard{Ledger: p.ledger, Cluster: cluster}
	p.store.Observe(func(changes *store.Changes) {
		for _, thread := range changes.ErasedThreads {
			p.catalog.ForgetThread(thread)
		}
	})
	eraser := &erasure.Eraser{Ledger: p.ledger, Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Clock: p.clock}
	return eraser, errors.Join(
		mgr.Add(manager.RunnableFunc(p.intake.Namespaces.Run)), mgr.Add(manager.RunnableFunc(eraser.Expire)),
	)
}
