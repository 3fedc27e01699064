package tasks_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("Many open jobs hold no goroutine between polls", func() {
	const jobs = 600
	profiler, release, err := stack.ReserveAddress()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(release)
	w = site.New("--pprof-bind-address="+profiler,
		fmt.Sprint("--global-concurrency=", jobs), fmt.Sprint("--per-agent-concurrency=", jobs))
	// The jobs would hold the next spec's slots.
	DeferCleanup(func(database string) {
		w.Manager.Kill()
		w.Manager.Database = database
	}, w.Manager.Database)
	w.Manager.Database = GinkgoT().TempDir() + "/offstage.db"
	w.Restart()
	goroutines := func() (count int, err error) {
		response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(
			w.Ctx, http.MethodGet, "http://"+profiler+"/debug/pprof/goroutine?debug=1", nil))))
		defer response.Body.Close()
		_, err = fmt.Fscanf(response.Body, "goroutine profile: total %d", &count)
		return count, err
	}
	idle := must(goroutines())

	var seen sync.Map
	var polled atomic.Int32
	w.Tool("export", world.Background).Handle(func(call *world.Call) {
		if call.Method == http.MethodPost {
			call.Reply(http.StatusAccepted, "", "Location", "/jobs/"+call.Task)
			return
		}
		call.Reply(http.StatusAccepted, "", "Retry-After", "50")
		if _, again := seen.LoadOrStore(call.Path, true); !again {
			polled.Add(1)
		}
	})
	w.Agent("helper", "tools: [export], objectDelay: 1m")
	w.AwaitReady("Agent", "helper", "Ready")
	w.Stream("helper", "messages: Go.")
	playTurn(calls("export", jobs))
	Eventually(polled.Load).Should(BeEquivalentTo(jobs))
	// The client's pool keeps up to 128 idle connections, with two goroutines each.
	Eventually(goroutines).Should(BeNumerically("<", idle+500))
})
