package bench_test

import (
	"strings"
	"testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
)

// BenchmarkValue gives what a large value costs: how far the manager's peak memory rises, as a multiple of the
// value's size. GOGC=10 collects as eagerly as a manager near its limit does, and 100 is that of one with room.
func BenchmarkValue(b *testing.B) {
	const mebibytes = 15
	for _, collection := range []string{"10", "100"} {
		for name, run := range map[string]func(*rig) error{
			"result": func(r *rig) error {
				return r.play(plot{Tool: "work", Calls: 1, Args: work{Bytes: mebibytes << 20}}, client.RunRequest{})
			},
			"message": func(r *rig) error {
				large := v1alpha1.Message{Role: "user", Content: strings.Repeat("A line of a text.\n", mebibytes<<20/19)}
				last := v1alpha1.Message{Role: "user", Content: plot{}.String()}
				return r.play(plot{}, client.RunRequest{Messages: []v1alpha1.Message{large, last}})
			},
		} {
			b.Run(name+"/GOGC="+collection, func(b *testing.B) {
				b.Setenv("GOGC", collection)
				r := newRig(b)
				before := r.process().mebibytes("VmRSS")
				r.check(run(r))
				b.ReportMetric((r.process().mebibytes("VmHWM")-before)/mebibytes, "times-its-size")
			})
		}
	}
}
