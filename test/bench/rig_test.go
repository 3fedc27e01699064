// Package bench_test measures the real manager, with authentication and synced commits, through its public interfaces.
package bench_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/wire"
)

var (
	cluster  *stack.Stack
	postgres *stack.Postgres

	onPostgres = os.Getenv("DATABASE") == "postgres"
	// latency is added to each round trip to PostgreSQL, and objectDelay is that of every agent.
	latency, objectDelay time.Duration
)

func TestMain(m *testing.M) {
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) (err error) {
	if err := readSettings(); err != nil {
		return err
	}
	ctx := context.Background()
	if cluster, err = stack.Start(ctx, stack.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if onPostgres {
		if postgres, err = stack.StartPostgres(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, postgres.Remove()) }()
	}
	if m.Run() != 0 {
		return errors.New("a benchmark failed")
	}
	return nil
}

func readSettings() (err error) {
	for name, value := range map[string]*time.Duration{"LATENCY": &latency, "OBJECT_DELAY": &objectDelay} {
		if *value, err = time.ParseDuration(cmp.Or(os.Getenv(name), "0")); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if latency > 0 && !onPostgres {
		return errors.New("LATENCY: needs DATABASE=postgres")
	}
	return nil
}

// newDatabase returns the URL of an empty PostgreSQL database, which is latency away.
func newDatabase(b *testing.B) string {
	database, err := postgres.NewDatabase(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	if latency == 0 {
		return database
	}
	link, err := postgres.NewLink(latency)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(link.Close)
	return link.URL(database)
}

const manifests = `
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: work}, spec: {http: {url: "%[1]s/work"}, background: {enabled: true}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: quick}, spec: {http: {url: "%[1]s/work"}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: hooked}, spec: {http: {url: "%[1]s/work"}, background: {enabled: true, onComplete: {url: "%[1]s/hook"}}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: server}, spec: {mcp: {url: "%[1]s/mcp"}, background: {enabled: true}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Agent, metadata: {name: main},
 spec: {model: %[2]s, objectDelay: %[3]s, tools: [work, quick, hooked, server], agents: [narrow]}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Agent, metadata: {name: narrow},
 spec: {model: %[2]s, objectDelay: %[3]s, tools: [work], backgroundTasks: {concurrency: 1}}}
`

// rig is a manager with an empty database and a namespace of its own.
type rig struct {
	*testing.B
	*client.Client
	manager   *stack.Manager
	flags     []string
	namespace string
	// manifests holds the namespace's Tools and Agents.
	manifests string
	// hooks gets a value for each callback.
	hooks chan struct{}
	// release lets the model answer the plots that say Hold, when it is closed.
	release chan struct{}
}

func newRig(b *testing.B, flags ...string) *rig {
	r := &rig{B: b, hooks: make(chan struct{}, 1), release: make(chan struct{})}
	var err error
	r.namespace, err = cluster.NewNamespace(b.Context())
	r.check(err)

	model := scripted.Start(r.follow)
	b.Cleanup(model.Close)
	mux := http.NewServeMux()
	mux.HandleFunc("/work", serveWork)
	mux.HandleFunc("/hook", func(http.ResponseWriter, *http.Request) { r.hooks <- struct{}{} })
	mux.Handle("/mcp", mcpHandler())
	tools := httptest.NewServer(mux)
	b.Cleanup(tools.Close)

	var database string
	if onPostgres {
		database = newDatabase(b)
	}
	r.flags = append([]string{"--namespaces=" + r.namespace, "--global-concurrency=100", "--per-agent-concurrency=100"}, flags...)
	r.startManager(database)
	modelField := fmt.Sprintf(`{name: openai-compatible/scripted, baseURL: %q}`, model.URL)
	r.manifests = fmt.Sprintf(manifests, tools.URL, modelField, objectDelay)
	r.kubectl(r.manifests, "apply", "-f", "-")
	r.kubectl("", "wait", "--for=condition=Ready", "agent/main")
	r.check(r.play(plot{Tool: "work", Calls: 1}, client.RunRequest{}))
	return r
}

// startManager gives the rig a manager and its client. With no database, that has a SQLite file of its own.
func (r *rig) startManager(database string) {
	var err error
	r.manager, err = cluster.NewManager(os.Getenv("OFFSTAGE_MANAGER"))
	r.check(err)
	r.Cleanup(r.manager.Kill)
	r.manager.Database = cmp.Or(database, r.manager.Database)
	r.check(r.manager.Start(r.Context(), r.flags...))
	r.Client, err = client.New(client.Config{
		URL: r.manager.URL, Token: cluster.Admin.Token, Namespace: r.namespace,
		HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}},
	})
	r.check(err)
}

// replica returns a rig like this one, for a further manager on the same database.
func (r *rig) replica() *rig {
	other := *r
	other.startManager(r.manager.Database)
	r.check(other.play(oneTask, client.RunRequest{}))
	return &other
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) kubectl(stdin string, args ...string) {
	r.Helper()
	_, err := cluster.Kubectl(r.Context(), stdin, append([]string{"--namespace", r.namespace}, args...)...)
	r.check(err)
}

func (r *rig) start(p plot, request client.RunRequest) (*client.Stream, error) {
	request.Agent, request.UntilIdle = cmp.Or(request.Agent, "main"), true
	if request.Messages == nil {
		request.Prompt = p.String()
	}
	return r.StartRun(r.Context(), request)
}

// play makes a run, and fails unless its stream has all that the plot asks for.
func (r *rig) play(p plot, request client.RunRequest) error {
	stream, err := r.start(p, request)
	if err != nil {
		return err
	}
	seen, err := tally(stream)
	ended := seen[wire.ChunkTaskCompleted] + seen[wire.ChunkTaskSuspended]
	if p.Tool == "quick" {
		ended = seen[wire.ChunkToolResult]
	}
	if err == nil && (ended != p.Calls || seen[wire.ChunkTextDelta] < max(p.Deltas, 1) || seen[wire.ChunkTaskOutput] < p.Args.Lines) {
		return fmt.Errorf("the stream of %s had %v", p, seen)
	}
	return err
}

func tally(stream *client.Stream) (map[wire.ChunkType]int, error) {
	seen := map[wire.ChunkType]int{}
	for chunk, err := range stream.Chunks() {
		if err != nil {
			return nil, err
		}
		seen[chunk.Type]++
	}
	return seen, nil
}

// until reads a stream up to a chunk of a type, and leaves it.
func until(stream *client.Stream, kind wire.ChunkType) (change wire.TaskChange, err error) {
	for chunk, err := range stream.Chunks() {
		if err != nil {
			return change, err
		}
		if chunk.Type == kind {
			return client.Payload[wire.TaskChange](chunk)
		}
	}
	return change, fmt.Errorf("the stream ended with no %s", kind)
}

// get reads all of the response to a plain HTTP request.
func (r *rig) get(path string) error {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, r.manager.URL+"/namespaces/"+r.namespace+"/api"+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+cluster.Admin.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	return errors.New(response.Status)
}
