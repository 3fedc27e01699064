package chaos

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

const reviewPrompt = "Review."

// model answers from the request alone, so a step that is made again gets the same reply.
type model struct {
	*journal
	seed uint64
	// tried holds the steps that were asked for before. Outside an outage, only a first try fails.
	tried sync.Map
	down  atomic.Bool
}

func (m *model) answer(_ context.Context, request scripted.Request) scripted.Reply {
	// The first prompt names a conversation or, for a subagent, a job.
	subject := request.WithRole(scripted.RoleUser)[0].Text
	if m.down.Load() {
		return m.refuse(subject, request)
	}
	var reply scripted.Reply
	if j := m.job(subject); j != nil {
		reply = work(j.job, request)
	} else {
		m.locked(func() { reply = m.supervise(m.conversations[subject], request) })
	}

	step := fmt.Sprint(subject, "/", len(request.Messages))
	if _, again := m.tried.LoadOrStore(step, true); !again {
		failures := []scripted.Reply{
			scripted.Fail(http.StatusInternalServerError, "broken"), scripted.Fail(http.StatusTooManyRequests, "busy"),
			reply.CutAfter(1), reply.EndAfter(1),
		}
		if draw := seededRandom(m.seed, "model", step).IntN(20 * len(failures)); draw < len(failures) {
			m.locked(func() { m.modelErrors++ })
			reply = failures[draw]
		}
	}
	return reply.Paced(5 * time.Millisecond)
}

// work is a subagent: it has charge do the job, and repeats what came of that.
func work(j *job, request scripted.Request) scripted.Reply {
	if last := request.Last(); last.Role == scripted.RoleTool {
		return scripted.Say("It said: ", last.Text)
	}
	return scripted.CallTool(charge, j.arguments())
}

func (m *model) supervise(c *conversationRecord, request scripted.Request) scripted.Reply {
	if c == nil {
		return scripted.Fail(http.StatusBadRequest, "the conversation does not begin with its prompt")
	}
	if request.Last().Text == reviewPrompt {
		c.history = request.Messages
		return scripted.Say("Reviewed.")
	}
	if len(request.WithRole(scripted.RoleAssistant)) == 0 {
		var reply scripted.Reply
		for _, j := range c.jobs {
			setOnce(&m.jobs[j.id].asked)
			reply.Calls = append(reply.Calls, scripted.Call{ID: j.id, Name: j.tool, Arguments: j.arguments()})
		}
		return reply
	}

	deltas := []string{"So. "}
	for _, message := range request.Messages {
		if message.Role == scripted.RoleAssistant {
			deltas = deltas[:1]
		} else if outcome := outcomeIn(message); outcome != nil && m.jobs[outcome.ToolCallID] != nil {
			setOnce(&m.jobs[outcome.ToolCallID].told)
			deltas = append(deltas, acknowledgement(outcome.ToolCallID))
		}
	}
	return scripted.Say(deltas...)
}

// acknowledgement is what the model says to an outcome that it has not yet answered.
func acknowledgement(job string) string { return "Heard " + job + ". " }

// outcomeIn returns nil also for an outcome that cannot be read, which the checker then finds lost.
func outcomeIn(message scripted.Message) *world.Outcome {
	outcome, _ := world.OutcomeIn(message)
	return outcome
}

func setOnce(at *time.Time) {
	if at.IsZero() {
		*at = time.Now()
	}
}
