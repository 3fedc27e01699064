package a2aserver

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/store"
)

// These are the protocol's.
const (
	defaultPageSize = 50
	maxPageSize     = 100
)

// ListTasks lists the agent's runs, newest first. A page's token is its number.
func (h *handler) ListTasks(ctx context.Context, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	page, err := pageOf(request)
	if err != nil {
		return nil, err
	}
	search := store.RunSearch{Namespace: h.client.Namespace, Agent: h.agent, ThreadName: request.ContextID}
	if request.Status != a2a.TaskStateUnspecified {
		// No run is in a state that has no phase.
		search.Phases = []string{string(request.Status)}
		for phase, state := range states {
			if state == request.Status {
				search.Phases[0] = strings.ToLower(string(phase))
			}
		}
	}
	list := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: page.Size}
	list.TotalSize, err = h.client.ListRuns(ctx, h.client.Caller, search, page, func(run *store.Run) error {
		info := h.taskOf(a2a.TaskID(run.RunID), run).info
		status := a2a.TaskStatus{State: states[run.Phase], Timestamp: new(run.PhaseAt)}
		list.Tasks = append(list.Tasks, &a2a.Task{ID: info.TaskID, ContextID: info.ContextID, Status: status})
		return nil
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	if (page.Number+1)*page.Size < list.TotalSize {
		list.NextPageToken = strconv.Itoa(page.Number + 1)
	}
	return list, nil
}

func pageOf(request *a2a.ListTasksRequest) (store.Page, error) {
	number, err := strconv.ParseUint(cmp.Or(request.PageToken, "0"), 10, 24)
	page := store.Page{Number: int(number), Size: cmp.Or(request.PageSize, defaultPageSize), Descending: true}
	switch {
	case err != nil:
		return page, invalid("pageToken", "must be the nextPageToken of an earlier page")
	case page.Size < 1 || page.Size > maxPageSize:
		return page, invalid("pageSize", "must be from 1 to %d", maxPageSize)
	case request.IncludeArtifacts:
		return page, notSupported("includeArtifacts", "read each task with GetTask")
	case request.StatusTimestampAfter != nil:
		return page, notSupported("statusTimestampAfter", "filter by contextId or status")
	}
	if err := reply.CheckID(request.ContextID); err != nil {
		return page, invalid("contextId", "%v", err)
	}
	return page, checkTenant(request.Tenant)
}
