package v1alpha1_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// refuses returns the body of a table whose entries are a spec, the field to blame and the cause.
func refuses(kind string) func(ctx SpecContext, spec, field, cause string) {
	return func(ctx SpecContext, spec, field, cause string) {
		Expect(apply(ctx, kind, spec)).To(MatchError(MatchRegexp(`\Q%s\E: .*\Q%s\E`, field, cause)))
	}
}

var _ = Describe("A bad manifest is refused, naming the field", func() {
	const (
		bySpec = EntryDescription("{%[1]s}")
		http   = "http: {url: 'http://t'}, "
		model  = "model: {name: openai/gpt-5}, "
		prompt = "agent: a, prompt: Hi, "
	)

	DescribeTable("of a Tool", refuses("Tool"), bySpec,
		Entry(nil, "description: d", "spec", "exactly one of http, pod, mcp and function"),
		Entry(nil, http+"function: {name: f}", "spec", "exactly one of http, pod, mcp and function"),
		Entry(nil, "http: {}", "spec.http.url", "Required"),
		Entry(nil, "http: {url: t.default.svc/run}", "spec.http.url", "absolute http or https URL"),
		Entry(nil, "http: {url: 'ftp://t/run'}", "spec.http.url", "absolute http or https URL"),
		Entry(nil, "http: {url: 'http://:80'}", "spec.http.url", "absolute http or https URL"),
		Entry(nil, "http: {url: 'http://t', headers: [{name: A}]}", "spec.http.headers[0]", "exactly one of value and valueFrom"),
		Entry(nil, "http: {url: 'http://t', headers: [{name: 'A:', value: b}]}", "spec.http.headers[0].name", "such as X-Api-Key"),
		Entry(nil, `http: {url: 'http://t', headers: [{name: A, value: "b\nC: d"}]}`, "spec.http.headers[0].value", "must be one line"),
		Entry(nil, "http: {url: 'http://t', headers: [{name: A, valueFrom: {secretKeyRef: {name: s}}}]}",
			"spec.http.headers[0].valueFrom.secretKeyRef.key", "Required"),
		Entry(nil, http+"inputSchema: object", "spec.inputSchema", "type object"),
		Entry(nil, "mcp: {url: 'http://t'}, inputSchema: {type: object}", "spec", "remove inputSchema"),
		Entry(nil, "pod: {image: i}", "spec.pod.command", "Required"),
		Entry(nil, "pod: {image: i, command: run.sh}", "spec.pod.command", "type array"),
		Entry(nil, "pod: {image: i, command: [c], warm: -1}", "spec.pod.warm", "greater than or equal to 0"),
		Entry(nil, "pod: {image: i, command: [c], volumes: [{name: v}]}", "spec.pod.volumes[0]", "exactly one of"),
		Entry(nil, http+"background: true", "spec.background", "type object"),
		Entry(nil, http+"background: true", "spec.background", "an object such as {enabled: true}"),
		Entry(nil, "http: 'http://t'", "spec.http", "an object such as {url: ...}"),
		Entry(nil, http+"toolName: get order", "spec.toolName", "such as get_order"),
		Entry(nil, "mcp: {url: 'http://t'}, toolName: t", "spec", "remove toolName"),
		Entry(nil, "http: {url: 'http://t', job: {interval: 5}}", "spec.http.job.interval", "such as 90s"),
		Entry(nil, "pod: {image: i, command: [c], startTimeout: 60}", "spec.pod.startTimeout", "such as 90s"),
		Entry(nil, http+"background: {timeout: 30}", "spec.background.timeout", "such as 90s"),
		Entry(nil, http+"background: {timeout: '30'}", "spec.background.timeout", "such as 90s"),
		Entry(nil, http+"background: {timeout: 1d}", "spec.background.timeout", "such as 90s"),
		Entry(nil, http+"background: {timeout: -5s}", "spec.background.timeout", "such as 90s"),
		Entry(nil, http+"background: {timeout: 9999999h}", "spec.background.timeout", "such as 90s"),
		Entry(nil, http+"background: {maxRetries: -1}", "spec.background.maxRetries", "greater than or equal to 0"),
		Entry(nil, http+"background: {concurrency: 0}", "spec.background.concurrency", "greater than or equal to 1"),
		Entry(nil, http+"background: {onFailed: {}}", "spec.background.onFailed", "exactly one of url and function"),
		Entry(nil, http+"background: {onFailed: {function: {name: f}, signingSecretRef: {name: s, key: k}}}",
			"spec.background.onFailed", "signingSecretRef goes with url"),
	)

	DescribeTable("of an Agent", refuses("Agent"), bySpec,
		Entry(nil, "instructions: i", "spec.model", "Required"),
		Entry(nil, "model: openai/gpt-5", "spec.model", "type object"),
		Entry(nil, "model: {name: gpt-5}", "spec.model.name", "provider/model"),
		Entry(nil, "model: {name: acme/one}", "spec.model.name", "where provider is openai,"),
		Entry(nil, "model: {name: openai-compatible/qwen3}", "spec.model", "needs a baseURL"),
		Entry(nil, "model: {name: bedrock/nova}", "spec.model", "needs a region"),
		Entry(nil, "model: {name: openai/gpt-5, baseURL: 'llm:8000'}", "spec.model.baseURL", "absolute http or https URL"),
		Entry(nil, "model: {name: openai/gpt-5, temperature: 2.5}", "spec.model.temperature", "less than or equal to 2"),
		Entry(nil, model+"tools: [a, a]", "spec.tools[1]", "Duplicate"),
		Entry(nil, model+"tools: [get_order]", "spec.tools[0]", "such as get-order"),
		Entry(nil, model+"tools: [files/]", "spec.tools[0]", "such as files/read_file"),
		Entry(nil, model+"agents: [other-namespace/a]", "spec.agents[0]", "an object in this namespace"),
		Entry(nil, model+"memory: {ttl: 3600}", "spec.memory.ttl", "such as 90s"),
		Entry(nil, model+"backgroundTasks: {tools: {a: {timeout: 600}}}", "spec.backgroundTasks.tools[a].timeout", "such as 90s"),
		Entry(nil, model+"backgroundTasks: {tools: {a: true}}", "spec.backgroundTasks.tools.a", "such as {enabled: true}"),
		Entry(nil, "model: openai/gpt-5", "spec.model", "an object such as {name: ...}"),
		Entry(nil, "model: {name: bedrock/nova, region: US East}", "spec.model.region", "such as us-east-1"),
		Entry(nil, "model: {name: google/gemini, project: My Shop}", "spec.model.project", "such as my-project-123"),
		Entry(nil, "model: {name: openai/gpt-5, omitFields: [a/b]}", "spec.model.omitFields[0]", "a path with dots"),
		Entry(nil, model+"maxSteps: 0", "spec.maxSteps", "greater than or equal to 1"),
		Entry(nil, model+"memory: {lastMessages: -1}", "spec.memory.lastMessages", "greater than or equal to 0"),
		Entry(nil, model+"backgroundTasks: {tools: {a: true}}", "spec.backgroundTasks.tools.a", "type object"),
		Entry(nil, model+"backgroundTasks: {tools: {a: {timeout: soon}}}", "spec.backgroundTasks.tools[a].timeout", "such as 90s"),
	)

	DescribeTable("of an AgentRun", refuses("AgentRun"), bySpec,
		Entry(nil, "prompt: Hi", "spec.agent", "Required"),
		Entry(nil, "agent: a", "spec", "exactly one of prompt and messages"),
		Entry(nil, prompt+"messages: [{content: Hi}]", "spec", "exactly one of prompt and messages"),
		Entry(nil, "agent: a, prompt: ''", "spec.prompt", "must not be blank"),
		Entry(nil, `agent: a, prompt: " \n"`, "spec.prompt", "must not be blank"),
		Entry(nil, "agent: a, messages: []", "spec.messages", "at least 1"),
		Entry(nil, "agent: a, messages: [{role: tool, content: Hi}]", "spec.messages[0].role", "Unsupported"),
		Entry(nil, "agent: a, messages: [{role: assistant, content: Hi}]", "spec.messages", "last message must have the role user"),
		Entry(nil, prompt+"memory: {resource: r}", "spec.memory.thread", "Required"),
		Entry(nil, prompt+"context: [a]", "spec.context", "type object"),
		Entry(nil, prompt+"timeout: 600", "spec.timeout", "such as 90s"),
		Entry(nil, prompt+"memory: t-17", "spec.memory", "an object such as {thread: ...}"),
		Entry(nil, "agent: My_Agent, prompt: Hi", "spec.agent", "lowercase letters"),
		Entry(nil, prompt+"ttlAfterFinished: never", "spec.ttlAfterFinished", "such as 90s"),
	)

	DescribeTable("of a BackgroundTask", refuses("BackgroundTask"), bySpec,
		Entry(nil, "args: {}", "spec.tool", "Required"),
		Entry(nil, `tool: t, args: '{"a": 1}'`, "spec.args", "type object"),
		Entry(nil, "tool: t, maxRetries: 101", "spec.maxRetries", "less than or equal to 100"),
	)

	It("of a Tool that is named as a function would be", func(ctx SpecContext) {
		manifest := "{apiVersion: offstage.dev/v1alpha1, kind: Tool, metadata: {name: get_order}, spec: {" + http + "}}"
		_, err := cluster.Kubectl(ctx, "---\n"+manifest, "--namespace", namespace, "apply", "--filename", "-")
		Expect(err).To(MatchError(ContainSubstring("such as get-order, and set spec.toolName")))
	})

	DescribeTable("that does not exist",
		func(ctx SpecContext, kind, spec, field string) {
			Expect(apply(ctx, kind, spec)).To(MatchError(ContainSubstring("unknown field %q", field)))
		},
		EntryDescription("%[3]s"),
		Entry(nil, "Tool", http+"background: {timeoutMs: 5}", "spec.background.timeoutMs"),
		Entry(nil, "Agent", "model: {name: openai/gpt-5, apiKeySecretRef: {namespace: other, name: s, key: k}}",
			"spec.model.apiKeySecretRef.namespace"),
		Entry(nil, "AgentRun", prompt+"serviceAccountName: admin", "spec.serviceAccountName"),
		Entry(nil, "BackgroundTask", "tool: t, image: mine", "spec.image"),
	)
})
