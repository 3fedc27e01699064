package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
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
	"github.com/offstage-dev/offstage/internal/enduser"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/slots"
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
	return ledger.AttemptID{Call: call.Ref(), Number: call.Attempt}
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
		err = change()
		if ledger.IgnoreStale(err) == nil || errors.Is(err, store.ErrNoSlot) || store.IsOver(err) {
			return true, nil
		}
		log.FromContext(ctx).Error(err, "Could not store a change; trying again")
		return false, nil
	})
	return err
}

// launch gives a call a goroutine whose log names the task.
func (d *Dispatcher) launch(ctx context.Context, call *store.Call, work func(context.Context)) bool {
	logger := log.FromContext(ctx).WithValues("namespace", call.Namespace, "task", call.Name)
	return d.workers.Go(log.IntoContext(ctx, logger), call.Ref(), work)
}

// claim starts the next attempt of a pending call, and runs it if that is for this goroutine to do.
// It waits for memory first, so that the wait does not count towards the attempt's timeout.
func (d *Dispatcher) claim(
	ctx, stopping context.Context, call *store.Call, tool target, request slots.Request[store.Ref],
) {
	if call.Subagent || call.Terms.Pod {
		d.claimNow(ctx, stopping, call, tool, request)
		return
	}
	d.withArguments(ctx, stopping, call, func() { d.claimNow(ctx, stopping, call, tool, request) })
}

func (d *Dispatcher) claimNow(
	ctx, stopping context.Context, call *store.Call, tool target, request slots.Request[store.Ref],
) {
	next := ledger.AttemptID{Call: call.Ref(), Number: call.Attempt + 1}
	var claimed *store.Call
	err := persist(ctx, func() (err error) {
		claimed, err = d.Ledger.Claim(next, limitsByName(request))
		return err
	})
	if err != nil || call.Mode == store.ModeBackground {
		// The database counts a task's slot from here on.
		d.slots.Release(call.Ref())
	}
	if err == nil && claimed.RunsOn(d.store.ID()) {
		d.attempt(ctx, stopping, claimed, tool, false)
	}
}

func (d *Dispatcher) newAttempt(call *store.Call, tool target) (*runner.Attempt, error) {
	// The key must reveal nothing about other calls, and their keys nothing about it.
	key := sha256.Sum256(fmt.Append(nil, cmp.Or(call.KeySource, call.ID), "#", call.Suspensions()))
	attempt := &runner.Attempt{
		Tool: tool.Tool, Member: tool.Member, Header: tool.header, TaskUID: call.UID, Deadline: call.Deadline,
		CABundle: tool.CABundle, ThreadID: call.Thread.ID,
		Call: runner.Call{
			Namespace: call.Namespace, Task: call.Name, Run: call.Origin.RunID, Thread: call.Thread.Name,
			Attempt: call.Attempt, Suspension: call.Suspensions() + 1, IdempotencyKey: fmt.Sprintf("%x", key[:16]),
		},
	}
	attempt.Issuer, attempt.Resource = enduser.SplitResource(call.Thread.Resource)
	var err error
	attempt.Session, err = d.formerSession(call, tool)
	load := func(value payload.Value) json.RawMessage {
		loaded, failed := d.store.Work.Load(value)
		err = errors.Join(err, failed)
		return loaded
	}
	attempt.Args, attempt.Context = load(call.Args), load(call.Context)
	if suspension := call.Suspension; suspension != nil && !suspension.Approval {
		attempt.Resume = &runner.Resume{Payload: load(suspension.Payload), Data: load(call.Answers[suspension.Number].Data)}
	}
	return attempt, err
}

// attempt runs a claimed attempt and stores how it ended. stopping ends with the dispatcher.
// reattach says that an earlier leader may have begun it.
//
// Invariant: the tool starts only after the database has confirmed that this replica is still alive, and a durable
// runner is released only after the ending is stored. A shutdown stores no ending, and leaves that to the next owner.
func (d *Dispatcher) attempt(ctx, stopping context.Context, call *store.Call, tool target, reattach bool) {
	var attempt *runner.Attempt
	if persist(ctx, func() (err error) {
		if attempt, err = d.newAttempt(call, tool); err != nil {
			return err
		}
		// A replica that was frozen since the claim may have been evicted, and the attempt written off.
		return d.store.Confirm(ctx)
	}) != nil {
		return
	}
	attempt.Reattach = reattach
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
	result := d.Memory.Results.NewClaim()
	defer result.Close()
	running, cancel := context.WithCancelCause(memory.WithClaim(ctx, result))
	defer cancel(nil)
	if isDurable {
		// The next manager picks it up, so there is nothing to drain.
		defer context.AfterFunc(stopping, func() { cancel(runner.ErrShutdown) })()
	}
	if deadline := call.Deadline; !deadline.IsZero() {
		if grace := d.Clock.Now().Add(reattachGrace); attempt.Reattach && deadline.Before(grace) {
			deadline = grace
		}
		var stop context.CancelFunc
		running, stop = context.WithDeadlineCause(running, deadline, timedOut(call))
		defer stop()
	}

	feed := d.Ledger.OutputFeed(ctx, attemptID(call))
	attempt.Output = limitOutput(func(output json.RawMessage) { feed.Add(ledger.Output(output)) })
	attempt.Waiting = func(reason, message string) { d.Ledger.NoteAttempt(attemptID(call), reason, message) }
	outcome, err := run(running, chosen, attempt)
	if errors.Is(err, runner.ErrShutdown) {
		endSpan("")
		logLostOutput(ctx, feed.Close())
		return
	}

	ending := ledger.Ending{Value: outcome.Value, Suspended: outcome.Suspended, Shown: outcome.Shown}
	ending.Session = d.sessionAfter(attempt)
	ending.Failure = failureOf(checkOutcome(tool.Callable, outcome, err))
	ending.Output, err = feed.Rest()
	logLostOutput(ctx, err)
	endSpan(ptr.Deref(ending.Failure, ledger.Failure{}).Reason)
	if outcome.Job != nil {
		d.startJob(ctx, call, tool, outcome.Job, ending)
		return
	}
	if ledger.IgnoreStale(persist(ctx, func() error { return d.Ledger.EndAttempt(attemptID(call), ending) })) != nil {
		return
	}
	if isDurable {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		durable.Release(ctx, attempt)
	}
}

func logLostOutput(ctx context.Context, err error) {
	if ledger.IgnoreStale(err) != nil && !errors.Is(err, errSuperseded) {
		log.FromContext(ctx).Error(err, "Could not store all of a tool's output")
	}
}

func failureOf(cause *runner.Error) *ledger.Failure {
	return (*ledger.Failure)(cause)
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

// checkOutcome returns why an attempt failed, or nil.
func checkOutcome(tool *catalog.Callable, outcome runner.Outcome, err error) *runner.Error {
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
		return invalidResult("the tool's result cannot be kept: " + jsonvalue.ErrTooDeep.Error())
	case outcome.Suspended, outcome.Job != nil:
		return nil
	}
	if err := tool.Output.Check(outcome.Value); err != nil {
		return invalidResult("the tool ran, but its result does not fit outputSchema: " + err.Error())
	}
	return nil
}

// invalidResult is permanent: the tool has had its effect, so a retry would double it.
func invalidResult(message string) *runner.Error {
	return &runner.Error{Reason: v1alpha1.ReasonInvalidResult, Message: message, Permanent: true}
}
