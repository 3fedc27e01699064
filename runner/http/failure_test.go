package http_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/runner"
	httprunner "github.com/offstage-dev/offstage/runner/http"
)

var _ = Describe("A failure", func() {
	DescribeTable("is permanent or not by its status", func(ctx SpecContext, status int, permanent bool) {
		err := failure(run(ctx, reply(status, "no stock\n")))
		Expect(err.Message).To(HaveSuffix(fmt.Sprintf("answered %d %s: no stock", status, http.StatusText(status))))
		Expect(err.Permanent).To(Equal(permanent))
	},
		Entry(nil, 400, true), Entry(nil, 404, true), Entry(nil, 408, false),
		Entry(nil, 429, false), Entry(nil, 500, false), Entry(nil, 503, false),
	)

	DescribeTable("passes on Retry-After", func(ctx SpecContext, value string, want OmegaMatcher) {
		Expect(failure(run(ctx, reply(429, "", "Retry-After", value))).RetryAfter).To(want)
	},
		Entry("in seconds", "7", Equal(7*time.Second)),
		Entry("as a date", time.Now().Add(48*time.Hour).UTC().Format(http.TimeFormat), BeNumerically("~", 48*time.Hour, time.Hour)),
		Entry("unless it is past", "Mon, 02 Jan 2006 15:04:05 GMT", BeZero()),
		Entry("unless it is nonsense", "-3", BeZero()),
	)

	It("reports a redirect and does not follow it, whatever the client would do", func(ctx SpecContext) {
		var followed atomic.Bool
		elsewhere := serve(func(http.ResponseWriter, *http.Request) { followed.Store(true) })
		server := serve(reply(307, "", "Location", elsewhere.URL+"/v2?ticket=abc"))
		err := failure(httprunner.New(&http.Client{}).Run(ctx, attemptAt(server.URL)))
		Expect(err.Message).To(ContainSubstring("307 Temporary Redirect, to " + elsewhere.URL + "/v2; redirects are not followed"))
		Expect(err.Permanent).To(BeTrue())
		Expect(followed.Load()).To(BeFalse())
	})

	It("is not what a 308 within the origin is", func(ctx SpecContext) {
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2" {
				http.Redirect(w, r, "/v2", http.StatusPermanentRedirect)
				return
			}
			_, _ = w.Write([]byte(r.Header.Get("Idempotency-Key")))
		})
		attempt := attemptAt(server.URL)
		attempt.IdempotencyKey = "key"
		Expect(newRunner().Run(ctx, attempt)).To(HaveField("Value", MatchJSON(`"key"`)))
	})

	It("shortens a 5 MiB error", func(ctx SpecContext) {
		err := failure(run(ctx, reply(500, "\xff"+strings.Repeat("é", 5<<19))))
		Expect(len(err.Message)).To(BeNumerically("<", 2100))
		Expect(err.Message).To(And(HaveSuffix("é… (cut)"), Satisfy(utf8.ValidString)))
	})

	Context("of a tool with credentials", func() {
		withCredentials := func(address string) *runner.Attempt {
			attempt := attemptAt(strings.Replace(address, "//", "//ada:hunter2@", 1) + "/run?code=query-value-1&v=1")
			attempt.Tool.Spec.HTTP.Headers = []v1alpha1.Header{
				{Name: "x-tenant", ValueFrom: &v1alpha1.ValueSource{}},
				{Name: "X-Api-Key", Value: "inline-key"},
				{Name: "X-Region", Value: "north-west"},
			}
			attempt.Header = http.Header{
				"X-Tenant": {"Bearer abc/def+ghi\n"}, "X-Api-Key": {"inline-key"}, "X-Region": {"north-west"},
			}
			return attempt
		}

		It("leaves them out when the tool cannot be reached", func(ctx SpecContext) {
			server := serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			err := failure(newRunner().Run(ctx, withCredentials(server.URL)))
			Expect(err.Message).To(Equal(server.URL + "/run closed the connection without an answer"))
			Expect(err.Permanent).To(BeFalse())
		})

		DescribeTable("hides them when the tool echoes them", func(ctx SpecContext, answer func(string) http.HandlerFunc) {
			server := serve(func(w http.ResponseWriter, r *http.Request) {
				_, password, _ := r.BasicAuth()
				token := strings.TrimPrefix(r.Header.Get("X-Tenant"), "Bearer ")
				answer(strings.Join([]string{
					r.RequestURI, r.FormValue("code"), password, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"),
					token, url.QueryEscape(token), strings.ReplaceAll(token, "/", `\/`), r.Header.Get("X-Region"), "1",
				}, " "))(w, r)
			})
			Expect(failure(newRunner().Run(ctx, withCredentials(server.URL))).Message).To(HaveSuffix(
				"/run[redacted] [redacted] [redacted] Basic " + strings.Repeat("[redacted] ", 5) + "north-west 1"))
		},
			Entry("in a body", func(s string) http.HandlerFunc { return reply(401, s) }),
			Entry("in an event", func(s string) http.HandlerFunc { return events("event: error\ndata: " + s + "\n\n") }),
		)
	})
})
