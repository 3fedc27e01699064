package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

// BenchmarkQueue compares the manager's CPU for runs that wait for one thread with that for runs which need not.
func BenchmarkQueue(b *testing.B) {
	const runs = 600
	var separate time.Duration
	b.Run("separate-threads", func(b *testing.B) { separate = queueRuns(newRig(b), runs, runs) })
	b.Run("one-thread", func(b *testing.B) {
		if shared := queueRuns(newRig(b), runs, 1); separate > 0 {
			b.ReportMetric(shared.Seconds()/separate.Seconds(), "times-separate")
		}
	})
}

// queueRuns has all runs accepted before the model answers any. It returns the manager's CPU until it is idle again.
func queueRuns(r *rig, runs, threads int) time.Duration {
	before := r.process().cpu()
	streams := make([]*client.Stream, runs)
	for i := range streams {
		var request client.RunRequest
		request.Memory.Thread = fmt.Sprint("thread-", i%threads)
		var err error
		streams[i], err = r.start(plot{Hold: true}, request)
		r.check(err)
	}
	close(r.release)
	for _, stream := range streams {
		seen, err := tally(stream)
		r.check(err)
		if seen[wire.ChunkFinish] != 1 {
			r.Fatalf("the stream of %s had %v", stream.RunID, seen)
		}
	}
	r.settle()
	spent := r.process().cpu() - before
	r.ReportMetric(0, "ns/op")
	r.ReportMetric(milliseconds(spent)/float64(runs), "manager-cpu-ms")
	return spent
}
