package wire

import "time"

// Trigger describes an AgentTrigger.
type Trigger struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	AgentID   string `json:"agentId"`
	// Type is schedule or webhook. Cron and TimeZone are those of a schedule.
	Type              string `json:"type"`
	Cron              string `json:"cron,omitempty"`
	TimeZone          string `json:"timeZone,omitempty"`
	ConcurrencyPolicy string `json:"concurrencyPolicy"`
	Suspended         bool   `json:"suspended"`
	// Ready says that the trigger and its agent can be used. If not, Reason and Message say why.
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`

	NextTime    time.Time   `json:"nextTime,omitzero"`
	LastTime    time.Time   `json:"lastTime,omitzero"`
	LastRunID   string      `json:"lastRunId,omitempty"`
	LastSkipped *SkippedRun `json:"lastSkipped,omitempty"`
}

// SkippedRun says why a trigger started no run.
type SkippedRun struct {
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// TriggerList holds triggers, in the order of their namespaces and names.
type TriggerList struct {
	Triggers []Trigger `json:"triggers"`
}

// Firing is the response to a webhook's delivery, and to a request to run a trigger now.
type Firing struct {
	Outcome FiringOutcome `json:"outcome"`
	// RunID is that of the run which this delivery started or, for a repeat, the first one did.
	RunID string `json:"runId,omitempty"`
}

// FiringOutcome is what became of a delivery that was not refused.
type FiringOutcome string

// The outcomes.
const (
	FiringStarted FiringOutcome = "started"
	FiringRepeat  FiringOutcome = "repeat"
	// FiringIgnored says that the webhook's condition was false.
	FiringIgnored FiringOutcome = "ignored"
)
