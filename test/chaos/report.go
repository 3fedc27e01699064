package chaos

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of finding.
const (
	Lost           Kind = "outcomes lost"
	Unanswered     Kind = "outcomes stored and never answered"
	Doubled        Kind = "outcomes doubled"
	Repeated       Kind = "tools repeated"
	Stuck          Kind = "stuck objects"
	StreamGap      Kind = "stream gaps"
	OverLimit      Kind = "limits exceeded"
	LeakedSlot     Kind = "limits with a leaked slot"
	PhaseChanged   Kind = "final phases changed"
	RefusedRequest Kind = "requests that a provider refuses"
)

// shownFindings is how many of each kind a report spells out.
const shownFindings = 5

// Finding is one broken promise.
type Finding struct {
	Kind   Kind
	Detail string
}

// Report is what a campaign did and found.
type Report struct {
	Options  Options
	Took     time.Duration
	Findings []Finding
	Caused   []*Fault

	// Tasks counts those whose outcome was checked, and the next four are among them.
	Tasks, Subagents, Polled, Suspending, Objectless int
	// AttemptsByReplica counts the requests to tools whose sender is known, which takes Linux.
	AttemptsByReplica []int
	// Endings counts the tasks by what the model was told.
	Endings map[string]int
	// Waits counts the times that a stream told of a wait for the model.
	Waits int
	// Peak is the most tools that ran at once.
	Peak                                            int
	Chunks, ModelErrors, ToolErrors, CutConnections int
}

func (r *Report) count(j *job) {
	r.Tasks++
	if j.tool == export || j.tool == study {
		r.Polled++
	}
	if j.tool == worker {
		r.Subagents++
	}
	if j.suspends || j.tool == refund {
		r.Suspending++
	}
}

func (r Report) writeFaults(table io.Writer) {
	failovers, recoveries := map[string][]time.Duration{}, map[string][]time.Duration{}
	paired := 0
	for _, fault := range r.Caused {
		name := fault.String()
		failovers[name] = append(failovers[name], fault.Failover)
		recoveries[name] = append(recoveries[name], fault.Recovery)
		if fault.Paired {
			paired++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(failovers)) {
		fmt.Fprintf(table, "%s\t%d%s%s\n", name, len(failovers[name]),
			spread("new leader", failovers[name]), spread("its work went on", recoveries[name]))
	}
	fmt.Fprintf(table, "faults that came in pairs\t%d\n", paired)
}

// spread describes the times that are not 0.
func spread(event string, times []time.Duration) string {
	times = slices.DeleteFunc(slices.Sorted(slices.Values(times)), func(d time.Duration) bool { return d == 0 })
	if len(times) == 0 {
		return ""
	}
	median, longest := times[len(times)/2], times[len(times)-1]
	return fmt.Sprintf("; %s after %.1fs (median), %.1fs (longest)", event, median.Seconds(), longest.Seconds())
}

func (r Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s, seed %d: %d tasks through %d faults in %s\n",
		r.Options.database(), r.Options.Seed, r.Tasks, len(r.Caused), r.Took.Round(time.Second))
	fmt.Fprintf(table, "subagents\t%d\nplanned to suspend\t%d\n", r.Subagents, r.Suspending)
	fmt.Fprintf(table, "jobs and MCP tasks\t%d\n", r.Polled)
	fmt.Fprintf(table, "never had an object\t%d\nattempts by replica\t%v\n", r.Objectless, r.AttemptsByReplica)
	for _, ending := range slices.Sorted(maps.Keys(r.Endings)) {
		fmt.Fprintf(table, "outcome: %s\t%d\n", ending, r.Endings[ending])
	}
	fmt.Fprintf(table, "chunks checked\t%d\nmost tools at once\t%d of %d\n", r.Chunks, r.Peak, globalLimit)
	fmt.Fprintf(table, "model errors\t%d\ntool errors\t%d\n", r.ModelErrors, r.ToolErrors)
	fmt.Fprintf(table, "connections cut\t%d\n", r.CutConnections)
	fmt.Fprintf(table, "waits for the model\t%d\n", r.Waits)

	r.writeFaults(table)

	var details []string
	for _, kind := range []Kind{
		Lost, Unanswered, Doubled, Repeated, Stuck, StreamGap, OverLimit, LeakedSlot, PhaseChanged, RefusedRequest,
	} {
		found := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Kind != kind })
		fmt.Fprintf(table, "%s\t%d\n", strings.ToUpper(string(kind)), len(found))
		for _, finding := range found[:min(len(found), shownFindings)] {
			details = append(details, fmt.Sprintf("%s: %s\n", kind, finding.Detail))
		}
	}
	_ = table.Flush()
	return text.String() + strings.Join(details, "")
}
