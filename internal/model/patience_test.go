package model_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/model"
)

var _ = Describe("An outage", func() {
	DescribeTable("is told from a fault that waiting cannot cure", func(reply http.HandlerFunc, outage bool) {
		failure := serve(compatible, reply).failure(ask())
		Expect(failure).To(And(HaveField("Outage", outage), HaveField("Transient", false)))
	},
		Entry("an expired key", respond(401, "Expired."), true),
		Entry("no credit", respond(429, `{"error":{"message":"Pay up.","code":"insufficient_quota"}}`), true),
		Entry("no credit, as a 400", respond(400, `{"error":{"message":"Your credit balance is too low."}}`), true),
		Entry("a long Retry-After", respond(429, "Slow down.", "Retry-After", "3600"), true),
		Entry("an unknown model", respond(404, "No such model."), false),
		Entry("too long a prompt", respond(400, "prompt is too long"), false),
	)

	It("is not retried within a request that asks for that", func() {
		p, request := serve(compatible, respond(503, "Down.")), ask()
		request.RetryFor = model.NoRetries
		Expect(p.failure(request).Transient).To(BeTrue())
		Expect(p.received()).To(HaveLen(1))
	})

	DescribeTable("has pauses that are spread out, and under a minute", func(before int, retryAfter time.Duration) {
		client, seconds := model.NewClient(&http.Client{}, model.Options{}), map[time.Duration]bool{}
		for range 1000 {
			pause := client.Pause(int32(before), &model.Error{RetryAfter: retryAfter})
			Expect(pause).To(And(BeNumerically(">=", min(retryAfter, 30*time.Second)), BeNumerically("<", time.Minute)))
			seconds[pause.Truncate(time.Second)] = true
		}
		Expect(len(seconds)).To(BeNumerically(">=", 4))
	},
		Entry("at first", 0, time.Duration(0)),
		Entry("after hours", 5000, time.Duration(0)),
		Entry("after a Retry-After", 0, 20*time.Second),
		Entry("after one of an hour", 0, time.Hour),
	)
})
