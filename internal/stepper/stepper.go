// Package stepper calls the model for each run that is due a step.
package stepper

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/hook"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/dispatch"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/workers"
	"github.com/offstage-dev/offstage/runner"
)

var errRunEnded = errors.New("the run has ended")

// Config is what a Stepper works with.
type Config struct {
	Ledger       *ledger.Ledger
	Catalog      *catalog.Catalog
	Dispatcher   *dispatch.Dispatcher
	Model        *model.Client
	Hooks        *hook.Registry
	Backpressure Backpressure
	// Concurrency bounds this replica's steps under way.
	Concurrency int
	Memory      memory.Budget
	Clock       clock.WithTicker
}

// Stepper makes the steps of the runs in this replica's conversations. The ledger decides whose turn it is.
type Stepper struct {
	Config

	store   *store.Store
	queue   *workers.Queue[store.Ref]
	workers *workers.Group[store.Ref]
	room    *semaphore.Weighted
	// making holds the step under way for each run. What that step itself stores must not bring the run up again,
	// or a step that keeps failing would be repeated without a pause.
	making sync.Map
	// readingResult keeps read_result to one whole result in memory, since no step has claimed room for that.
	readingResult sync.Mutex
	// demoted holds the modelKey of each model that has just failed and has others beside it.
	demoted sync.Map
	// limits holds the sizes of context that providers have stated.
	limits *cache.LRUExpireCache
}

// New returns a Stepper that collects work from now on. Call it before anything changes the store.
func New(config Config) *Stepper {
	s := &Stepper{Config: config, store: config.Ledger.Store, room: semaphore.NewWeighted(int64(config.Concurrency))}
	s.queue = workers.NewQueue[store.Ref](s.Clock, "Could not make a step", 100*time.Millisecond, 5*time.Second)
	s.limits = cache.NewLRUExpireCache(maxKnownLimits)
	s.workers = workers.NewGroup(s.queue.Done)
	s.store.Observe(func(changes *store.Changes) {
		for _, run := range changes.Runs {
			if !run.Open() {
				s.workers.Cancel(run.Ref(), errRunEnded)
			} else if changes.Owned && interrupted(run) {
				s.workers.Cancel(run.Ref(), errInterrupted)
				s.queue.Add(run.Ref())
			} else if _, underWay := s.making.Load(stepID(run)); changes.Owned && due(run) && !underWay {
				s.queue.Add(run.Ref())
			}
		}
	})
	return s
}

// Run makes steps until ctx ends, and then waits for those under way, until cutoff ends.
func (s *Stepper) Run(ctx, cutoff context.Context) {
	s.queue.ServeIn(ctx, s.workers, func(working context.Context, ref store.Ref) error {
		if dealtWith, err := s.withoutModel(working, ref); dealtWith {
			return ledger.IgnoreStale(err)
		}
		return ledger.IgnoreStale(s.advanceInTurn(ctx, working, ref))
	})
	s.workers.Drain(cutoff, runner.ErrShutdown)
}

// advanceInTurn waits for the database and for room, until stopping ends, and then advances a run.
func (s *Stepper) advanceInTurn(stopping, working context.Context, ref store.Ref) error {
	claim := s.Memory.Steps.NewClaim()
	defer claim.Close()
	for {
		if s.room.Acquire(stopping, 1) != nil {
			return nil
		}
		if s.store.AwaitWritable(stopping) != nil {
			s.room.Release(1)
			return nil
		}
		err := s.advance(memory.WithClaim(working, claim), ref)
		s.room.Release(1)
		needed, waits := errors.AsType[needsRoom](err)
		if !waits {
			return err
		}
		claim.Release()
		if awaitRoom(stopping, working, claim, int(needed)) != nil {
			return nil
		}
	}
}

func awaitRoom(stopping, working context.Context, claim *memory.Claim, bytes int) error {
	waiting, cancel := context.WithCancel(working)
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	return claim.Resize(waiting, bytes)
}

func stepID(run *store.Run) ledger.StepID { return ledger.StepID{Run: run.Ref(), Number: run.Steps} }

func due(run *store.Run) bool {
	return run.Stage == store.StageStepping || run.Stage == store.StageBlocked || run.Stage == store.StageAwaitingModel
}

func interrupted(run *store.Run) bool {
	return run.Stage == store.StageStepping && run.Turn.Interrupted
}

// withoutModel deals with a run that is not to call its model now, and so needs no room.
func (s *Stepper) withoutModel(ctx context.Context, ref store.Ref) (dealtWith bool, err error) {
	run, owned := s.store.LiveRun(ref)
	switch {
	case run == nil || !owned:
		return true, nil
	case interrupted(run):
		return true, s.Ledger.InterruptStep(stepID(run), "", nil)
	case run.AwaitsBudget():
		return true, s.awaitBudget(ctx, run)
	default:
		return s.awaitTry(run)
	}
}

func (s *Stepper) advance(ctx context.Context, ref store.Ref) error {
	run, owned := s.store.LiveRun(ref)
	if run == nil || !owned || !due(run) || s.Ledger.Withdrawn(run.ID) {
		return nil
	}
	if interrupted(run) || run.Stage == store.StageAwaitingModel {
		// That has just come about, and has queued the run again.
		return nil
	}

	version := s.Catalog.Version()
	agent, err := s.Catalog.Agent(ctx, run.Namespace, run.Agent, run.Parent != "")
	if err == nil {
		err = s.checkOptions(agent, run)
	}
	problem, explained := errors.AsType[*catalog.Problem](err)
	switch {
	case explained && problem.Permanent && !run.Input.IsZero():
		// A run that has begun waits instead: a slip in a manifest must not cost it its outcomes.
		return s.Ledger.FailRun(ref, event.Error{Reason: problem.Reason, Message: problem.Message}, false)
	case explained:
		context.AfterFunc(version, func() { s.queue.Add(ref) })
		if run.Message == ledger.Tidy(problem.Message) {
			return nil
		}
		return s.Ledger.HoldRun(ref, problem.Reason, problem.Message)
	case err != nil:
		return err
	case run.Stage == store.StageBlocked:
		return s.Ledger.Unblock(ref, agent.Agent)
	}
	if stopped, err := s.stopForBudget(ctx, run); stopped {
		return err
	}
	// A replica that was frozen may have been evicted, and another be making this very step.
	if err := s.store.Confirm(ctx); err != nil {
		return err
	}
	s.making.Store(stepID(run), true)
	defer s.making.Delete(stepID(run))
	return s.step(ctx, run, agent)
}

func (s *Stepper) checkOptions(agent *catalog.Agent, run *store.Run) error {
	options := &run.Options
	if _, err := schema.Compile(options.OutputSchema); err != nil {
		return &catalog.Problem{
			Reason:    v1alpha1.ReasonInvalidSchema,
			Message:   "outputSchema: " + err.Error(),
			Permanent: true,
		}
	}
	if _, err := agent.ToolChoice(options.ToolChoice); err != nil && run.Steps == 0 {
		return &catalog.Problem{Reason: v1alpha1.ReasonInvalidSpec, Message: "toolChoice: " + err.Error(), Permanent: true}
	}
	return s.Catalog.CheckProcessors(options.OutputProcessors)
}
