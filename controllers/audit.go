package controllers

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

const auditReadTimeout = 2 * time.Second

// Audit compares the open records of a conversation with their objects, before a replica takes the conversation
// over or begins to lead. It keeps from running what was cancelled or deleted while nobody led, and what a restored
// database has forgotten. A record that has no object is left alone.
type Audit struct {
	Ledger      *ledger.Ledger
	Cache, Live client.Reader
}

// Run looks at tasks first, so that their true outcomes are known before a run that ends cancels them.
func (a *Audit) Run(ctx context.Context, runs []*store.Run, calls []*store.Call) error {
	for _, call := range calls {
		if err := ledger.IgnoreStale(a.task(ctx, call)); err != nil {
			return err
		}
	}
	for _, run := range runs {
		if err := ledger.IgnoreStale(a.run(ctx, run)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Audit) task(ctx context.Context, call *store.Call) error {
	if call.Mode == store.ModeInline || !call.Open() {
		return nil
	}
	task := &v1alpha1.BackgroundTask{}
	switch a.look(ctx, &call.Lifecycle, task) {
	case absent:
		return a.Ledger.DropTask(call.Ref())
	case unsure:
		return nil
	}
	if ledger.TaskIsAhead(call, &task.Status) {
		return a.Ledger.AdoptTask(call.Ref(), &task.Status)
	} else if ledger.CancelRequested(task) {
		return a.Ledger.CancelCall(call.Ref(), ledger.CancelledByAnnotation)
	}
	return nil
}

func (a *Audit) run(ctx context.Context, run *store.Run) error {
	object := &v1alpha1.AgentRun{}
	switch a.look(ctx, &run.Lifecycle, object) {
	case absent:
		return a.Ledger.DropRun(run.Ref())
	case unsure:
		return nil
	}
	if run.Open() && ledger.RunIsAhead(run, &object.Status) {
		return a.Ledger.AdoptRun(run.Ref(), &object.Status)
	} else if ledger.CancelRequested(object) {
		return a.Ledger.StopRun(run.Ref(), v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, ledger.CancelledByAnnotation)
	}
	return nil
}

// look reads a record's object. What it cannot be sure of is left to the reconcilers, so that no outage holds up the
// work.
func (a *Audit) look(ctx context.Context, record *store.Lifecycle, object client.Object) presence {
	if record.Object != "" && record.UID == "" {
		return unsure
	}
	err := a.Cache.Get(ctx, record.Key(), object)
	if record.UID != "" && (apierrors.IsNotFound(err) || err == nil && object.GetUID() != record.UID) {
		ctx, cancel := context.WithTimeout(ctx, auditReadTimeout)
		defer cancel()
		err = a.Live.Get(ctx, record.Key(), object)
		if isGone(err, record.Key()) || err == nil && object.GetUID() != record.UID {
			return absent
		}
	}
	if err != nil {
		return unsure
	}
	return present
}
