package stack_test

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
)

var _ = Describe("A link", Ordered, func() {
	const delay = 5 * time.Millisecond
	var (
		server   *stack.Postgres
		database string
		link     *stack.Link
		conn     *pgx.Conn
	)
	connect := func(ctx context.Context, url string) *pgx.Conn {
		GinkgoHelper()
		opened, err := pgx.Connect(ctx, url)
		Expect(err).NotTo(HaveOccurred())
		return opened
	}
	inBackground := func(do func() error) <-chan error {
		done := make(chan error, 1)
		go func() { done <- do() }()
		return done
	}

	BeforeAll(func(ctx SpecContext) {
		var err error
		server, err = stack.StartPostgres(ctx)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Remove)
	})
	BeforeEach(func(ctx SpecContext) {
		var err error
		database, err = server.NewDatabase(ctx)
		Expect(err).NotTo(HaveOccurred())
		link, err = server.NewLink(delay)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(link.Close)
		conn = connect(ctx, link.URL(database))
	})

	It("delays a reply, and counts its bytes", func(ctx SpecContext) {
		began := time.Now()
		Expect(conn.Ping(ctx)).To(Succeed())
		Expect(time.Since(began)).To(BeNumerically(">=", delay))

		const size = 20 << 20
		var text string
		Expect(conn.QueryRow(ctx, "SELECT repeat('x', $1)", size).Scan(&text)).To(Succeed())
		Expect(text).To(HaveLen(size))
		Expect(link.BytesFromServer()).To(BeNumerically("~", size, 2000))
	})

	It("holds open and new connections during a partition, and lets them go on after it", func(ctx SpecContext) {
		link.Partition()
		pinged := inBackground(func() error { return conn.Ping(ctx) })
		connected := inBackground(func() error {
			_, err := pgx.Connect(ctx, link.URL(database))
			return err
		})
		Consistently(pinged).ShouldNot(Receive())
		Expect(connected).NotTo(Receive())

		link.Heal()
		Eventually(pinged).WithTimeout(time.Minute).Should(Receive(Succeed()))
		Eventually(connected).WithTimeout(time.Minute).Should(Receive(Succeed()))
	})

	It("hides from the server that a client has left, until the partition is over", func(ctx SpecContext) {
		direct := connect(ctx, database)
		sessions := func() (count int, err error) {
			const query = "SELECT count(*) FROM pg_stat_activity WHERE pid = $1"
			err = direct.QueryRow(ctx, query, conn.PgConn().PID()).Scan(&count)
			return count, err
		}
		link.Partition()
		Expect(conn.PgConn().Conn().Close()).To(Succeed())
		Consistently(sessions).Should(Equal(1))
		link.Heal()
		Eventually(sessions).WithTimeout(time.Minute).Should(BeZero())
	})

	It("stalls open connections for good, and serves new ones", func(ctx SpecContext) {
		link.Stall()
		pinged := inBackground(func() error { return conn.Ping(ctx) })
		link.Partition()
		link.Heal()
		Expect(connect(ctx, link.URL(database)).Ping(ctx)).To(Succeed())
		Consistently(pinged).ShouldNot(Receive())
	})
})
