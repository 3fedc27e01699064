package stepper

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/dispatch"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
)

// Backpressure is what becomes of a model's background call when no slot is free. It is a flag.Value.
type Backpressure string

// The kinds of Backpressure.
const (
	Queue        Backpressure = "queue"
	Reject       Backpressure = "reject"
	FallbackSync Backpressure = "fallback-sync"
)

func (b *Backpressure) String() string { return string(*b) }

// Set takes the name of a kind.
func (b *Backpressure) Set(value string) error {
	if !slices.Contains([]Backpressure{Queue, Reject, FallbackSync}, Backpressure(value)) {
		return fmt.Errorf("must be %s, %s or %s", Queue, Reject, FallbackSync)
	}
	*b = Backpressure(value)
	return nil
}

func refusal(reason, format string, args ...any) ledger.Plan {
	return ledger.Plan{Refusal: &event.Error{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func noFreeSlot(why string) ledger.Plan {
	return refusal(v1alpha1.ReasonNoFreeSlot, ledger.NotRunStart+"%s. Try again later.", why)
}

func unknownTool(name string, agent *catalog.Agent, builtins []*builtin) ledger.Plan {
	var names []string
	for _, tool := range agent.Tools {
		names = append(names, tool.Name)
	}
	for _, tool := range builtins {
		names = append(names, tool.Name)
	}
	return refusal(v1alpha1.ReasonUnknownTool, "There is no tool %q. The tools are: %s.", name, strings.Join(names, ", "))
}

// checkArgs returns a call's arguments with their slips repaired, or a Plan with a Refusal if they will not do.
func checkArgs(input *schema.Schema, args json.RawMessage, broken string) (json.RawMessage, ledger.Plan) {
	const prefix = ledger.NotRunStart + "its arguments "
	if broken != "" {
		return nil, refusal(v1alpha1.ReasonInvalidArguments, prefix+"are not a JSON object: %s", broken)
	}
	args, err := input.Repair(args)
	if err != nil {
		return nil, refusal(v1alpha1.ReasonInvalidArguments, prefix+"do not fit its schema: %v", err)
	}
	return args, ledger.Plan{}
}

// plan decides about one call of a reply, and reports whether it reserved a slot for it.
func (s *Stepper) plan(
	ctx context.Context, run *store.Run, agent *catalog.Agent, ref store.Ref, call chat.Part, broken string,
) (_ ledger.Plan, reserved bool) {
	tool := agent.Find(call.Tool)
	if tool == nil {
		return s.planBuiltin(run, agent, call, broken), false
	}
	args, override := policy.Strip(call.Args)
	args, refused := checkArgs(tool.Input, args, broken)
	if refused.Refusal != nil {
		return refused, false
	}

	terms := dispatch.Terms(agent.Agent, tool.Callable, tool.Settings)
	terms.Settings = s.Catalog.Policy.Apply(terms.Settings, override, terms.Idempotent)
	terms.RequireApproval = tool.NeedsApproval(args, func() (json.RawMessage, error) {
		return s.store.Work.Load(run.Context)
	})
	if tool.Tool == nil {
		terms.OutputProcessors = processorsOf(run, agent)
	}
	plan := ledger.Plan{Tool: tool.Ref, Subagent: tool.Tool == nil, Args: args, Terms: terms}
	if run.ReusesCalls {
		plan.Normalize = func(args json.RawMessage) json.RawMessage {
			args, _ = policy.Strip(args)
			args, _ = checkArgs(tool.Input, args, "")
			return args
		}
	}
	// A call that waits for approval needs no slot yet.
	if !terms.Background || terms.RequireApproval || s.Backpressure == Queue {
		return plan, false
	}

	full := s.Dispatcher.Reserve(ctx, dispatch.PlannedCall(run, ref.ID, &plan), tool.Callable)
	switch {
	case full == "":
		return plan, true
	case s.Backpressure == Reject:
		return noFreeSlot(full), false
	default:
		plan.Terms.Background = false
		return plan, false
	}
}
