package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

var (
	openTasks     = describe("open_tasks", "Tasks that have yet to end.", "namespace", "agent", "status")
	outbox        = describe("pending_callbacks", "Callbacks that have yet to be delivered.")
	slotsUsed     = describe("slots_used", "Slots that background tasks hold.", "pool")
	slotsLimit    = describe("slots_limit", "Slots that there are.", "pool")
	memoryLimit   = describe("memory_limit_bytes", "The size of a share of the memory budget.", "share")
	memoryUsed    = describe("memory_used_bytes", "What work has claimed of a share.", "share")
	memoryWaiting = describe("memory_waiting", "Work that waits for a share.", "share")
	databaseUp    = describe("database_up", "1 if the database answers, and took the latest write.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("offstage_"+name, help, labels, nil)
}

// scrapeTimeout bounds each query of a scrape, well within the time that Prometheus waits.
const scrapeTimeout = 3 * time.Second

// Pool is the use of one of the manager's limits.
type Pool struct {
	Name        string
	Used, Limit int
}

// State reports, at each scrape, what is so now.
type State struct {
	Store  *store.Store
	Agents client.Reader
	Pools  func() []Pool
	Memory memory.Budget
	// Leading is closed once the replica leads. Until then it reports only on itself, so that sums are right.
	Leading <-chan struct{}
}

// Describe lists the metrics.
func (s State) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		openTasks, outbox, slotsUsed, slotsLimit, databaseUp, memoryLimit, memoryUsed, memoryWaiting,
		budgetUsed, budgetLimit,
	} {
		to <- desc
	}
}

// Collect reads the metrics.
func (s State) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for name, share := range s.Memory.Shares() {
		size, used, waiting := share.Usage()
		gauge(memoryLimit, size, name)
		gauge(memoryUsed, used, name)
		gauge(memoryWaiting, waiting, name)
	}
	up := s.Store.Failure() == nil
	select {
	case <-s.Leading:
		up = s.collectShared(gauge) == nil && up
	default:
	}
	if up {
		gauge(databaseUp, 1)
	} else {
		gauge(databaseUp, 0)
	}
}

// collectShared reads the metrics that describe all replicas together.
func (s State) collectShared(gauge func(desc *prometheus.Desc, value int, labels ...string)) error {
	for _, pool := range s.Pools() {
		gauge(slotsUsed, pool.Used, pool.Name)
		gauge(slotsLimit, pool.Limit, pool.Name)
	}
	db := s.Store.Work.Within(scrapeTimeout)
	counts, err := db.CountOpenTasks()
	if err != nil {
		return err
	}
	for _, count := range counts {
		gauge(openTasks, count.Count, count.Namespace, count.Agent, count.Status)
	}
	deliveries, err := db.DeliveryIDs()
	if err != nil {
		return err
	}
	gauge(outbox, len(deliveries))
	return s.collectBudgets(db, gauge)
}
