package stepper

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/hook"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/store"
)

const defaultMaxSteps = 20

// step calls the model once, and stores its reply if the stream ends properly.
func (s *Stepper) step(ctx context.Context, run *store.Run, agent *catalog.Agent) error {
	id := stepID(run)
	window, err := gather(ctx, s.store, run, agent)
	if err != nil {
		return err
	}
	processors := processorsOf(run, agent)
	relay := &relay{
		ctx: ctx, claim: s.Memory.Results.NewClaim(),
		ledger: s.Ledger, clock: s.Clock, id: id, run: run, model: agent.Spec.Model.Name, holdText: len(processors) > 0,
	}
	defer relay.claim.Close()
	defer relay.close()

	meter := newMeter()
	if agent.Spec.RecordRequests {
		if meter.recorder, err = s.newRecorder(ctx, run, len(processors) > 0); err != nil {
			return err
		}
	}
	defer s.chargeUnstored(ctx, run, meter)
	// The tokens of a step that fails are counted first, so that whoever sees its run end sees them too.
	fail := func(change func() error) error {
		relay.close()
		s.chargeUnstored(ctx, run, meter)
		return store.Persist(ctx, change)
	}

	reply, err := s.askInTurn(ctx, run, window, newRequest(run, agent), relay, meter)
	if ctx.Err() != nil || err != nil {
		s.chargeUnstored(ctx, run, meter)
	}
	if ctx.Err() != nil {
		return s.abandon(ctx, relay)
	}
	if err != nil {
		return s.fail(ctx, run, relay, err)
	}
	if reply.Empty() && window.owesAnswer() {
		cause := event.Error{Reason: v1alpha1.ReasonEmptyReply, Message: "the model replied with nothing, twice"}
		return fail(func() error { return s.Ledger.FailStep(id, cause) })
	}

	if len(processors) > 0 {
		if blocked, err := s.process(ctx, run, processors, &reply.Message); err != nil {
			return err
		} else if blocked != nil {
			return fail(func() error { return s.Ledger.BlockStep(id, blocked.Error()) })
		}
	}
	step := &ledger.Step{
		Outcomes: window.outcomes(), Input: window.input, View: window.view(),
		Message: reply.Message, Finish: string(reply.Finish), Charge: meter.charge,
		MaxSteps: cmp.Or(run.Options.MaxSteps, agent.Spec.MaxSteps, defaultMaxSteps),
	}
	if step.Events, err = relay.rest(reply.Message); err != nil {
		return err
	}
	for position, call := range reply.Message.Calls() {
		ref := store.Ref{Conversation: run.Conversation, ID: id.CallID(position)}
		plan, reserved := s.plan(ctx, window.run, agent, ref, call, reply.BrokenArgs[call.CallID])
		if reserved {
			defer s.Dispatcher.Unreserve(ref)
		}
		step.Plans = append(step.Plans, plan)
	}
	// The reply is paid for, so it waits for the database instead of being asked for again.
	err = store.Persist(ctx, func() error { return s.Dispatcher.RecordStep(ctx, run, id, step) })
	if err == nil {
		meter.charge.Tokens = nil
	}
	return err
}

// processorsOf returns the output processors of a run, in order and each once.
func processorsOf(run *store.Run, agent *catalog.Agent) (names []string) {
	for _, name := range slices.Concat(agent.Spec.OutputProcessors, run.Options.OutputProcessors) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// process passes each text of a message through the output processors.
func (s *Stepper) process(ctx context.Context, run *store.Run, processors []string, message *chat.Message) (blocked, err error) {
	output := hook.Output{Namespace: run.Namespace, Agent: run.Agent, Run: run.RunID, Thread: run.Thread.Name, Resource: run.Thread.Resource}
	if err := store.Persist(ctx, func() (err error) {
		output.Context, err = s.store.Work.Load(run.Context)
		return err
	}); err != nil {
		return nil, err
	}
	message.Screened = true
	for i := range message.Parts {
		part := &message.Parts[i]
		if part.Type != chat.PartText || part.Text == "" {
			continue
		}
		for _, name := range processors {
			output.Text = part.Text
			if part.Text, err = s.Hooks.Process(ctx, name, output); err != nil {
				return fmt.Errorf("output processor %q blocked the answer: %w", name, err), ctx.Err()
			}
		}
	}
	return nil, nil
}
