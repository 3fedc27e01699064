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
	// Ready says that the trigger can start runs. If not, Reason and Message say why.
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
