package dispatch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
	"github.com/offstage-dev/offstage/runner"
)

const (
	// reattachGrace lets a pod that ended while no manager ran deliver its report, although its deadline has passed.
	reattachGrace  = 30 * time.Second
	releaseTimeout = 10 * time.Second
	persistDelay   = 500 * time.Millisecond
)

// target is a tool with its Secrets filled in.
type target struct {
	*catalog.Callable
	header http.Header
}

func attemptID(call *store.Call) ledger.AttemptID {
	return ledger.AttemptID{Call: call.ID, Number: call.Attempt}
}

func timedOut(call *store.Call) *runner.Error {
	return &runner.Error{
		Reason:  v1alpha1.ReasonTimedOut,
		Message: fmt.Sprintf("the attempt timed out after %s, and its effect is unknown", call.Terms.Timeout),
	}
}

// persist repeats a change until the database takes it: to give up would lose an outcome.
func persist(ctx context.Context, change func() error) (err error) {
	_ = wait.PollUntilContextCancel(ctx, persistDelay, true, func(ctx context.Context) (bool, error) {
		if err = change(); ledger.IgnoreStale(err) == nil || errors.Is(err, store.ErrDeposed) {
			return true, nil
		}
		log.FromContext(ctx).Error(err, "Could not store a change; trying again")
		return false, nil
	})
	return err
}

// launch claims the next attempt of a pending call and runs it, or follows the pod of a running one.
// stopping ends when the manager begins to drain.
func (d *Dispatcher) launch(stopping context.Context, call *store.Call, tool target) {
	logger := log.FromContext(stopping).WithValues("namespace", call.Namespace, "task", call.Name)
	// Only decide starts goroutines, and it has seen that this call has none, so the one below will run.
	d.claiming.Add(1)
	d.crew.Go(log.IntoContext(stopping, logger), call.ID, func(ctx context.Context) {
		claimed, attempt := d.prepare(ctx, call, tool)
		d.claiming.Done()
		if attempt != nil {
			d.attempt(ctx, stopping, claimed, tool, attempt)
		}
	})
}

// prepare claims an attempt, unless it is a pod's that is running already. It returns none if there is no tool to run.
func (d *Dispatcher) prepare(ctx context.Context, call *store.Call, tool target) (_ *store.Call, attempt *runner.Attempt) {
	reattach := call.Phase == v1alpha1.PhaseRunning
	if !reattach {
		next := ledger.AttemptID{Call: call.ID, Number: call.Attempt + 1}
		if persist(ctx, func() (err error) { call, err = d.claim(next); return err }) != nil || call.Subagent {
			return nil, nil
		}
	}
	if persist(ctx, func() (err error) { attempt, err = d.newAttempt(call, tool); return err }) != nil {
		return nil, nil
	}
	// A leader that was frozen since the claim may have been replaced, and the attempt written off.
	if persist(ctx, func() error { return d.Ledger.Store.Leadership().Confirm(ctx) }) != nil {
		return nil, nil
	}
	attempt.Reattach = reattach
	return call, attempt
}

// claim takes an attempt that is already claimed as its own: only an earlier try, with an uncertain commit, can have done that.
func (d *Dispatcher) claim(next ledger.AttemptID) (*store.Call, error) {
	call, err := d.Ledger.Claim(next)
	if !errors.Is(err, ledger.ErrStale) {
		return call, err
	}
	call, err = d.Ledger.Store.Call(next.Call)
	if errors.Is(err, store.ErrNotFound) || err == nil && (call.Phase != v1alpha1.PhaseRunning || call.Attempt != next.Number) {
		return nil, ledger.ErrStale
	}
	return call, err
}

func (d *Dispatcher) newAttempt(call *store.Call, tool target) (*runner.Attempt, error) {
	// The key must not give away, or be guessed from, anything about other calls.
	key := sha256.Sum256(fmt.Append(nil, call.ID, "#", call.Suspensions()))
	attempt := &runner.Attempt{
		Tool: tool.Tool, Member: tool.Member, Header: tool.header, TaskUID: call.UID, Deadline: call.Deadline,
		CABundle: tool.CABundle, ThreadID: call.Thread.ID,
		Call: runner.Call{
			Namespace: call.Namespace, Task: call.Name, Run: call.Origin.RunID, Thread: call.Thread.Name, Resource: call.Thread.Resource,
			Attempt: call.Attempt, Suspension: call.Suspensions() + 1, IdempotencyKey: fmt.Sprintf("%x", key[:16]),
		},
	}
	db := d.Ledger.Store
	var errs [4]error
	attempt.Args, errs[0] = db.Load(call.Args)
	attempt.Context, errs[1] = db.Load(call.Context)
	if suspension := call.Suspension; suspension != nil && !suspension.Approval {
		attempt.Resume = &runner.Resume{}
		attempt.Resume.Payload, errs[2] = db.Load(suspension.Payload)
		attempt.Resume.Data, errs[3] = db.Load(call.Answers[suspension.Number].Data)
	}
	return attempt, errors.Join(errs[:]...)
}

