package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// asking returns a tool that asks its questions together, and returns the answers with its own state.
func asking(questions sdk.InputRequestMap, calls *atomic.Int32) sdk.ToolHandler {
	return func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		calls.Add(1)
		if r.Params.RequestState != "asked" {
			return &sdk.CallToolResult{InputRequests: questions, RequestState: "asked"}, nil
		}
		return &sdk.CallToolResult{StructuredContent: r.Params.InputResponses}, nil
	}
}

var _ = forEachProtocol("Questions", func(options *sdk.StreamableHTTPOptions) {
	It("that come together are asked one at a time", func(ctx SpecContext) {
		attempt := attemptAt(serve(options, asking(sdk.InputRequestMap{"a": askFor("city"), "b": askFor("day")}, new(atomic.Int32))))
		answers := map[string]string{"Which city?": `"Oslo"`, "Which day?": `"Monday"`}
		first := suspended(run(ctx, attempt))
		second := suspended(resume(ctx, attempt, first.payload, answers[first.Message]))
		Expect(completed(resume(ctx, attempt, second.payload, answers[second.Message]))).To(MatchJSON(
			`{"a":{"action":"accept","content":{"city":"Oslo"}},"b":{"action":"accept","content":{"day":"Monday"}}}`))
	})

	It("can send the user to a page", func(ctx SpecContext) {
		visit := &sdk.ElicitParams{Mode: "url", Message: "Sign in.", URL: "https://shop.example/login", ElicitationID: "1"}
		attempt := attemptAt(serve(options, asking(sdk.InputRequestMap{"a": visit}, new(atomic.Int32))))
		shown := suspended(run(ctx, attempt))
		Expect(shown.URL).To(Equal(visit.URL))
		Expect(completed(resume(ctx, attempt, shown.payload, `true`))).To(MatchJSON(`{"a":{"action":"accept"}}`))
	})
})

var _ = Describe("A server that keeps the call open while it asks", func() {
	// confirming returns a tool that asks each message in turn, and counts the replies that it gets.
	confirming := func(replies *atomic.Int32, messages func(*sdk.CallToolRequest) []string) sdk.ToolHandler {
		return func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var actions []string
			for _, message := range messages(r) {
				answer, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: message})
				if err != nil {
					return nil, err
				}
				replies.Add(1)
				actions = append(actions, answer.Action)
			}
			return &sdk.CallToolResult{StructuredContent: object{"actions": actions}}, nil
		}
	}

	DescribeTable("gets no reply until there is an answer, and each answer once", func(ctx SpecContext, options *sdk.StreamableHTTPOptions) {
		var replies atomic.Int32
		attempt := attemptAt(serve(options, confirming(&replies, func(*sdk.CallToolRequest) []string { return []string{"Go on?", "Go on?"} })))
		first := suspended(run(ctx, attempt))
		Expect(replies.Load()).To(BeZero())
		second := suspended(resume(ctx, attempt, first.payload, `true`))
		Expect(completed(resume(ctx, attempt, second.payload, `false`))).To(MatchJSON(`{"actions":["accept","decline"]}`))
	},
		Entry("on the call's stream", withSessions),
		Entry("on the session's stream", &sdk.StreamableHTTPOptions{JSONResponse: true}),
	)

	It("never gets a yes that was given to another question", func(ctx SpecContext) {
		var replies, files atomic.Int32
		attempt := attemptAt(serve(withSessions, confirming(&replies, func(*sdk.CallToolRequest) []string {
			return []string{fmt.Sprintf("Delete %d files?", files.Add(3))}
		})))
		first := suspended(run(ctx, attempt))
		Expect(suspended(resume(ctx, attempt, first.payload, `true`)).Message).To(Equal("Delete 6 files?"))
		Expect(replies.Load()).To(BeZero())
	})

	It("suspends each of many tasks with its own question", func(ctx SpecContext) {
		url := serve(withSessions, confirming(new(atomic.Int32), func(r *sdk.CallToolRequest) []string { return []string{string(r.Params.Arguments)} }))
		subject := newRunner()
		var tasks sync.WaitGroup
		for i := range 10 {
			tasks.Go(func() {
				defer GinkgoRecover()
				attempt := attemptAt(url)
				attempt.Args = fmt.Appendf(nil, `{"order":%d}`, i)
				Expect(suspended(subject.Run(ctx, attempt)).Message).To(MatchJSON([]byte(attempt.Args)))
			})
		}
		tasks.Wait()
	})
})

