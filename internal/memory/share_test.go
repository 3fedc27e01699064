package memory_test

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/memory"
)

func TestMemory(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Memory")
}

var _ = Describe("A share", func() {
	const size = 6400
	var share *memory.Share
	BeforeEach(func() { share = memory.NewShare(size) })
	used := func() int {
		_, used, _ := share.Usage()
		return used
	}
	waiting := func() int {
		_, _, waiting := share.Usage()
		return waiting
	}
	hold := func(bytes int) *memory.Claim {
		GinkgoHelper()
		claim := share.NewClaim()
		Expect(claim.TryResize(bytes)).To(BeTrue())
		return claim
	}
	await := func(ctx context.Context, bytes int) *memory.Claim {
		claim, before := share.NewClaim(), waiting()
		go func() { _ = claim.Resize(ctx, bytes) }()
		Eventually(waiting).Should(Equal(before + 1))
		return claim
	}

	It("grants large claims in order, and small ones past them", func(ctx context.Context) {
		oversized := hold(2 * size)
		first, second := await(ctx, 4000), await(ctx, 1000)
		hold(100)
		oversized.Release()
		Expect([]int{first.Size(), second.Size()}).To(Equal([]int{4000, 0}))
		Expect(share.NewClaim().TryResize(200)).To(BeFalse(), "it would fit, but came later")
		first.Release()
		Expect(second.Size()).To(Equal(1000))
	})

	It("goes on to the next claim when one gives up", func(ctx context.Context) {
		hold(3000)
		impatient, giveUp := context.WithCancel(ctx)
		await(impatient, 4000)
		next := await(ctx, 1000)
		giveUp()
		Eventually(next.Size).Should(Equal(1000))
	})

	It("gives nothing to a claim that is closed", func(ctx context.Context) {
		claim := hold(3000)
		claim.Close()
		Expect(claim.Resize(ctx, 1000)).To(Succeed())
		Expect(used()).To(BeZero())
	})

	It("lets claims that all grow finish, and stays within its bound", func(ctx context.Context) {
		const largest = size / 2
		var all sync.WaitGroup
		for range 200 {
			all.Go(func() {
				defer GinkgoRecover()
				claim := share.NewClaim()
				for range 20 {
					for bytes := 1 + rand.IntN(200); bytes < largest; bytes += 1 + rand.IntN(2*bytes) {
						Expect(claim.Resize(ctx, bytes)).To(Succeed())
						Expect(used()).To(BeNumerically("<=", size+size/4+largest))
					}
					claim.Release()
				}
			})
		}
		all.Wait()
		Expect(used()).To(BeZero())
	})

	DescribeTable("counts only the latest of a stream's events", func(ctx context.Context, end string) {
		claim, large := share.NewClaim(), "data: "+strings.Repeat("x", 2*memory.FreeBytes)+end
		events := claim.Meter(ctx, iotest.OneByteReader(strings.NewReader(large+large+"d")), true)
		for range 2 {
			Expect(io.CopyN(io.Discard, events, int64(len(large)))).Error().NotTo(HaveOccurred())
			Expect(claim.Size()).To(Equal(memory.Cost * len(large)))
		}
		Expect(io.ReadAll(events)).To(HaveLen(1))
		Expect(claim.Size()).To(BeZero())
	}, Entry("with line feeds", "\n\n"), Entry("with carriage returns too", "\r\n\r\n"))
})
