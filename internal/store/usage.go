package store

import (
	"crypto/rand"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const (
	// Day is how long tokens count against a daily budget.
	Day = 24 * time.Hour
	// usageLife is how long the totals of a day are kept.
	usageLife = 400 * Day
)

// Tokens is a count of usage.
type Tokens struct {
	v1alpha1.Usage
	// Estimated is the part of Usage that no provider reported.
	Estimated int64
	// Subagents is what subagents used on an agent's behalf. It is not part of Usage.
	Subagents int64
}

// Add adds other to t.
func (t *Tokens) Add(other Tokens) {
	t.Usage.Add(other.Usage)
	t.Estimated += other.Estimated
	t.Subagents += other.Subagents
}

// Account is what usage is counted under.
type Account struct {
	Namespace, Agent, Resource, Model string
}

// usageEntry is usage that is not in the database yet.
type usageEntry struct {
	Account
	Tokens
	at time.Time
}

// AddUsage counts tokens under an account, at the time of the change.
func (tx *Tx) AddUsage(account Account, tokens Tokens) {
	tx.own.usage = append(tx.own.usage, usageEntry{account, tokens, tx.Now})
}

// usageSeed gives this process rows of its own. Since it is stored nowhere, an id does not give a resource away.
var usageSeed = maphash.MakeSeed()

// usageRows sums entries by the id of their row.
type usageRows map[string]usageEntry

// add counts an entry in the row for the minute or day that it falls in.
func (rows usageRows) add(entry usageEntry, span time.Duration) {
	key := struct {
		Account
		start int64
	}{entry.Account, entry.at.Truncate(span).Unix()}
	id := strconv.FormatUint(maphash.Comparable(usageSeed, key), 36)
	earlier := rows[id]
	entry.Add(earlier.Tokens)
	if earlier.at.After(entry.at) {
		entry.at = earlier.at
	}
	rows[id] = entry
}

// addUsage gives the batch one row for each id, in sorted order, so that the commits of a replica cannot deadlock.
func (b *batch) addUsage(entries []usageEntry) {
	if len(entries) == 0 {
		return
	}
	minutes, days := usageRows{}, usageRows{}
	for _, entry := range entries {
		days.add(entry, Day)
		entry.Model = ""
		minutes.add(entry, time.Minute)
		if entry.Resource != "" {
			entry.Resource = ""
			minutes.add(entry, time.Minute)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(minutes)) {
		e := minutes[id]
		b.add(countMinute, escape([]any{
			id, e.Namespace, e.Agent, e.Resource, e.at.Truncate(time.Minute).UnixMilli(), e.at.UnixMilli(),
			e.TotalTokens + e.Subagents,
		}))
	}
	for _, id := range slices.Sorted(maps.Keys(days)) {
		e := days[id]
		b.add(countDay, escape([]any{
			id, e.Namespace, e.Agent, e.Resource, e.Model, e.at.Truncate(Day).UnixMilli(),
			e.InputTokens, e.OutputTokens, e.ReasoningTokens, e.CachedInputTokens, e.Estimated, e.Subagents,
		}))
	}
}

// lastDay selects what counts against a daily budget. The tokens of a row count until its latest are a day old.
func lastDay(account Account, now time.Time) (c conditions) {
	since := now.Add(-Day)
	c.add("namespace = ? AND resource = ? AND agent = ?", account.Namespace, account.Resource, account.Agent)
	c.add("minute >= ? AND latest > ?", since.Truncate(time.Minute).UnixMilli(), since.UnixMilli())
	return c
}

// TokensOfLastDay returns what an agent and its subagents have used, with any model, in the 24 hours up to now.
// An account with no resource stands for all of them.
func (r *Reader) TokensOfLastDay(account Account, now time.Time) (int64, error) {
	c := lastDay(account, now)
	return first(list(r, column[int64], `SELECT `+sumOf("tokens")+` FROM usage_minutes`+c.where(), c.args...))
}

// RoomAgainAt returns when TokensOfLastDay falls below a limit, if nothing more is used. It is now if it is below.
func (r *Reader) RoomAgainAt(account Account, now time.Time, limit int64) (time.Time, error) {
	c := lastDay(account, now)
	latest, err := first(list(r, column[int64], `SELECT latest FROM (
		SELECT latest, sum(tokens) OVER (ORDER BY latest DESC) AS since FROM usage_minutes`+c.where()+`
	) AS sums WHERE since >= CAST(`+c.bind(limit)+` AS BIGINT) ORDER BY latest DESC LIMIT 1`, c.args...))
	if errors.Is(err, ErrNotFound) {
		return now, nil
	}
	return time.UnixMilli(latest).Add(Day).UTC(), err
}

// sumOf is the SQL for a sum that is an integer in both databases, even of no rows.
func sumOf(column string) string { return "CAST(coalesce(sum(" + column + "), 0) AS BIGINT)" }

// ForgetUsageOf takes a resource's name off its usage. The totals of its agents stay as they are.
func (s *Store) ForgetUsageOf(namespace, resource string) error {
	const own = ` WHERE namespace = $1 AND resource = $2 AND resource <> ''`
	// With a new id, a row takes no more of the resource's usage.
	return errors.Join(
		s.Work.exec(`UPDATE usage_days SET resource = '', id = id || $3`+own, namespace, resource, rand.Text()[:8]),
		s.Work.exec(`DELETE FROM usage_minutes`+own, namespace, resource),
	)
}

// sweepUsage removes the oldest of the usage that has expired, and so never much at once.
func (s *Store) sweepUsage(now time.Time) error {
	return errors.Join(
		s.Work.exec(`DELETE FROM usage_minutes WHERE minute < $1 AND minute < (SELECT min(minute) FROM usage_minutes) + $2`,
			now.Add(-Day-time.Minute).UnixMilli(), time.Hour.Milliseconds()),
		s.Work.exec(`DELETE FROM usage_days WHERE day < $1 AND day = (SELECT min(day) FROM usage_days)`,
			now.Add(-usageLife).UnixMilli()),
	)
}
