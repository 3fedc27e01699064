package bench_test

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/offstage-dev/offstage/client"
)

// BenchmarkNeighbour times runs of one task, for as long as another namespace has 4,000 quick tasks under way.
func BenchmarkNeighbour(b *testing.B) {
	const runs, tasksEach = 40, 100
	theirs, err := cluster.NewNamespace(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	r := newRig(b, "--namespaces="+theirs, "--namespace-concurrency=10")
	busy := *r
	busy.namespace, busy.Client = theirs, r.In(theirs)
	busy.kubectl(r.manifests, "apply", "-f", "-")
	busy.kubectl("", "wait", "--for=condition=Ready", "agent/main")

	var load errgroup.Group
	for range runs {
		load.Go(func() error { return busy.play(plot{Tool: "work", Calls: tasksEach}, client.RunRequest{}) })
	}
	done := make(chan error, 1)
	go func() { done <- load.Wait() }()
	var times []time.Duration
	for len(done) == 0 {
		took, err := timed(func() error { return r.play(oneTask, client.RunRequest{}) })()
		r.check(err)
		times = append(times, took)
		time.Sleep(100 * time.Millisecond)
	}
	r.check(<-done)
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(times)), "runs")
	b.ReportMetric(milliseconds(times[len(times)/2]), "p50-ms")
	b.ReportMetric(milliseconds(times[len(times)-1]), "max-ms")
}
