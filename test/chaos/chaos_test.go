package chaos_test

import (
	"flag"
	"os"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/chaos"
)

// The defaults are the short campaign of make test. On PostgreSQL its seed deals a partition beside a change of leader.
var (
	seed     = flag.Uint64("chaos.seed", 2, "Seed of the campaign.")
	tasks    = flag.Int("chaos.tasks", 150, "The least number of tasks.")
	faults   = flag.Int("chaos.faults", 4, "The number of faults.")
	patience = flag.Duration("chaos.patience", 3*time.Minute, "How long a conversation may take before it counts as stuck.")
	logDir   = flag.String("chaos.logs", "", "Directory for the managers' logs.")
)

func TestChaos(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chaos")
}

var _ = DescribeTable("A campaign of faults breaks no promise", func(ctx SpecContext, postgres bool) {
	report, err := chaos.Run(ctx, chaos.Options{
		Manager: os.Getenv("OFFSTAGE_MANAGER"), Postgres: postgres, Seed: *seed, Tasks: *tasks, Faults: *faults,
		Patience: *patience, Progress: GinkgoWriter, LogDir: *logDir,
	})
	AddReportEntry("Report", report.String(), ReportEntryVisibilityFailureOrVerbose)
	Expect(err).NotTo(HaveOccurred())
	Expect(len(report.Findings)).To(BeZero(), "see the report") //nolint:ginkgolinter // BeEmpty would print thousands.
	Expect(report.Tasks).To(BeNumerically(">=", *tasks))
	Expect(report.Objectless).To(BeNumerically(">", 0), "some tasks should have ended within their objectDelay")
	if runtime.GOOS == "linux" {
		Expect(report.AttemptsByReplica).To(HaveEach(BeNumerically(">", 0)), "every replica should have run attempts")
	}
},
	Entry("on SQLite", Label("sqlite"), false),
	Entry("on PostgreSQL", Label("postgres"), true),
)
