// Command llm has a real model hold conversations with a background tool, and counts its mistakes by plain checks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/offstage-dev/offstage/hack/internal/playground"
	"github.com/offstage-dev/offstage/internal/commalist"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/sse"
)

const manifests = `
apiVersion: offstage.dev/v1alpha1
kind: Tool
metadata: {name: lookup}
spec:
  description: Look up a figure.
  inputSchema: {type: object, properties: {query: {type: string}}, required: [query]}
  http: {url: %q}
  background: {enabled: true, timeout: 1h}
---
apiVersion: offstage.dev/v1alpha1
kind: Agent
metadata: {name: assistant}
spec:
  instructions: Use the lookup tool for every figure. Answer in one sentence.
  model: %[2]s
  tools: [lookup]
  maxSteps: 3
---
apiVersion: offstage.dev/v1alpha1
kind: Agent
metadata: {name: plain}
spec: {model: %[2]s}
`

func main() {
	parts := flag.String("only", "context,tuning,held-out", "The parts to run.")
	flag.Parse()
	playground.Main(func(ctx context.Context) error {
		return playground.Run(ctx, func(p *playground.Playground) error {
			return run(ctx, p, commalist.Split(*parts))
		})
	})
}

func run(ctx context.Context, p *playground.Playground, parts []string) error {
	tool := &lookup{}
	server := httptest.NewServer(tool)
	defer server.Close()
	defer server.CloseClientConnections()
	model, err := p.AgentModel(ctx)
	// A busy machine may take minutes to read a prompt.
	if err := errors.Join(err, p.Manager.Start(ctx, "--model-silence-limit=30m")); err != nil {
		return err
	}
	for _, command := range []string{"apply -f -", "wait --for=condition=Ready -f -"} {
		kubectl := p.KubectlCommand(ctx, strings.Fields(command)...)
		kubectl.Stdin = strings.NewReader(fmt.Sprintf(manifests, server.URL, jsonvalue.Encode(model)))
		if output, err := kubectl.CombinedOutput(); err != nil {
			return fmt.Errorf("kubectl %s: %w: %s", command, err, output)
		}
	}

	fmt.Println("The model is " + p.Model.String() + ".")
	gateway := sse.Client{URL: p.Manager.URL, Token: p.Admin.Token}
	for _, part := range parts {
		switch {
		case part == "context":
			err = overflow(ctx, gateway)
		case sets[part] != nil:
			err = count(ctx, gateway, tool, part)
		default:
			err = fmt.Errorf("-only: %q is not context, tuning or held-out", part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// count holds the conversations of a set, and prints each and then the sum of their faults.
func count(ctx context.Context, gateway sse.Client, tool *lookup, set string) error {
	transcripts := make([]transcript, len(sets[set]))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(playground.LocalSlots)
	for i, c := range sets[set] {
		group.Go(func() (err error) {
			t := &transcripts[i]
			*t = transcript{conversation: c, thread: fmt.Sprint(set, "-", i), figure: fmt.Sprint(317 + 41*i)}
			if err = t.converse(ctx, gateway, tool); err == nil {
				fmt.Println(t)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("\nOf the %s conversations:\n", set)
	for _, check := range checks {
		var faults, total int
		for i := range transcripts {
			if t := &transcripts[i]; check.applies(t) {
				total++
				if check.fault(t) {
					faults++
				}
			}
		}
		fmt.Printf("  %-16s %d of %d\n", check.name, faults, total)
	}
	return nil
}
