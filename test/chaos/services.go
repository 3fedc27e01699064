package chaos

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// The tools whose work outlives a manager: export answers 202 with Location, and study starts an MCP task.
const (
	export = "export"
	study  = "study"
)

const serviceManifests = `---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: export},
 spec: {http: {url: "%[1]s/exports", job: {interval: 100ms}}, background: {enabled: true}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: study},
 spec: {mcp: {url: "%[1]s/mcp"}, background: {enabled: true}}}
`

// pollsPerError is how rarely a poll fails.
const pollsPerError = 20

// services plays export and study. Each names a piece of work by the id of its job.
type services struct{ *journal }

func withServices(others tools) http.Handler {
	s, mux := services(others), http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc("POST /exports", s.startExport)
	mux.HandleFunc("GET /exports/{job}", s.pollExport)
	mux.HandleFunc("DELETE /exports/{job}", func(_ http.ResponseWriter, r *http.Request) { s.stop(r.PathValue("job")) })
	mux.HandleFunc("POST /mcp", s.serveMCP)
	return mux
}

func (s services) start(ctx context.Context, id, key string, number int) {
	a := &attempt{start: time.Now(), key: key, number: number, token: rand.Text(), replica: callerOf(ctx)}
	if j := s.job(id); j != nil {
		s.locked(func() { j.attempts = append(j.attempts, a) })
	} else {
		s.find(Repeated, "work was started for no job: %q", id)
	}
}

// on changes or reads the latest attempt of a job that has started.
func (s services) on(id string, change func(*jobRecord, *attempt)) {
	j := s.job(id)
	s.locked(func() { change(j, j.attempts[len(j.attempts)-1]) })
}

// poll returns the status of a job in MCP's words, with its progress or result. An empty one is a failed poll.
func (s services) poll(id string) (status, text string) {
	s.on(id, func(j *jobRecord, a *attempt) {
		a.polled = true
		switch {
		case mathrand.IntN(pollsPerError) == 0:
		case j.hangs || time.Since(a.start) < j.takes:
			status, text = "working", a.output(0)
		case j.suspends && a.resumeData == "":
			// A suspended task has no slot.
			setOnce(&a.end)
			status = "input_required"
		default:
			setOnce(&a.end)
			status, text = "completed", a.token
		}
	})
	return status, text
}

func (s services) stop(id string) {
	var unasked bool
	s.on(id, func(j *jobRecord, a *attempt) {
		setOnce(&a.end)
		// Work whose start was never stored, because its replica was thought dead, is rightly stopped.
		a.stopped, unasked = true, a.polled && j.cancelSent.IsZero()
	})
	if unasked {
		s.find(Lost, "the work of %s was stopped, though nobody cancelled it", id)
	}
}

func (s services) startExport(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	id := gjson.GetBytes(body, "prompt").Str
	number, _ := strconv.Atoi(r.Header.Get("Offstage-Attempt"))
	s.start(r.Context(), id, r.Header.Get("Idempotency-Key"), number)
	w.Header().Set("Location", "/exports/"+id)
	w.WriteHeader(http.StatusAccepted)
}

func (s services) pollExport(w http.ResponseWriter, r *http.Request) {
	status, text := s.poll(r.PathValue("job"))
	w.WriteHeader(map[string]int{
		"": http.StatusServiceUnavailable, "working": http.StatusAccepted, "completed": http.StatusOK,
	}[status])
	_, _ = io.WriteString(w, text)
}

// serveMCP is a server of protocol 2026-07-28 with the tasks extension.
func (s services) serveMCP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID, Params json.RawMessage
		Method     string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	params := gjson.ParseBytes(request.Params)
	id, result := params.Get("taskId").Str, "{}"
	switch request.Method {
	case "server/discover":
		result = `{"supportedVersions": ["2026-07-28"],
			"capabilities": {"tools": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}}`
	case "tools/list":
		result = `{"tools": [{"name": "study", "inputSchema": {"type": "object"}}]}`
	case "tools/call":
		call := params.Get(`_meta.offstage\.dev/call`)
		id = params.Get("arguments.prompt").Str
		s.start(r.Context(), id, call.Get("idempotencyKey").Str, int(call.Get("attempt").Int()))
		result = fmt.Sprintf(`{"resultType": "task", "taskId": %q, "status": "working", "pollIntervalMs": 100}`, id)
	case "tasks/get":
		if result = describeTask(s.poll(id)); result == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
	case "tasks/update":
		s.on(id, func(_ *jobRecord, a *attempt) { a.resumeData = params.Get("inputResponses.next.content.text").Raw })
	case "tasks/cancel":
		s.stop(id)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "result": %s}`, request.ID, result)
}

func describeTask(status, text string) string {
	var detail string
	switch status {
	case "working":
		detail = fmt.Sprintf(`"statusMessage": %q`, text)
	case "input_required":
		detail = `"inputRequests": {"next": {"method": "elicitation/create", "params": {"message": "What now?",
			"requestedSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}}}`
	case "completed":
		detail = fmt.Sprintf(`"result": {"content": [{"type": "text", "text": %q}]}`, text)
	default:
		return ""
	}
	return fmt.Sprintf(`{"resultType": "complete", "status": %q, "pollIntervalMs": 100, %s}`, status, detail)
}

// checkServices requires that all work which was cancelled, and would never end by itself, has been stopped.
func (c *campaign) checkServices(ctx context.Context) {
	var running []string
	_ = c.await(ctx, func() bool {
		running = nil
		c.journal.locked(func() {
			for _, j := range c.journal.jobs {
				if j.hangs && slices.ContainsFunc(j.attempts, func(a *attempt) bool { return a.polled && !a.stopped }) {
					running = append(running, j.id)
				}
			}
		})
		return len(running) == 0
	})
	for _, id := range running {
		c.journal.find(Stuck, "%s was cancelled, and its service was never told", id)
	}
}
