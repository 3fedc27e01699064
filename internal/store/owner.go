package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Owner narrows a filter to what one end user may reach.
type Owner struct {
	// IDPrefix starts the ids of their runs and threads. It ends in "0.".
	IDPrefix string
	// Resources holds their resource for each agent that they may use.
	Resources map[string]string
}

// ownedBy does nothing for a nil owner.
func (c *conditions) ownedBy(owner *Owner, idColumn string) {
	if owner == nil {
		return
	}
	c.hasPrefix(idColumn, owner.IDPrefix)
	pairs := []string{"1 = 0"}
	for _, agent := range slices.Sorted(maps.Keys(owner.Resources)) {
		pairs = append(pairs, "agent = "+c.bind(agent)+" AND resource = "+c.bind(owner.Resources[agent]))
	}
	c.add("(" + strings.Join(pairs, " OR ") + ")")
}

// hasPrefix matches an Owner's IDPrefix. The range lets an index serve, even in a collation that skips punctuation.
func (c *conditions) hasPrefix(column, prefix string) {
	stem := strings.TrimSuffix(prefix, "0.")
	c.add(column+" > ? AND "+column+" < ? AND "+column+" LIKE ?", stem+"0", stem+"1", prefix+"%")
}

// CountOpenRuns counts an end user's open runs with any agent of a namespace, except the one with an id.
func (r *Reader) CountOpenRuns(namespace string, owner *Owner, except string) (int, error) {
	var c conditions
	c.hasPrefix("run_id", owner.IDPrefix)
	c.add("gone_at IS NULL AND namespace = ? AND run_id <> ?", namespace, except)
	c.oneOf("phase", []string{
		string(v1alpha1.PhasePending), string(v1alpha1.PhaseRunning), string(v1alpha1.PhaseSuspended),
	})
	return count(r, "runs", c)
}
