package dispatch

import (
	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/runner"
)

// formerSession returns what is stored of the session that a call shares with its thread. It returns nil if the
// call shares none.
func (d *Dispatcher) formerSession(call *store.Call, tool target) (*runner.Session, error) {
	mcp := tool.Tool.Spec.MCP
	if mcp == nil || mcp.Session == v1alpha1.MCPSessionCall || call.Thread.ID == "" {
		return nil, nil
	}
	name, err := d.store.Work.SessionName(call.Thread.ID, tool.Tool.Name)
	return &runner.Session{Former: name}, err
}

// sessionAfter returns what is to be stored of an attempt's session, if anything is.
func (d *Dispatcher) sessionAfter(attempt *runner.Attempt) *store.Session {
	session := attempt.Session
	// A runner that did not get as far as the session has set no limit.
	if session == nil || session.IdleLimit == 0 {
		return nil
	}
	if session.Name == "" && session.Former == "" {
		return nil
	}
	return &store.Session{Tool: attempt.Tool.Name, Name: session.Name, Life: session.IdleLimit}
}

// closeSessions ends the sessions of each thread that was private to a run whose work is over.
func (d *Dispatcher) closeSessions(changes *store.Changes) {
	for _, run := range changes.Runs {
		if run.Thread.Name == "" && !run.Open() && !run.HasOpenTasks() && run.ContinuedBy == "" {
			d.Catalog.ForgetThread(run.Thread.ID)
		}
	}
}
