package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

// checker checks that a journal shows no broken promise. It runs under the journal's lock.
type checker struct {
	*journal
	report Report
	// delivered holds the attempts whose reply reached the model.
	delivered map[*attempt]bool
}

func check(j *journal, replicas []*replica) Report {
	c := &checker{journal: j, delivered: map[*attempt]bool{}, report: Report{
		Findings:          slices.Clone(j.findings),
		Caused:            slices.Clone(j.faults),
		Endings:           map[string]int{},
		AttemptsByReplica: make([]int, len(replicas)),
		ModelErrors:       j.modelErrors,
		ToolErrors:        j.toolErrors,
		CutConnections:    j.cutConns,
	}}
	for _, conversation := range j.conversations {
		// One that is not done has been found stuck.
		if conversation.done {
			c.checkConversation(conversation)
		}
	}
	for _, job := range j.jobs {
		c.checkAttempts(job)
		for _, a := range job.attempts {
			if i := slices.Index(replicas, a.replica); i >= 0 {
				c.report.AttemptsByReplica[i]++
			}
		}
	}
	c.report.Peak = c.checkLimits()
	return c.report
}

func (c *checker) find(kind Kind, format string, args ...any) {
	c.report.Findings = append(c.report.Findings, Finding{kind, fmt.Sprintf(format, args...)})
}

func (c *checker) checkConversation(conversation *conversationRecord) {
	outcomes := map[string][]world.Outcome{}
	var said strings.Builder
	for _, message := range conversation.history {
		if outcome := outcomeIn(message); outcome != nil {
			outcomes[outcome.ToolCallID] = append(outcomes[outcome.ToolCallID], *outcome)
		} else if message.Role == scripted.RoleAssistant {
			said.WriteString(message.Text)
		}
	}
	c.checkRunStream(conversation, said.String())

	for _, planned := range conversation.jobs {
		j := c.jobs[planned.id]
		c.report.count(j.job)
		stored, answered := len(outcomes[j.id]), strings.Count(said.String(), acknowledgement(j.id))
		switch {
		case stored > 1 || answered > 1:
			c.find(Doubled, "the outcome of %s is in its thread %d times, and was answered %d times", j.id, stored, answered)
		case stored == 1 && answered == 0:
			c.find(Unanswered, "the outcome of %s is in its thread, and no turn answered it", j.id)
		case stored == 0:
			c.find(Lost, "the outcome of %s is in its thread %d times, and was answered %d times", j.id, stored, answered)
		default:
			outcome := outcomes[j.id][0]
			ending, source := c.explain(j, outcome)
			if ending == "" {
				c.find(Lost, "nothing that happened to %s (%+v) explains the outcome %s %s%s",
					j.id, *j.job, outcome.Status, outcome.Result, outcome.Error)
				continue
			}
			c.report.Endings[ending]++
			c.delivered[source] = true
			c.checkTaskChunks(conversation, j, outcome, source)
			c.checkPhase(j, outcome)
		}
	}
}

// checkPhase compares what the model was told with the gateway's record, and with the object if there is one.
func (c *checker) checkPhase(j *jobRecord, outcome world.Outcome) {
	if j.record.ID != outcome.TaskID || j.record.Status != outcome.Status {
		c.find(PhaseChanged, "the gateway has task %q as %q, but the model was told that %s %s",
			j.record.ID, j.record.Status, outcome.TaskID, outcome.Status)
	}
	phase, hasObject := c.objects["task/"+outcome.TaskID]
	if !hasObject {
		c.report.Objectless++
	} else if phase.Final() && !strings.EqualFold(string(phase), outcome.Status) {
		c.find(PhaseChanged, "task %s is %s, but the model was told %s", outcome.TaskID, phase, outcome.Status)
	}
}

// explain says how a job ended, and which attempt's reply that was, if any.
// It returns "" for an outcome that cannot be true.
func (c *checker) explain(j *jobRecord, outcome world.Outcome) (ending string, source *attempt) {
	text := string(outcome.Result) + outcome.Error
	for _, a := range j.attempts {
		if strings.Contains(text, a.token) {
			source = a
		}
	}
	hasResult := source != nil && !source.failed && (!j.suspends || source.resumeData == j.answer())
	switch {
	case source != nil && source.failed && outcome.Status == "failed" && j.tool != fetch:
		return "tool error", source
	case outcome.Status == "completed" && hasResult:
		return "result", source
	case outcome.Status == "cancelled" && !j.cancelSent.IsZero():
		return "cancelled", nil
	case outcome.Status == "failed" && j.denied && strings.Contains(text, "denied"):
		return "denied", nil
	case strings.Contains(text, "the effect of the attempt is unknown") && c.wasInterrupted(j):
		return "interrupted", nil
	}
	return "", nil
}

// checkAttempts counts a first call and a resumed one apart, since each is a piece of work with its own key.
func (c *checker) checkAttempts(j *jobRecord) {
	for _, resumed := range []bool{false, true} {
		attempts := slices.DeleteFunc(slices.Clone(j.attempts), func(a *attempt) bool { return a.resumed != resumed })
		if len(attempts) == 0 {
			continue
		}
		first, allowed := attempts[0], 1
		switch {
		case j.denied || resumed && !j.suspends:
			allowed = 0
		case j.tool == fetch:
			allowed += len(c.interruptions(nil, j.asked, attempts[len(attempts)-1].start))
			if j.failsOnce {
				allowed++
			}
		}
		switch {
		case len(attempts) > allowed:
			c.find(Repeated, "%s ran %d times for %s, where %d are allowed", j.tool, len(attempts), j.id, allowed)
		case slices.ContainsFunc(attempts, func(a *attempt) bool { return a.key != first.key || a.key == "" }):
			c.find(Repeated, "the attempts of %s do not share one idempotency key", j.id)
		default:
			c.checkRepeats(j, attempts)
		}
	}
}

// checkRepeats requires that each attempt but the last either failed, or was lost with its own replica.
func (c *checker) checkRepeats(j *jobRecord, attempts []*attempt) {
	slices.SortStableFunc(attempts, func(a, b *attempt) int { return cmp.Compare(a.number, b.number) })
	for i, next := range attempts[1:] {
		if a := attempts[i]; a.number == next.number || !a.failed && !c.wasLost(a, next.start) {
			c.find(Repeated, "attempt %d of %s was followed by attempt %d, for no error and no fault of its replica",
				a.number, j.id, next.number)
		}
	}
}
