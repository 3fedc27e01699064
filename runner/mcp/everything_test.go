package mcp_test

import (
	"context"
	"encoding/json"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/runner"
)

var _ = Describe("The reference server", Ordered, ContinueOnFailure, func() {
	var server *gexec.Session
	var url string

	BeforeAll(func() {
		server, url = startNode("everything.mjs")
	})

	calling := func(name, args string) *runner.Attempt {
		attempt := attemptAt(url)
		attempt.Member, attempt.Args = name, json.RawMessage(args)
		return attempt
	}

	It("lists its tools", func(ctx SpecContext) {
		Eventually(follow(ctx, newRunner(), toolAt(url), nil)).Should(ContainElements(
			And(HaveField("Name", "get-sum"), HaveField("InputSchema.Raw", ContainSubstring(`"required":["a","b"]`))),
			And(HaveField("Name", "get-structured-content"), HaveField("OutputSchema.Raw", ContainSubstring("temperature"))),
			HaveField("Name", "trigger-elicitation-request"),
		))
	})

	DescribeTable("returns", func(ctx SpecContext, name, args, want string) {
		Expect(completed(run(ctx, calling(name, args)))).To(MatchRegexp(want))
	},
		Entry("text", "echo", `{"message":"é <b>"}`, `^"Echo: é <b>"$`),
		Entry("structured content", "get-structured-content", `{"location":"Chicago"}`, `^\{"temperature":\d+,`),
		Entry("an image", "get-tiny-image", `{}`, `^\[.*"mimeType":"image/png"`),
	)

	It("has usable schemas", func(ctx SpecContext) { expectUsableSchemas(ctx, url) })

	It("keeps a thread's state in its session", func(ctx SpecContext) {
		subject := newRunner()
		toggle := func(thread string) string {
			return string(shownBy(ctx, subject, thread, url, "toggle-simulated-logging", `{}`).Result)
		}
		Expect([]string{toggle("a"), toggle("b"), toggle("a"), toggle("b")}).To(HaveExactElements(
			ContainSubstring("Started"), ContainSubstring("Started"), ContainSubstring("Stopped"),
			ContainSubstring("Stopped")))
	})

	It("reports bad arguments", func(ctx SpecContext) {
		Expect(failure(run(ctx, calling("get-sum", `{"a":"one"}`))).Message).To(ContainSubstring("Invalid arguments"))
	})

	It("reports progress", func(ctx SpecContext) {
		attempt := calling("trigger-long-running-operation", `{"duration":0.03,"steps":3}`)
		var output []string
		attempt.Output = func(value json.RawMessage) { output = append(output, string(value)) }
		Expect(completed(run(ctx, attempt))).To(ContainSubstring("operation completed"))
		Expect(output).To(Equal([]string{`{"progress":1,"total":3}`, `{"progress":2,"total":3}`, `{"progress":3,"total":3}`}))
	})

	It("asks, and takes the answer from another runner", func(ctx SpecContext) {
		attempt := calling("trigger-elicitation-request", `{}`)
		shown := suspended(run(ctx, attempt))
		Expect(shown.Message).To(HavePrefix("Please provide inputs"))
		again := suspended(resume(ctx, attempt, shown.payload, `{"name":"Ada","integer":101}`))
		Expect(again.Problem).To(ContainSubstring("maximum"))
		Expect(completed(resume(ctx, attempt, again.payload, `{"name":"Ada"}`))).
			To(And(ContainSubstring("Name: Ada"), ContainSubstring("Favorite Integer: 42")))
	})

	It("has its session ended by a cancellation", func(ctx SpecContext) {
		running, cancel := context.WithCancel(ctx)
		defer cancel()
		attempt := calling("trigger-long-running-operation", `{"duration":600,"steps":6000}`)
		attempt.Output = func(json.RawMessage) { cancel() }
		Expect(run(running, attempt)).Error().To(MatchError(context.Canceled))
		opened := regexp.MustCompile(`Session initialized with ID: (\S+)`)
		Eventually(func(g Gomega) {
			log := string(server.Out.Contents())
			sessions := opened.FindAllStringSubmatch(log, -1)
			g.Expect(sessions).NotTo(BeEmpty())
			g.Expect(log).To(ContainSubstring("Transport closed for session " + sessions[len(sessions)-1][1]))
		}).Should(Succeed())
	})

	It("fails a call, for a retry, when it dies", func(ctx SpecContext) {
		attempt := calling("trigger-long-running-operation", `{"duration":600,"steps":6000}`)
		attempt.Output = func(json.RawMessage) { server.Kill() }
		Expect(failure(run(ctx, attempt))).To(And(MatchError(ContainSubstring(url)), HaveField("Permanent", false)))
	})
})
