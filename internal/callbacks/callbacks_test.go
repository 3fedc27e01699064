package callbacks

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
)

func TestCallbacks(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Callbacks")
}

// received is one try of a callback, as its receiver saw it.
type received struct{ ID, Timestamp, Body string }

var _ = Describe("A delivery", func() {
	var (
		clock   *clocktesting.FakeClock
		courier *Courier
		url     v1alpha1.URL
		status  atomic.Int32
		tries   chan received
	)
	add := func(delivery store.Delivery) {
		GinkgoHelper()
		delivery.ID, delivery.CreatedAt, delivery.Body = "id", clock.Now(), payload.OfText("body")
		Expect(courier.Store.Change("conversation", func(tx *store.Tx) error {
			tx.AddDelivery(&delivery)
			return nil
		})).To(Succeed())
	}
	outbox := func() ([]string, error) { return courier.Store.DeliveryIDs() }
	BeforeEach(func(ctx context.Context) {
		clock, tries = clocktesting.NewFakeClock(time.Now()), make(chan received, 100)
		status.Store(http.StatusServiceUnavailable)
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(int(status.Load()))
			tries <- received{
				ID:        r.Header.Get(standardwebhooks.HeaderWebhookID),
				Timestamp: r.Header.Get(standardwebhooks.HeaderWebhookTimestamp),
				Body:      string(body),
			}
		}))
		DeferCleanup(receiver.Close)
		db, err := store.Open(ctx, store.Options{Location: filepath.Join(GinkgoT().TempDir(), "db"), Clock: clock})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(db.Close)
		url = v1alpha1.URL(receiver.URL + "/secret-path")
		courier = &Courier{Store: db, Guarded: receiver.Client(), Clock: clock}
	})

	It("that waited in the outbox is tried under one id until its receiver takes it", func() {
		add(store.Delivery{Callback: v1alpha1.Callback{URL: url}})
		ctx, stop := context.WithCancel(context.Background())
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			courier.Run(ctx, ctx)
		}()
		DeferCleanup(func() {
			stop()
			<-stopped
		})
		first := received{ID: "id", Timestamp: strconv.FormatInt(clock.Now().Unix(), 10), Body: `"body"`}
		Eventually(tries).Should(Receive(Equal(first)))
		Expect(outbox()).To(HaveLen(1))

		status.Store(http.StatusNoContent)
		Eventually(func() ([]string, error) {
			clock.Step(firstDelay)
			return outbox()
		}).Should(BeEmpty())
		var second received
		Expect(tries).To(Receive(&second))
		Expect(second).To(And(HaveField("ID", first.ID), HaveField("Body", first.Body)))
		Expect(second.Timestamp).NotTo(Equal(first.Timestamp))
	})

	It("is given up after a day, and its error does not show the URL's path", func(ctx context.Context) {
		add(store.Delivery{Callback: v1alpha1.Callback{URL: url}})
		clock.Step(giveUpAfter - time.Second)
		Expect(courier.try(ctx, "id")).To(MatchError(And(ContainSubstring("503"), Not(ContainSubstring("secret")))))
		Expect(outbox()).To(HaveLen(1))
		clock.Step(time.Second)
		Expect(courier.try(ctx, "id")).To(Succeed())
		Expect(outbox()).To(BeEmpty())
		Expect(tries).To(HaveLen(2))
	})

	It("is given up at once if its body cannot be made", func(ctx context.Context) {
		add(store.Delivery{Callback: v1alpha1.Callback{URL: url, Body: "event.missing"}})
		Expect(courier.try(ctx, "id")).To(Succeed())
		Expect(outbox()).To(BeEmpty())
		Expect(tries).To(BeEmpty())
	})

	It("that stops a job says which try is its last", func(ctx context.Context) {
		courier.StopJob = func(_ context.Context, _ *store.Call, isLast bool) error {
			if isLast {
				return nil
			}
			return io.ErrUnexpectedEOF
		}
		add(store.Delivery{Occasion: store.JobAbandoned, Call: &store.Call{}})
		Expect(courier.try(ctx, "id")).To(MatchError(io.ErrUnexpectedEOF))
		clock.Step(giveUpAfter)
		Expect(courier.try(ctx, "id")).To(Succeed())
		Expect(outbox()).To(BeEmpty())
	})
})
