package model_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
)

var _ = Describe("Cache marks", func() {
	mark := regexp.MustCompile(`cache_control|cachePoint`)
	one := calling("c1")
	request := ask(user("Go."), one, results(one, `"wet"`))

	DescribeTable("are on Claude's tools, instructions and last message", func(fields, paths string, count int) {
		sent := serveSpec(manifest(fields)).sent(request)
		Expect(strings.Count(sent.get(paths), `"type"`)).To(Equal(count))
		Expect(mark.FindAllString(sent.body, -1)).To(HaveLen(count))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "name: anthropic/claude-sonnet-4-5",
			"[tools.0.cache_control,system.0.cache_control,messages.2.content.0.cache_control]", 3),
		Entry(nil, "name: bedrock/us.anthropic.claude-opus-5, region: us-east-1",
			"[toolConfig.tools.1.cachePoint,system.1.cachePoint,messages.2.content.1.cachePoint]", 3),
		Entry(nil, "name: openrouter/anthropic/claude-haiku-4.5",
			"[messages.0.content.0.cache_control,messages.3.content.0.cache_control]", 2),
		Entry(nil, "name: anthropic/claude-sonnet-4-5, extraBody: {cache_control: {type: ephemeral}}",
			"cache_control", 1),
	)

	DescribeTable("are left out", func(fields string) {
		Expect(serveSpec(manifest(fields)).sent(request).body).NotTo(MatchRegexp(mark.String()))
	},
		Entry(nil, "name: anthropic/claude-sonnet-4-5, promptCache: false"),
		Entry(nil, "name: bedrock/anthropic.claude-3-haiku-20240307-v1:0, region: us-east-1"),
		Entry(nil, "name: bedrock/meta.llama3, region: us-east-1, promptCache: true"),
		Entry(nil, "name: openrouter/openai/gpt-5"),
	)

	It("are also where the request before ended, if Claude would not look back so far", func() {
		many := calling(strings.Split("abcdefghijkl", "")...)
		sent := serveSpec(manifest("name: anthropic/claude-sonnet-4-5")).
			sent(ask(user("Go."), many, results(many, slices.Repeat([]string{"1"}, 12)...), user("Outcome")))
		Expect(sent.get("messages.0.content.0.cache_control")).NotTo(BeEmpty())
		Expect(mark.FindAllString(sent.body, -1)).To(HaveLen(4))
	})

	DescribeTable("leave all before the last message byte for byte the same", func(fields string) {
		p := serveSpec(manifest(fields))
		history := []chat.Message{user("First")}
		for i := range 3 {
			last := "Question " + strconv.Itoa(i)
			history = append(history, assistant("Answer"), user(last))
			before := p.sent(ask(history...)).body
			prefix := before[:strings.LastIndex(before, "Answer")]
			Expect(prefix).To(And(ContainSubstring("Looks outside."), ContainSubstring("Be brief.")))
			Expect(p.sent(ask(append(history, assistant("Answer"), user("Next"))...)).body).To(HavePrefix(prefix))
		}
	},
		Entry(nil, "name: anthropic/claude-sonnet-4-5"),
		Entry(nil, "name: bedrock/us.anthropic.claude-opus-5, region: us-east-1"),
		Entry(nil, "name: openrouter/anthropic/claude-haiku-4.5"),
		Entry(nil, "name: openai/gpt-5"),
		Entry(nil, "name: google/gemini-3-flash"),
	)
})

var _ = Describe("A CA bundle", func() {
	It("never goes with the manager's own credentials", func() {
		GinkgoT().Setenv("OPENAI_API_KEY", "sk-the-managers-key")
		p := serveSpec(manifest("name: openai/gpt-5, caBundleRef: {name: ca, key: ca.crt}"))
		p.endpoint.APIKey, p.options.CredentialNamespaces = "", []string{"*"}
		Expect(p.failure(ask()).Message).To(HavePrefix("model.caBundleRef: "))
		Expect(p.received()).To(BeEmpty())
	})
})
