package bench_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/offstage-dev/offstage/client"
)

func needPostgres(b *testing.B) {
	if !onPostgres {
		b.Skip("needs DATABASE=postgres")
	}
}

// BenchmarkLink shows the round trip to PostgreSQL that the other benchmarks really get.
func BenchmarkLink(b *testing.B) {
	needPostgres(b)
	conn, err := pgx.Connect(b.Context(), newDatabase(b))
	if err != nil {
		b.Fatal(err)
	}
	for name, queries := range map[string]int{"one-query": 1, "ten-pipelined": 10} {
		b.Run(name, func(b *testing.B) {
			measure(b, 0, 1000, 1, timed(func() error {
				pipeline := conn.PgConn().StartPipeline(b.Context())
				for range queries {
					pipeline.SendQueryParams("SELECT 1", nil, nil, nil, nil)
					if err := pipeline.Sync(); err != nil {
						return err
					}
				}
				return pipeline.Close()
			}))
		})
	}
}

// BenchmarkReplicas makes --model-concurrency the bottleneck: a replica can do 8 runs a second, and no more.
func BenchmarkReplicas(b *testing.B) {
	needPostgres(b)
	var rateOfOne float64
	for _, shape := range []struct {
		name                string
		replicas, addressed int
	}{
		{"one", 1, 1},
		{"three-spread", 3, 3},
		{"three-through-one", 3, 1},
	} {
		b.Run(shape.name, func(b *testing.B) {
			rigs := []*rig{newRig(b, "--model-concurrency=2")}
			for len(rigs) < shape.replicas {
				rigs = append(rigs, rigs[0].replica())
			}
			const runs, clients = 240, 24
			var sent atomic.Int64
			began := time.Now()
			measure(b, 0, runs, clients, timed(func() error {
				next := rigs[int(sent.Add(1))%shape.addressed]
				return next.play(plot{Think: 250 * time.Millisecond}, client.RunRequest{})
			}))
			rate := runs / time.Since(began).Seconds()
			if shape.replicas == 1 {
				rateOfOne = rate
			} else if rateOfOne > 0 {
				b.ReportMetric(rate/rateOfOne, "times-one")
			}
		})
	}
}
