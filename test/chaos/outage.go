package chaos

import (
	"context"
	"net/http"
	"time"

	"github.com/offstage-dev/offstage/test/scripted"
)

// shortestOutage outlasts the retries within a step.
const shortestOutage = 2 * time.Second

// goDown has the provider refuse every request for a while.
func (m *model) goDown(ctx context.Context, extra time.Duration) {
	m.down.Store(true)
	defer m.down.Store(false)
	sleep(ctx, shortestOutage+extra)
}

// refuse answers during an outage. Only a run that has started tasks is promised to outlast a bad key or no credit.
func (m *model) refuse(subject string, request scripted.Request) scripted.Reply {
	m.locked(func() { m.modelErrors++ })
	refusals := []scripted.Reply{scripted.Fail(http.StatusServiceUnavailable, "down")}
	hasTasks := m.job(subject) == nil && len(request.WithRole(scripted.RoleTool)) > 0
	if hasTasks && request.Last().Text != reviewPrompt {
		refusals = append(refusals, scripted.Fail(http.StatusUnauthorized, "the key has expired"),
			scripted.Fail(http.StatusTooManyRequests, "no credit").WithCode("insufficient_quota"))
	}
	return refusals[seededRandom(m.seed, "outage", subject).IntN(len(refusals))]
}