// attempt runs a claimed attempt and stores how it ended.
func (d *Dispatcher) attempt(ctx, stopping context.Context, call *store.Call, tool target, attempt *runner.Attempt) {
	chosen := d.Catalog.Runners[tool.Tool.Spec.Runner()]
	if call.Terms.Pod {
		chosen = d.Catalog.Runners[v1alpha1.RunnerPod]
	}
	durable, isDurable := chosen.(runner.Durable)
	ctx, endSpan := telemetry.StartAttempt(ctx, call)
	if traceparent := telemetry.Traceparent(ctx); traceparent != "" {
		attempt.Header = http.Header{}
		maps.Copy(attempt.Header, tool.header)
		attempt.Header.Set(telemetry.TraceparentHeader, traceparent)
	}
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if isDurable {
		// The next manager picks it up, so there is nothing to drain.
		defer context.AfterFunc(stopping, func() { cancel(runner.ErrShutdown) })()
	}
	if deadline := call.Deadline; !deadline.IsZero() {
		if grace := time.Now().Add(reattachGrace); attempt.Reattach && deadline.Before(grace) {
			deadline = grace
		}
		var stop context.CancelFunc
		running, stop = context.WithDeadlineCause(running, deadline, timedOut(call))
		defer stop()
	}

	feed := d.Ledger.OutputFeed(ctx, attemptID(call))
	attempt.Output = limitOutput(feed.Add)
	attempt.Waiting = func(reason, message string) { d.Ledger.NoteAttempt(attemptID(call), reason, message) }
	outcome, err := run(running, chosen, attempt)
	if err := ledger.IgnoreStale(feed.Close()); err != nil {
		log.FromContext(ctx).Error(err, "Could not store all of a tool's output")
	}
	if errors.Is(err, runner.ErrShutdown) {
		endSpan("")
		return
	}

	failure := judge(tool.Callable, outcome, err)
	endSpan(ptr.Deref(failure, runner.Error{}).Reason)
	if ledger.IgnoreStale(persist(ctx, func() error { return d.Ledger.EndAttempt(attemptID(call), outcome, failure) })) != nil {
		return
	}
	d.slots.Release(call.ID)
	if isDurable {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		durable.Release(ctx, attempt)
	}
}

// run returns when ctx ends, whether or not the tool does, with the cause as its error.
func run(ctx context.Context, chosen runner.Runner, attempt *runner.Attempt) (runner.Outcome, error) {
	if ctx.Err() != nil {
		return runner.Outcome{}, context.Cause(ctx)
	}
	type ending struct {
		outcome runner.Outcome
		err     error
	}
	ended := make(chan ending, 1)
	go func() {
		outcome, err := chosen.Run(ctx, attempt)
		ended <- ending{outcome, err}
	}()
	abandon := ctx.Done()
	if _, ok := chosen.(runner.Durable); ok {
		// Release must not overtake Run.
		abandon = nil
	}
	select {
	case end := <-ended:
		if end.err == nil || ctx.Err() == nil {
			return end.outcome, end.err
		}
	case <-abandon:
	}
	return runner.Outcome{}, context.Cause(ctx)
}

// judge returns why an attempt failed, or nil.
func judge(tool *catalog.Callable, outcome runner.Outcome, err error) *runner.Error {
	if failure, ok := errors.AsType[*runner.Error](err); ok {
		return failure
	}
	switch {
	case errors.Is(err, errSuperseded):
		return &runner.Error{Reason: v1alpha1.ReasonCancelled, Message: err.Error()}
	case err != nil:
		return &runner.Error{Reason: v1alpha1.ReasonToolError, Message: err.Error()}
	case len(outcome.Value) > runner.MaxResultBytes:
		return runner.TooLarge()
	case jsonvalue.CheckDepth(outcome.Value) != nil:
		return &runner.Error{Reason: v1alpha1.ReasonInvalidResult, Message: "the tool's result cannot be kept: " + jsonvalue.ErrTooDeep.Error(), Permanent: true}
	case outcome.Suspended:
		return nil
	}
	if err := tool.Output.Check(outcome.Value); err != nil {
		// The tool has had its effect, so a retry would double it.
		return &runner.Error{Reason: v1alpha1.ReasonInvalidResult, Message: "the tool ran, but its result does not fit outputSchema: " + err.Error(), Permanent: true}
	}
	return nil
}
