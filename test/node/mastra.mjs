// A front end's use of Mastra's client, against Offstage. test/gateway runs one scenario at a time,
// and plays the model and the tools.
import assert from "node:assert/strict";
import { MastraClient } from "@mastra/client-js";

const [scenario] = process.argv.slice(2);
const client = new MastraClient({
  baseUrl: process.env.OFFSTAGE_URL,
  apiPrefix: `/namespaces/${process.env.OFFSTAGE_NAMESPACE}/api`,
  headers: { Authorization: `Bearer ${process.env.OFFSTAGE_TOKEN}` },
});
const agent = client.getAgent("helper");
const memory = { thread: "chat", resource: "ann" };

// The client logs a chunk that it cannot take, and carries on.
const complaints = [];
console.error = (...args) => complaints.push(args.join(" "));

async function read(response, onChunk = () => {}) {
  const chunks = [];
  await (await response).processDataStream({
    onChunk: (chunk) => {
      chunks.push(chunk);
      return onChunk(chunk);
    },
  });
  return chunks;
}

const ofType = (chunks, type) => chunks.filter((chunk) => chunk.type === type);
const first = (chunks, type) => ofType(chunks, type)[0] ?? assert.fail(`no ${type} in ${chunks.map((chunk) => chunk.type)}`);
const text = (chunks) => ofType(chunks, "text-delta").map((chunk) => chunk.payload.text).join("");

// has checks the keys of wanted, and lets actual have more.
function has(actual, wanted) {
  assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((key) => [key, actual[key]])), wanted);
}

const isTime = (value) => assert.equal(new Date(value).toISOString(), value);