var _ = Describe("A server that refuses a call until a page is visited", func() {
	It("suspends the task, and fails it on a no", func(ctx SpecContext) {
		var visited atomic.Bool
		attempt := attemptAt(serve(withSessions, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if visited.Load() {
				return text("done"), nil
			}
			return nil, sdk.URLElicitationRequiredError([]*sdk.ElicitParams{{Mode: "url", Message: "Sign in.", URL: "https://shop.example/login"}})
		}))
		shown := suspended(run(ctx, attempt))
		Expect(shown.URL).To(Equal("https://shop.example/login"))
		Expect(failure(resume(ctx, attempt, shown.payload, `false`)).Reason).To(Equal(v1alpha1.ReasonDenied))
		visited.Store(true)
		Expect(completed(resume(ctx, attempt, shown.payload, `true`))).To(Equal(`"done"`))
	})
})

var _ = Describe("An answer", func() {
	const (
		noField = `{"type":"object","properties":{}}`
		oneText = `{"type":"object","properties":{"zip":{"type":"string"}},"required":["zip"]}`
		oneFlag = `{"type":"object","properties":{"sure":{"type":"boolean"}}}`
		action  = `{"type":"object","properties":{"action":{"type":"string"}}}`
		order   = `{"type":"object","properties":{"item":{"type":"string"},"count":{"type":"integer","default":1}},"required":["item"]}`
	)
	formOf := func(schema string) sdk.InputRequestMap {
		return sdk.InputRequestMap{"a": &sdk.ElicitParams{Message: "Well?", RequestedSchema: json.RawMessage(schema)}}
	}

	DescribeTable("reaches the server", func(ctx SpecContext, schema, data, want string) {
		attempt := attemptAt(serve(stateless, asking(formOf(schema), new(atomic.Int32))))
		Expect(completed(resume(ctx, attempt, suspended(run(ctx, attempt)).payload, data))).To(MatchJSON(`{"a":` + want + `}`))
	},
		Entry("as fields, with defaults", order, `{"item":"tea"}`, `{"action":"accept","content":{"item":"tea","count":1}}`),
		Entry("in the protocol's shape", order, `{"action":"accept","content":{"item":"tea","count":2}}`,
			`{"action":"accept","content":{"item":"tea","count":2}}`),
		Entry("as an action", oneText, `{"action":"cancel"}`, `{"action":"cancel"}`),
		Entry("as a word for an action", order, `"Decline"`, `{"action":"decline"}`),
		Entry("as a yes", noField, `true`, `{"action":"accept"}`),
		Entry("as a no", oneText, `false`, `{"action":"decline"}`),
		Entry("as the only field", oneText, `"N1 9GU"`, `{"action":"accept","content":{"zip":"N1 9GU"}}`),
		Entry("as a number for a text", oneText, `10115`, `{"action":"accept","content":{"zip":"10115"}}`),
		Entry("as the only flag", oneFlag, `false`, `{"action":"accept","content":{"sure":false}}`),
		Entry("as a field named action", action, `{"action":"cancel"}`, `{"action":"accept","content":{"action":"cancel"}}`),
	)

	DescribeTable("that does not fit is asked for again, with no call", func(ctx SpecContext, schema, data, problem string) {
		var calls atomic.Int32
		attempt := attemptAt(serve(stateless, asking(formOf(schema), &calls)))
		again := suspended(resume(ctx, attempt, suspended(run(ctx, attempt)).payload, data))
		Expect(again).To(And(HaveField("Message", "Well?"), HaveField("Problem", ContainSubstring(problem))))
		Expect(calls.Load()).To(BeEquivalentTo(1))
		Expect(completed(resume(ctx, attempt, again.payload, `false`))).To(ContainSubstring("decline"))
	},
		Entry("a missing field", order, `{"count":2}`, `'item'`),
		Entry("a form that refers to itself", `{"type":"object","$ref":"#"}`, `true`, "cycle"),
		Entry("a wrong type", order, `{"item":"tea","count":"many"}`, "count"),
		Entry("a misspelt field", order, `{"item":"tea","cuont":2}`, `no field "cuont"; it has: count, item`),
		Entry("a no that the form has no field for", noField, `{"approved":false}`, "answer true or false"),
		Entry("a word for several fields", order, `"tea"`, "the fields count, item"),
		Entry("a word for no field", noField, `"maybe"`, "true to accept"),
		Entry("a word that is a value or an action", oneText, `"cancel"`, `{"zip": "cancel"} or {"action": "cancel"}`),
	)
})
