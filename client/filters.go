package client

import (
	"net/url"
	"strconv"
	"strings"
)

// RunFilter selects runs. An empty field selects all.
type RunFilter struct {
	Agent, Thread, Resource string
	// Statuses are values of [wire.Run.Status].
	Statuses []string
	Page     Page
}

// TaskScope selects the tasks of a stream or list. An empty field selects all.
type TaskScope struct {
	Task, Agent, RunID, Thread, Resource string
}

// TaskFilter selects the tasks of a list. An empty field selects all.
type TaskFilter struct {
	TaskScope
	// Tool is the name that the model knows.
	Tool string
	// Statuses are values of [wire.Task.Status].
	Statuses []string
	Page     Page
}

// Page selects part of a list, which is in order of creation.
type Page struct {
	// Number counts from 0.
	Number int
	// Size is the number of entries on a page. 0 puts them all on one.
	Size        int
	NewestFirst bool
}

func (f RunFilter) query() url.Values {
	return f.Page.addTo(TaskScope{Agent: f.Agent, Thread: f.Thread, Resource: f.Resource}.query(), f.Statuses)
}

func (f TaskFilter) query() url.Values {
	query := f.TaskScope.query()
	set(query, "toolName", f.Tool)
	return f.Page.addTo(query, f.Statuses)
}

func (s TaskScope) query() url.Values {
	query := url.Values{}
	set(query, "taskId", s.Task)
	set(query, "agentId", s.Agent)
	set(query, "runId", s.RunID)
	set(query, "threadId", s.Thread)
	set(query, "resourceId", s.Resource)
	return query
}

func (p Page) addTo(query url.Values, statuses []string) url.Values {
	set(query, "status", strings.Join(statuses, ","))
	query.Set("page", strconv.Itoa(p.Number))
	query.Set("perPage", pageSize(p.Size))
	query.Set("orderDirection", "asc")
	if p.NewestFirst {
		query.Set("orderDirection", "desc")
	}
	return query
}

func pageSize(size int) string {
	if size == 0 {
		return "false"
	}
	return strconv.Itoa(size)
}

func set(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}