const scenarios = {
  async untilIdle() {
    const chunks = await read(agent.stream("research", { memory, untilIdle: true, runId: "first" }));
    assert.equal(text(chunks), "Started.Done.");
    assert.equal(ofType(chunks, "start").length, 2);
    for (const finish of ofType(chunks, "finish")) {
      has(finish, { runId: "first", from: "AGENT" });
      assert.equal(finish.payload.stepResult.reason, "stop");
    }
    assert.deepEqual(ofType(chunks, "finish").map((finish) => finish.payload.output.usage.totalTokens), [30, 15]);

    const { taskId, toolCallId } = first(chunks, "background-task-started").payload;
    assert.equal(first(chunks, "tool-call").payload.toolCallId, toolCallId);
    assert.deepEqual(first(chunks, "tool-result").payload.providerMetadata.mastra.backgroundTask, { taskId, status: "running" });
    const task = { taskId, toolCallId, toolName: "research", agentId: "helper", runId: "first" };
    const [running, output, completed] = ["running", "output", "completed"].map((name) => first(chunks, `background-task-${name}`).payload);
    has(running, { ...task, args: { topic: "tides" } });
    has(output, task);
    has(output.payload, { type: "tool-output", payload: { toolCallId, toolName: "research", output: { percent: 50 } } });
    has(completed, { ...task, result: { found: 7 } });
    [running.startedAt, completed.completedAt].forEach(isTime);

    const say = (role, text) => ({ role, content: [{ type: "text", text }] });
    const call = { toolCallId, toolName: "research" };
    const acknowledgement = { type: "json", value: first(chunks, "tool-result").payload.result };
    const user = [say("user", "research")];
    const nonUser = [
      { role: "assistant", content: [{ type: "tool-call", ...call, input: { topic: "tides" } }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output: acknowledgement }] },
      say("assistant", "Started."),
    ];
    assert.deepEqual(ofType(chunks, "finish").map((finish) => finish.payload.messages), [
      { all: [...user, ...nonUser], user, nonUser },
      { all: [say("assistant", "Done.")], user: [], nonUser: [say("assistant", "Done.")] },
    ]);

    const { messages } = await client.getMemoryThread({ threadId: "chat", agentId: "helper" }).listMessages();
    assert.deepEqual(
      messages.filter((message) => message.role === "assistant").map((message) => message.id),
      ofType(chunks, "start").map((start) => start.payload.messageId),
    );

    assert.deepEqual(await read(agent.observe({ runId: "first" })), chunks);
    assert.deepEqual(await read(agent.observe({ runId: "first", offset: 5 })), chunks.slice(5));
    assert.equal(text(await read(agent.streamUntilIdle("research", { memory, maxIdleMs: 60000 }))), "Started.Done.");
  },

  async generate() {
    const reply = await agent.generate("lookup", { memory, maxSteps: 3, modelSettings: { temperature: 0 }, requestContext: { customer: 7 } });
    has(reply, { text: "Found.", finishReason: "stop", totalUsage: { inputTokens: 20, outputTokens: 10, totalTokens: 30 } });
    assert.deepEqual(reply.steps.map((step) => step.finishReason), ["tool-calls", "stop"]);
    has(reply.toolCalls[0].payload, { toolName: "lookup", args: { topic: "tides" } });
    has(reply.toolResults[0].payload, { result: { price: 3 } });
    assert.deepEqual(reply.messages.map((message) => message.role), ["user", "assistant"]);

    const structuredOutput = { schema: { type: "object", required: ["n"], properties: { n: { type: "number" } } } };
    assert.deepEqual((await agent.generate("json", { structuredOutput })).object, { n: 1 });
    assert.deepEqual(first(await read(agent.stream("json", { structuredOutput })), "object-result").object, { n: 1 });

    const png = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");
    const content = [{ type: "text", text: "pictures" }, { type: "image", image: png }, { type: "image", image: new Uint8Array(png) }];
    assert.equal((await agent.generate([{ role: "user", content }])).text, "Hello.");
  },

  async errors() {
    const chunks = await read(agent.stream("refuse"));
    assert.match(first(chunks, "error").payload.error.message, /bad model/);
    assert.equal(first(chunks, "finish").payload.stepResult.reason, "error");
    // That is what the client does with an error chunk, whoever sends it.
    assert.match(complaints.splice(0).join(), /bad model/);

    await assert.rejects(agent.generate("refuse"), { status: 424, message: /bad model/ });
    await assert.rejects(agent.generate("hello", { activeTools: [] }), (error) => error.status === 400 && error.body.issues[0].field === "activeTools");
    await assert.rejects(client.getAgent("nobody").details(), { status: 404 });

    const failed = first(await read(agent.stream("broken", { untilIdle: true })), "background-task-failed").payload;
    assert.match(failed.error.message, /boom/);
    isTime(failed.completedAt);
  },

  async resume() {
    const options = { memory, untilIdle: true, runId: "first", maxSteps: 4, requestContext: { customer: 7 } };
    const suspended = first(await read(agent.stream("ask", options)), "background-task-suspended").payload;
    assert.deepEqual(suspended.suspendPayload, { question: "Which?" });
    const rest = await read(agent.resumeStream({ choice: "blue" }, { ...options, toolCallId: suspended.toolCallId }));
    assert.deepEqual(rest.slice(0, 3).map((chunk) => chunk.type), ["background-task-resumed", "background-task-completed", "start"]);
    assert.deepEqual(rest[1].payload.result.resumeData, { choice: "blue" });
    assert.equal(text(rest), "Done.");

    await read(agent.stream("ask", { memory, untilIdle: true, runId: "second" }));
    assert.equal(text(await read(agent.resumeStreamUntilIdle("red", { memory, runId: "second" }))), "Done.");

    const { taskId, suspendedAt } = first(await read(agent.stream("ask", { untilIdle: true })), "background-task-suspended").payload;
    await assert.rejects(client.resumeBackgroundTask(taskId, 1, { suspendedAt: new Date(0) }), { status: 409 });
    assert.equal((await client.resumeBackgroundTask(taskId, 1, { suspendedAt })).id, taskId);
  },

  async approval() {
    const ask = async (tool, runId, options) => {
      const { toolCallId } = first(await read(agent.stream(tool, { memory, runId, ...options })), "tool-call").payload;
      return { runId, toolCallId };
    };
    const approved = await read(agent.approveToolCall(await ask("refund", "first")));
    assert.equal(first(approved, "background-task-completed").payload.result, "refunded");
    assert.equal(text(approved), "Done.");

    const second = await ask("refund", "second", { untilIdle: true });
    const declined = await read(agent.declineToolCall({ ...second, reason: "too late" }));
    assert.equal(first(declined, "background-task-failed").payload.error.name, "Denied");
    assert.equal(text(declined), "Done.");
    await assert.rejects(agent.approveToolCall(second), { status: 409 });

    const question = await ask("ask", "third", { untilIdle: true });
    await assert.rejects(agent.approveToolCall(question), { status: 409, message: /not for approval/ });
  },

  async abort() {
    const controller = new AbortController();
    const response = agent.stream("hang", { untilIdle: true, runId: "first", abortSignal: controller.signal });
    await read(response, (chunk) => chunk.type === "finish" && controller.abort()).catch((error) => assert.equal(error.name, "AbortError"));
    const replay = await read(agent.observe({ runId: "first" }));
    isTime(first(replay, "background-task-cancelled").payload.completedAt);
    assert.equal(replay.at(-1).type, "abort");
    assert.deepEqual(await agent.abortRun("first"), { aborted: false });
    assert.deepEqual(await agent.abortRun("not yet started"), { aborted: false });
  },

  async tasks() {
    const changes = await client.streamBackgroundTasks({ threadId: "chat" });
    await agent.generate("research", { untilIdle: true });
    const { runId } = await agent.generate("research", { memory, untilIdle: true });
    const seen = [];
    for await (const chunk of changes) {
      assert.equal(chunk.payload.runId, runId);
      if (seen.push(chunk.type) === 3) break;
    }
    assert.deepEqual(seen, ["background-task-running", "background-task-output", "background-task-completed"]);

    assert.equal((await client.listBackgroundTasks()).total, 2);
    const { tasks } = await client.listBackgroundTasks({ resourceId: "ann", status: "completed", fromDate: new Date(0), page: 0, perPage: 5 });
    assert.equal(tasks.length, 1);
    has(tasks[0], { runId, threadId: "chat", args: { topic: "tides" }, result: { found: 7 }, retryCount: 0 });
    assert.deepEqual(await client.getBackgroundTask(tasks[0].id), { ...tasks[0], latestOutput: { percent: 50 } });
  },

  async threads() {
    assert.deepEqual(Object.keys(await client.listAgents()), ["helper"]);
    const details = await agent.details();
    has(details, { name: "helper", instructions: "Be brief.", provider: "openai-compatible", modelId: "helper" });
    assert.equal(JSON.parse(details.tools.research.inputSchema).type, "object");

    const created = await client.createMemoryThread({ agentId: "helper", threadId: "chat", resourceId: "ann", title: "Tides", metadata: { pinned: true } });
    has(created, { id: "chat", resourceId: "ann", title: "Tides", metadata: { pinned: true } });
    await agent.generate("research", { memory, untilIdle: true });
    await agent.generate("hello", { memory: { thread: { id: "other", title: "Other" }, resource: "ann" } });
    const titles = async (params) => (await client.listMemoryThreads({ agentId: "helper", ...params })).threads.map((thread) => thread.title);
    assert.deepEqual(await titles({ resourceId: "ann" }), ["Other", "Tides"]);
    assert.deepEqual(await titles({ orderBy: { field: "updatedAt", direction: "ASC" } }), ["Tides", "Other"]);
    assert.deepEqual(await titles({ metadata: { pinned: true } }), ["Tides"]);

    const thread = client.getMemoryThread({ threadId: "chat", agentId: "helper" });
    const { messages } = await thread.listMessages();
    assert.deepEqual(messages.map((message) => message.role), ["user", "assistant", "signal", "assistant"]);
    const [call, step, said] = messages[1].content.parts;
    has(call.toolInvocation, { state: "result", toolName: "research", result: { found: 7 } });
    assert.equal(call.providerMetadata.mastra.backgroundTask.status, "completed");
    assert.deepEqual([step, said], [{ type: "step-start" }, { type: "text", text: "Started." }]);
    const newest = await thread.listMessages({ perPage: 1, orderBy: { field: "createdAt", direction: "DESC" } });
    has(newest, { messages: [messages[3]], total: 4, hasMore: true });

    // What was read can be sent again.
    assert.equal((await agent.generate([...messages, { role: "user", content: "hello" }])).text, "Hello.");
    assert.equal((await thread.update({ title: "Moons", resourceId: "ann" })).title, "Moons");
    await thread.delete();
    await assert.rejects(thread.get(), { status: 404 });
  },
};

await scenarios[scenario]();
assert.deepEqual(complaints, []);
