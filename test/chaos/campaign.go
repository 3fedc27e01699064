// Package chaos puts real managers under load, breaks things around them, and checks from the
// outside that Offstage kept its promises. docs/failure-modes.md describes the method.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
)

// users is how many conversations are open at once. They ask for more tasks than there are slots.
const users = 12

var managerFlags = []string{
	fmt.Sprint("--global-concurrency=", globalLimit), fmt.Sprint("--per-agent-concurrency=", agentLimit),
	"--retry-delay=50ms", "--model-retry-delay=50ms", "--drain-timeout=1s",
	// No task may end for being slow, however long a fault lasts.
	"--default-timeout=0",
}

const manifests = `
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: charge},
 spec: {http: {url: %[1]q}, background: {enabled: true}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: refund},
 spec: {http: {url: %[1]q}, background: {enabled: true}, requireApproval: true}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: fetch},
 spec: {http: {url: %[1]q}, idempotent: true, background: {enabled: true, maxRetries: 2, concurrency: %[3]d}}}
---
{apiVersion: offstage.dev/v1alpha1, kind: Agent, metadata: {name: worker},
 spec: {model: {name: openai-compatible/scripted, baseURL: %[2]q}, tools: [charge]}}
`

const agentManifest = `---
{apiVersion: offstage.dev/v1alpha1, kind: Agent, metadata: {name: %s},
 spec: {model: {name: openai-compatible/scripted, baseURL: %q}, objectDelay: %s,
  tools: [charge, fetch, refund, export, study], agents: [worker], memory: {lastMessages: 200}}}
`

// Options say what a campaign does.
type Options struct {
	// Manager is the path of the binary.
	Manager string
	// Postgres runs three replicas on PostgreSQL, each 1 ms away from it, instead of one on SQLite.
	Postgres bool
	// Seed fixes the conversations, the errors and the order of faults. It cannot fix their timing.
	Seed uint64
	// Tasks is a minimum: conversations go on until the last fault is over.
	Tasks, Faults int
	// Patience is how long a conversation, or the recovery from a fault, may take before it counts as stuck.
	Patience time.Duration
	// Progress gets a line for each round of faults.
	Progress io.Writer
	// LogDir, if set, gets the managers' logs.
	LogDir string
}

type campaign struct {
	Options
	stack    *stack.Stack
	postgres *stack.Postgres
	replicas []*replica
	network  *network
	clients  *clients
	journal  *journal
	provider *model
	// finished counts the tasks of the conversations that are over.
	finished atomic.Int64
}

// Run runs a campaign on a control plane of its own.
// With an error it was cut short, and the report covers what was done.
func Run(ctx context.Context, options Options) (report Report, err error) {
	c := &campaign{Options: options, journal: &journal{
		jobs: map[string]*jobRecord{}, conversations: map[string]*conversationRecord{}, objects: map[string]v1alpha1.Phase{},
	}}
	c.provider = &model{journal: c.journal, seed: c.Seed}
	provider := scripted.Start(c.provider.answer)
	defer provider.Close()
	endpoint := httptest.NewUnstartedServer(withServices(tools{c.journal}))
	endpoint.Config.ConnContext = c.withCaller
	endpoint.Start()
	defer endpoint.Close()
	if c.Postgres {
		if c.postgres, err = stack.StartPostgres(ctx); err != nil {
			return report, err
		}
		defer func() { err = errors.Join(err, c.postgres.Remove()) }()
	}
	defer c.closeLinks()
	if c.stack, err = stack.Start(ctx, stack.Options{}); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, c.saveLogs(), c.stack.Stop()) }()
	if err := errors.Join(c.apply(ctx, endpoint.URL, provider.URL), c.startManagers(ctx)); err != nil {
		return report, err
	}

	began := time.Now()
	err = c.play(ctx)
	for _, violation := range provider.Violations() {
		c.journal.find(RefusedRequest, "%s", violation)
	}
	c.journal.locked(func() { report = check(c.journal, c.replicas) })
	report.Options, report.Took = options, time.Since(began)
	return report, err
}

func (c *campaign) apply(ctx context.Context, toolURL, modelURL string) error {
	all := fmt.Appendf(nil, manifests, toolURL, modelURL, fetchLimit)
	all = fmt.Appendf(all, serviceManifests, toolURL)
	for _, agent := range agents {
		all = fmt.Appendf(all, agentManifest, agent, modelURL, objectDelays[agent])
	}
	_, err := c.stack.Kubectl(ctx, "---"+string(all), "create", "--validate=false", "--filename=-")
	return err
}

func (c *campaign) startManagers(ctx context.Context) (err error) {
	if err := c.prepareReplicas(ctx); err != nil {
		return err
	}
	c.network = &network{journal: c.journal}
	for _, r := range c.replicas {
		c.network.replicas = append(c.network.replicas, strings.TrimPrefix(r.URL, "http://"))
		if err := r.Start(ctx, managerFlags...); err != nil {
			return err
		}
	}
	c.clients = &clients{journal: c.journal, cluster: c.stack.Client, namespace: "default", patience: c.Patience}
	c.clients.gateway, err = client.New(client.Config{
		URL: c.replicas[0].URL, Token: c.stack.Admin.Token, HTTPClient: c.network.client(), ReconnectFor: c.Patience,
	})
	return err
}

func (c *campaign) play(ctx context.Context) error {
	var observers, conversations sync.WaitGroup
	defer observers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := retry(ctx, func() (*client.Stream, error) {
		return c.clients.gateway.StreamTasks(ctx, client.TaskScope{}, "0")
	})
	if err != nil {
		return err
	}
	observers.Go(func() { c.clients.followTasks(ctx, stream) })
	observers.Go(func() { c.clients.watch(ctx, &v1alpha1.AgentRunList{}) })
	observers.Go(func() { c.clients.watch(ctx, &v1alpha1.BackgroundTaskList{}) })

	var planned atomic.Int64
	var faultsOver atomic.Bool
	for range users {
		conversations.Go(func() {
			for ctx.Err() == nil && (!faultsOver.Load() || c.finished.Load() < int64(c.Tasks)) {
				next := planConversation(c.Seed, int(planned.Add(1)))
				c.clients.converse(ctx, c.journal.open(next))
				c.finished.Add(int64(len(next.jobs)))
			}
		})
	}
	if err = c.causeFaults(ctx); err != nil {
		cancel()
	}
	faultsOver.Store(true)
	conversations.Wait()
	if err != nil {
		return err
	}

	c.probeSlots(ctx)
	if c.await(ctx, func() bool { return len(c.journal.unsettled()) == 0 }) != nil {
		for _, open := range c.journal.unsettled() {
			c.journal.find(Stuck, "%s", open)
		}
	}
	c.checkServices(ctx)
	return errors.Join(ctx.Err(), c.checkReplicasRun())
}

func (c *campaign) saveLogs() error {
	if c.LogDir == "" {
		return nil
	}
	errs := []error{os.MkdirAll(c.LogDir, 0o750)}
	for i, manager := range c.replicas {
		path := filepath.Join(c.LogDir, fmt.Sprintf("%s-%d.log", c.database(), i))
		errs = append(errs, os.WriteFile(path, []byte(manager.Log()), 0o600))
	}
	return errors.Join(errs...)
}

func (o Options) database() string {
	if o.Postgres {
		return "PostgreSQL"
	}
	return "SQLite"
}
