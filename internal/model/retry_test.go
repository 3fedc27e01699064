package model_test

import (
	"context"
	"flag"
	"io"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/netguard"
)

// stall sends a body and then nothing.
func stall(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body != "" {
			_, _ = io.WriteString(w, body)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}
}

var _ = Describe("A failed try", func() {
	DescribeTable("is repeated up to the limit if it may pass", func(status int) {
		p := serve(compatible, respond(status, `{"error":{"message":"later"}}`))
		Expect(p.failure(ask())).To(Equal(&model.Error{Message: "later", StatusCode: status, Outage: true, Transient: true}))
		Expect(p.received()).To(HaveLen(1 + retries))
		Expect(p.listener.tries).To(Equal(1 + retries))
	}, Entry(nil, 408), Entry(nil, 429), Entry(nil, 500), Entry(nil, 503), Entry(nil, 529))

	It("is repeated after the connection drops", func() {
		p := serve(compatible, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, completions.reply())
		Expect(p.step(ask()).Message.Text()).To(Equal("Checking."))
	})

	DescribeTable("is final, in the provider's words, if it cannot pass", func(reply http.HandlerFunc, message string, rejected bool) {
		p := serve(compatible, reply)
		Expect(p.failure(ask())).To(And(HaveField("Message", message), HaveField("Rejected", rejected)))
		Expect(p.received()).To(HaveLen(1))
	},
		Entry("for a wrong key", respond(401, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`), "invalid x-api-key", false),
		Entry("for Gemini's wrong key", respond(400, `[{"error":{"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}]`), "API key not valid.", false),
		Entry("for no credit", respond(429, `{"error":{"message":"Pay up.","code":"insufficient_quota"}}`), "Pay up.", false),
		Entry("for AWS's denial", respond(403, `{"Message":"Not allowed."}`), "Not allowed.", false),
		Entry("for an unknown model", respond(404, `{"error":"no such model"}`), "no such model (POST /chat/completions gave 404 Not Found)", false),
		Entry("when the provider says not to retry", respond(500, "Broken.", "X-Should-Retry", "false"), "Broken.", false),
		Entry("for a web page", respond(200, "<html>", "Content-Type", "text/html"), "POST /chat/completions gave a web page and no reply: check model.baseURL", false),
		Entry("for too long a prompt", respond(400, `{"error":{"message":"prompt is too long"}}`), "prompt is too long", true),
		Entry("for too large a body", respond(413, ""), "POST /chat/completions gave 413 Request Entity Too Large", true),
		Entry("for a prompt over the rate limit", respond(429, `{"error":{"message":"Request too large for gpt-4o"}}`), "Request too large for gpt-4o", true),
		Entry("for too long a prompt, as a 500", respond(500, `{"error":{"message":"exceeds the context size"}}`), "exceeds the context size", true),
		Entry("from behind OpenRouter", respond(400,
			`{"error":{"message":"Failed","metadata":{"raw":"It was flagged"}}}`),
			"Failed: It was flagged", true),
		Entry("for a 400 that says not to retry", respond(400, "Wrong.", "X-Should-Retry", "false"), "Wrong.", true),
		Entry("for an error with the status 200", respond(200, `{"error":{"message":"No.","code":402}}`), "No.", false),
	)

	It("is final at an address that is out of bounds", func(ctx context.Context) {
		p := serve(compatible, completions.reply())
		_, err := model.NewClient(netguard.Guard{}.Client(), p.options).Step(ctx, p.endpoint, ask(), &p.listener)
		Expect(err).To(MatchError(ContainSubstring("loopback")))
		Expect(p.listener.tries).To(Equal(1))
		Expect(p.received()).To(BeEmpty())
	})

	DescribeTable("waits as long as the provider asks", func(refusal http.HandlerFunc) {
		p := serve(compatible, refusal, completions.reply())
		p.step(ask())
		Expect(p.last().at.Sub(p.received()[0].at)).To(BeNumerically(">=", 200*time.Millisecond))
	},
		Entry("in Retry-After", respond(429, "", "Retry-After", "0.2")),
		Entry("in Retry-After-Ms", respond(429, "", "Retry-After-Ms", "200", "Retry-After", "3600")),
		Entry("in words", respond(429, `{"error":{"message":"Please try again in 200ms."}}`)),
		Entry("in Gemini's body", respond(429, `{"error":{"details":[{"@type":"QuotaFailure"},{"retryDelay":"0.2s"}]}}`)),
	)

	DescribeTable("is final if the provider asks for too long a wait", func(wait string) {
		p := serve(compatible, respond(429, "Slow down.", "Retry-After", wait))
		Expect(p.failure(ask()).Message).To(MatchRegexp(`^Slow down.*over the limit of 1m`))
		Expect(p.received()).To(HaveLen(1))
	}, Entry("in seconds", "3600"), Entry("as a date", time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat)))

	DescribeTable("is what silence becomes", func(body string) {
		p := serve(compatible, stall(body))
		p.options.SilenceLimit = 50 * time.Millisecond
		Expect(p.failure(ask()).Message).To(Equal("the provider sent nothing for 50ms"))
		Expect(p.listener.tries).To(Equal(1 + retries))
	}, Entry("before the headers", ""), Entry("inside the stream", events(text("a"))))

	It("is not what a server causes by staying connected after the end", func() {
		p := serve(compatible, stall(events(text("a"), done)))
		Expect(p.step(ask()).Message.Text()).To(Equal("a"))
		Expect(p.received()).To(HaveLen(1))
	})

	DescribeTable("ends with its context", func(ctx context.Context, reply http.HandlerFunc) {
		p := serve(compatible, reply)
		p.options.MaxRetryDelay = 2 * time.Hour
		ctx, cancel := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() {
			_, err := p.try(ctx, ask())
			ended <- err
		}()
		Eventually(p.received, time.Minute).Should(HaveLen(1))
		cancel()
		Eventually(ended, time.Minute).Should(Receive(MatchError(context.Canceled)))
	}, Entry("while it streams", stall(events(text("a")))), Entry("while it waits", respond(429, "", "Retry-After", "3600")))

	It("reports no secret that is escaped, or that starts with another", func() {
		p := serve(compatible, respond(401, "Wrong: "+apiKey+"-too, a%2Bb%2Fc%3D%3D, a+b\\/c=="))
		p.endpoint.APIKey = apiKey + "-too"
		p.endpoint.Header = http.Header{"X-Key": {apiKey}, "X-Signature": {"a+b/c=="}}
		Expect(p.failure(ask()).Message).To(Equal("Wrong: [redacted], [redacted], [redacted]"))
	})

	It("reports no secret that the server echoes, and no endless message", func() {
		p := serve(compatible, respond(401, "Wrong key "+apiKey+" for tenant-token. "+strings.Repeat("x", 1<<20)))
		p.endpoint.Header = http.Header{"X-Tenant": {"Basic tenant-token"}}
		message := p.failure(ask()).Message
		Expect(message).To(HavePrefix("Wrong key [redacted] for [redacted]. "))
		Expect(len(message)).To(BeNumerically("<", 3<<10))
	})
})

var _ = Describe("Flags", func() {
	It("set the options", func() {
		var options model.Options
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		options.BindFlags(flags)
		Expect(flags.Parse([]string{"--model-retries=1", "--model-credential-namespaces=shop, lab,"})).To(Succeed())
		Expect(options).To(Equal(model.Options{
			Retries: 1, OnlyRetries: true, RetryDelay: 500 * time.Millisecond, MaxRetryDelay: time.Minute,
			SilenceLimit: 5 * time.Minute, CredentialNamespaces: []string{"shop", "lab"},
		}))
	})
})
