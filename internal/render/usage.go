package render

import (
	"time"

	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// UsageRow returns one row of a report.
func UsageRow(row store.UsageRow) wire.UsageRow {
	rendered := wire.UsageRow{
		Namespace: row.Namespace, AgentID: row.Agent, Model: row.Model, ResourceID: row.Resource,
		Usage: row.Usage, EstimatedTokens: row.Estimated, SubagentTokens: row.Subagents,
	}
	if !row.Day.IsZero() {
		rendered.Day = row.Day.Format(time.DateOnly)
	}
	return rendered
}
