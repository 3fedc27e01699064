package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/slots"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// callsPerStep bounds the foreground calls of one run that are under way at once.
const callsPerStep = 10

// Limits are the manager's bounds on background tasks that run at once.
type Limits struct {
	Global, PerAgent, Pods int
	// PerNamespace and PodsPerNamespace are one namespace's share of Global and Pods. 0 means all.
	PerNamespace, PodsPerNamespace int
	// Queued bounds the tasks of one agent that wait for a slot.
	Queued int
}

// Terms fixes what a call of a tool keeps for its whole life. agent is nil for a task written by hand.
func Terms(agent *v1alpha1.Agent, tool *catalog.Callable, settings policy.Settings) store.Terms {
	var tasks v1alpha1.AgentBackgroundTasks
	if agent != nil {
		tasks = agent.Spec.BackgroundTasks
	}
	own := tool.Background()
	terms := store.Terms{
		Settings:    settings,
		OnComplete:  present(own.OnComplete, tasks.OnTaskComplete),
		OnFailed:    present(own.OnFailed, tasks.OnTaskFailed),
		OnSuspended: present(own.OnSuspended, tasks.OnTaskSuspended),
		OnCancelled: present(own.OnCancelled, tasks.OnTaskCancelled),
	}
	if tool.Tool != nil {
		spec := &tool.Tool.Spec
		terms.Pod, terms.Idempotent = spec.Pod != nil, spec.Idempotent
		terms.EndUserAnswers = spec.AnsweredBy == v1alpha1.AnsweredByEndUser
	}
	return terms
}

func present(callbacks ...*v1alpha1.Callback) (found []v1alpha1.Callback) {
	for _, callback := range callbacks {
		if callback != nil {
			found = append(found, *callback)
		}
	}
	return found
}

// Reserve takes a slot for a background call that is about to be stored, or says why there is none.
// Unless the call is stored, the slot must be given back with Unreserve.
func (d *Dispatcher) Reserve(ctx context.Context, call *store.Call, tool *catalog.Callable) (full string) {
	if limit := d.slots.TryAcquire(d.request(ctx, call, tool)); limit != nil {
		return describe(limit)
	}
	return ""
}

// Unreserve gives back the slot of a call that was not stored. One that was stored keeps it.
func (d *Dispatcher) Unreserve(ref store.Ref) { d.queue.Add(ref) }

// request lists the limits that a call counts against, as they are now. tool may be nil.
func (d *Dispatcher) request(ctx context.Context, call *store.Call, tool *catalog.Callable) slots.Request[store.Ref] {
	request := slots.Request[store.Ref]{ID: call.Ref(), Position: call.Position}
	add := func(name string, most int) {
		request.Limits = append(request.Limits, slots.Limit{Name: name, Max: most})
	}
	if call.Mode != store.ModeBackground {
		request.Group = call.Origin.Run
		add("the step of run "+call.Namespace+"/"+call.Origin.RunName, callsPerStep)
		return request
	}

	names := call.Slots()
	request.Group = names.Agent
	if tool != nil && tool.Background().Concurrency > 0 {
		add(names.Tool, int(tool.Background().Concurrency))
	}
	if call.Origin.Agent != "" {
		most := d.Limits.PerAgent
		agent, err := d.Catalog.AgentObject(ctx, call.Namespace, call.Origin.Agent)
		if err == nil && agent.Spec.BackgroundTasks.Concurrency > 0 {
			most = min(most, int(agent.Spec.BackgroundTasks.Concurrency))
		}
		add(names.Agent, most)
	}
	total, share := d.Limits.Global, d.Limits.PerNamespace
	if call.Terms.Pod {
		total, share = d.Limits.Pods, d.Limits.PodsPerNamespace
	}
	if share > 0 {
		add(names.Namespace, share)
	}
	add(names.Pool, total)
	return request
}

// limitsByName returns a request's limits as the database checks them.
func limitsByName(request slots.Request[store.Ref]) map[string]int {
	most := make(map[string]int, len(request.Limits))
	for _, limit := range request.Limits {
		most[limit.Name] = limit.Max
	}
	return most
}

// Pools returns the use of the manager's own limits.
func (d *Dispatcher) Pools() []telemetry.Pool {
	used := d.store.SlotsInUse()
	return []telemetry.Pool{
		{Name: "global", Used: used[store.TaskSlots], Limit: d.Limits.Global},
		{Name: "pod", Used: used[store.PodSlots], Limit: d.Limits.Pods},
	}
}

// holders names the manager's own limits in messages.
var holders = map[string]string{
	store.TaskSlots: "the manager (--global-concurrency)",
	store.PodSlots:  "the manager (--pod-concurrency)",
}

// shareFlags names the flag that sets a namespace's share of each pool.
var shareFlags = map[string]string{
	store.TaskSlots: "--namespace-concurrency",
	store.PodSlots:  "--namespace-pod-concurrency",
}

func describe(limit *slots.Limit) string {
	holder := cmp.Or(holders[limit.Name], limit.Name)
	if pool, namespace, found := strings.Cut(limit.Name, " "); found && shareFlags[pool] != "" {
		holder = fmt.Sprintf("namespace %s (%s)", namespace, shareFlags[pool])
	}
	return fmt.Sprintf("%s is at its limit of %d at once", holder, limit.Max)
}
