package store

import (
	"database/sql"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// liveStamp is the stamp of a live record. That of any other is the version that last wrote it. One index on the
// stamp thus finds both the live records and those that have ended since some version, however long the history.
const liveStamp = math.MaxInt64

// refreshQuery reads a conversation in one snapshot: its own row, its sessions, and the records that are newer than
// version $2 or, if $3 is before the latest deletion, live.
const refreshQuery = `
	SELECT 'conversation', version, reset, owner, namespace, thread, (SELECT resource FROM threads WHERE threads.id = c.thread), NULL
		FROM conversations AS c WHERE id = $1
	UNION ALL
	SELECT 'run', version, 0, '', '', '', NULL, state FROM runs WHERE conversation = $1 AND stamp > $2
		AND (version > $2 OR $3 < (SELECT reset FROM conversations WHERE id = $1))
	UNION ALL
	SELECT 'call', version, 0, '', '', '', NULL, state FROM calls WHERE conversation = $1 AND stamp > $2
		AND (version > $2 OR $3 < (SELECT reset FROM conversations WHERE id = $1))
	UNION ALL
	SELECT 'session', ends_at, 0, replica, '', '', NULL, NULL FROM sessions
		WHERE conversation = $1 AND name <> '' AND replica IN (SELECT id FROM replicas)`

// refresh brings the state up to date with the database, and tells observers what has changed.
func (c *conversation) refresh() error {
	since, known := c.version, c.version
	if !c.loaded || c.version == 0 {
		since, known = c.firstReadVersion(), -1
	}
	read, err := c.read(since, known)
	if err != nil {
		return err
	}
	changes := &Changes{}
	c.mutex.Lock()
	if whole := known < read.reset || read.version == 0; whole {
		markVanished(read.runs, c.runs)
		markVanished(read.calls, c.calls)
	}
	if len(read.runs) > 0 || read.reset != c.reset {
		// Messages come only with a change of their run.
		c.dropWindows()
	}
	ownerChanged := c.owner != read.owner
	c.header, c.resource, c.loaded, c.behind = read.header, read.resource, true, false
	c.holder = read.holder
	c.merge(read.runs, read.calls, changes)
	c.hasCalls = anyOf((*Call).Open, c.calls)
	c.open = c.hasCalls || anyOf((*Run).Open, c.runs)
	c.mutex.Unlock()
	c.countStepping()
	c.publish(changes, ownerChanged)
	return nil
}

// firstReadVersion returns the version after which a first read must also bring the records that have ended: observers
// have to be told of every change that was announced.
func (c *conversation) firstReadVersion() int64 {
	all := &c.store.conversations
	all.mutex.Lock()
	defer all.mutex.Unlock()
	switch {
	case c.version != 0:
		return c.version
	case c.firstAnnounced != 0:
		return c.firstAnnounced - 1
	default:
		return liveStamp - 1
	}
}

func (c *conversation) read(since, known int64) (*state, error) {
	read := &state{runs: map[string]*Run{}, calls: map[string]*Call{}}
	return read, c.store.Work.each(func(r row) error {
		var kind string
		var h header
		var resource sql.NullString
		var data []byte
		if err := r.Scan(&kind, &h.version, &h.reset, &h.owner, &h.namespace, &h.thread, &resource, &data); err != nil {
			return err
		}
		switch kind {
		case "session":
			if h.version > read.holder.until {
				read.holder = sessionHolder{replica: h.owner, until: h.version}
			}
			return nil
		case "run":
			run := &Run{Lifecycle: Lifecycle{Version: h.version}}
			err := json.Unmarshal(data, run)
			read.runs[run.ID] = run
			return err
		case "call":
			call := &Call{Lifecycle: Lifecycle{Version: h.version}}
			err := json.Unmarshal(data, call)
			read.calls[call.ID] = call
			return err
		}
		unescape(&h.thread, &resource.String)
		read.header = h
		if resource.Valid {
			read.resource = &resource.String
		}
		return nil
	}, refreshQuery, c.id, since, known)
}

// markVanished marks as deleted the records that were live and that a whole read did not bring.
func markVanished[T any](read, held map[string]*T) {
	for id := range held {
		if read[id] == nil {
			read[id] = nil
		}
	}
}

// merge takes changed records into the state, and lists them in changes. A nil record was deleted. If that one was
// open, it is listed as cancelled, so that whoever works on it stops.
func (c *conversation) merge(runs map[string]*Run, calls map[string]*Call, changes *Changes) {
	if c.runs == nil {
		c.runs, c.calls = map[string]*Run{}, map[string]*Call{}
	}
	changes.Runs = mergeRecords(c.runs, runs)
	changes.Calls = mergeRecords(c.calls, calls)
	for _, run := range changes.Runs {
		if !run.Open() || run.Phase == v1alpha1.PhaseSuspended {
			c.dropWindow(run.ID)
		}
	}
	if c.owner != c.store.id {
		c.active = false
		c.dropWindows()
	}
}

func mergeRecords[T any, R record[T]](held, changed map[string]R) (news []R) {
	for id, current := range changed {
		if current != nil {
			news = append(news, current)
		} else if former := held[id]; former != nil && former.lifecycle().Open() {
			cancelled := R(former.clone())
			cancelled.lifecycle().Phase = v1alpha1.PhaseCancelled
			news = append(news, cancelled)
		}
		if current != nil && current.live() {
			held[id] = current
		} else {
			delete(held, id)
		}
	}
	slices.SortFunc(news, byPosition)
	return news
}

// publish tells observers of changes. With everything, which is for a change of owner, they are told of all live
// records too.
func (c *conversation) publish(changes *Changes, everything bool) {
	if everything {
		changes.Runs = withLive(changes.Runs, c.runs)
		changes.Calls = withLive(changes.Calls, c.calls)
	}
	if len(changes.Runs)+len(changes.Calls)+len(changes.Deliveries) > 0 {
		changes.Owned = c.owned()
		c.store.publish(changes)
	}
	if c.open && c.owner == "" {
		c.store.noteVacancy()
	}
}

func withLive[T any, R record[T]](news []R, live map[string]R) []R {
	news = slices.DeleteFunc(news, func(r R) bool { return live[r.lifecycle().ID] != nil })
	news = slices.AppendSeq(news, maps.Values(live))
	slices.SortFunc(news, byPosition)
	return news
}
