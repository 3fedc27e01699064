package store

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/offstage-dev/offstage/internal/memory"
)

// TaskScope names a task and where it belongs. As a filter, an empty field matches all.
type TaskScope struct {
	Namespace, Task, Agent, RunID, Thread, Resource string
	// Among narrows a filter to some namespaces.
	Among []string
	Owner *Owner
}

// Scope returns the values by which streams and lists find the call.
func (c *Call) Scope() TaskScope {
	return TaskScope{Namespace: c.Namespace, Task: c.Name, Agent: c.Origin.Agent, RunID: c.Origin.RunID, Thread: c.Thread.Name, Resource: c.Thread.Resource}
}

// topics returns a key for each field that is set, the narrowest first, and one for all tasks. They are hashed to keep notices short.
func (s TaskScope) topics() (topics []string) {
	for i, value := range []string{s.Task, s.RunID, s.Thread, s.Resource, s.Agent, s.Namespace, "all"} {
		if value != "" {
			hash := fnv.New32a()
			hash.Write(append([]byte{byte(i)}, value...))
			topics = append(topics, "#"+strconv.FormatUint(uint64(hash.Sum32()), 36))
		}
	}
	return topics
}

// Topic returns a key that is among the Topics of every event which matches the scope, and of few others.
func (s TaskScope) Topic() string { return s.topics()[0] }

func (s TaskScope) conditions(taskColumn string) conditions {
	var c conditions
	c.equal("namespace", s.Namespace)
	c.oneOf("namespace", s.Among)
	c.equal(taskColumn, s.Task)
	c.equal("agent", s.Agent)
	c.equal("run_id", s.RunID)
	c.equal("thread_name", s.Thread)
	c.equal("resource", s.Resource)
	c.ownedBy(s.Owner, "run_id")
	return c
}

// TaskTime is one of a task's times.
type TaskTime string

// TaskTimes holds each time by its name in the HTTP API.
var TaskTimes = map[string]TaskTime{
	"createdAt": "created_at", "startedAt": "started_at", "suspendedAt": "suspended_at", "completedAt": "completed_at",
}

// TaskFilter selects and orders tasks. An empty field matches all.
type TaskFilter struct {
	TaskScope
	ToolName, ToolCallID string
	Statuses             []string
	// From is inclusive and To exclusive.
	From, To       time.Time
	DateBy, SortBy TaskTime
}

// ListTasks returns a page of tasks, and the number of all that match.
func (r *Reader) ListTasks(filter TaskFilter, p Page) (*Listing[*Call], error) {
	c := filter.conditions("name")
	onlyOpen := len(filter.Statuses) > 0 && !slices.ContainsFunc(filter.Statuses, isFinalStatus)
	if onlyOpen {
		// This changes nothing but the index that is used.
		c.add("open")
	}
	c.add("mode <> 'Inline'")
	c.notErased("status", onlyOpen || cmp.Or(filter.Task, filter.RunID, filter.Thread) != "" || filter.Owner != nil)
	c.equal("tool_name", filter.ToolName)
	c.equal("tool_call_id", filter.ToolCallID)
	c.oneOf("status", filter.Statuses)
	c.inThread(filter.Namespace, filter.Thread)
	c.between(string(cmp.Or(filter.DateBy, "created_at")), filter.From, filter.To)
	return newListing(r, taskSource, c, p, string(cmp.Or(filter.SortBy, "created_at")), "position")
}

func isFinalStatus(status string) bool {
	return status != "pending" && status != "running" && status != "suspended"
}

// notErased leaves out erased records, which is also the condition of the indexes by age. A list with a narrow filter
// says it in other words, since SQLite would walk all of such an index rather than sort a few rows.
func (c *conditions) notErased(column string, narrow bool) {
	if narrow {
		column += " || ''"
	}
	c.add(column + " <> '" + erasedStatus + "'")
}

// inThread lets a search for a thread's records use the index of conversations.
func (c *conditions) inThread(namespace, thread string) {
	if namespace != "" && thread != "" {
		c.equal("conversation", ConversationOf(ThreadID(namespace, thread)))
	}
}

// RunningTasks returns the tasks in a scope that have an attempt under way, and the place in the log at which that
// was so. One statement reads both, so it sees all or none of any commit. They are read within the claim of ctx.
func (r *Reader) RunningTasks(ctx context.Context, scope TaskScope) (calls []*Call, head int64, err error) {
	c := scope.conditions("name")
	c.add("open AND mode <> 'Inline' AND status = 'running'")
	size, err := first(list(r, column[int], "SELECT coalesce(sum(length(state)), 0) FROM calls"+c.where(), c.args...))
	if err == nil {
		err = memory.ClaimOf(ctx).Fit(ctx, size)
	}
	if err != nil {
		return nil, 0, err
	}
	err = r.each(func(r row) error {
		var state []byte
		if err := r.Scan(&head, &state); err != nil || state == nil {
			return err
		}
		calls = append(calls, &Call{})
		return json.Unmarshal(state, calls[len(calls)-1])
	}, "SELECT sequence, state FROM head LEFT JOIN calls ON "+c.all()+" ORDER BY position", c.args...)
	return calls, head, err
}

// RunSearch selects runs. An empty field matches all.
type RunSearch struct {
	Namespace, Agent, ThreadName, Resource string
	Among, Phases                          []string
	Owner                                  *Owner
	// Text is part of the run's id or name.
	Text string
	// From is inclusive and To exclusive. They bound the time of the run's creation.
	From, To time.Time
}

// SearchRuns returns a page of runs by age, and the number of all that match.
func (r *Reader) SearchRuns(search RunSearch, p Page) (*Listing[*Run], error) {
	var c conditions
	c.add("gone_at IS NULL")
	c.notErased("phase", search.ThreadName != "" || search.Owner != nil)
	c.equal("resource", search.Resource)
	c.ownedBy(search.Owner, "run_id")
	c.equal("namespace", search.Namespace)
	c.oneOf("namespace", search.Among)
	c.equal("agent", search.Agent)
	c.oneOf("lower(phase)", search.Phases)
	c.contains(search.Text, "run_id", "name")
	c.between("created_at", search.From, search.To)
	c.inThread(search.Namespace, search.ThreadName)
	if search.ThreadName != "" {
		c.add("thread = namespace || '/' || ?", search.ThreadName)
	}
	return newListing(r, runSource, c, p, "position")
}
