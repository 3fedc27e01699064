// A conversation, in the order in which things happened. Each failure stands where it came.

import { h } from "../lib/dom.js";
import { modelTrouble } from "../lib/format.js";
import { runLink } from "../lib/route.js";
import { callsOf } from "../lib/tree.js";
import { button, remembered } from "./basics.js";
import { markdown } from "./markdown.js";
import { cancelButton, cutShort, retryButton } from "./run.js";
import { taskCard } from "./task-card.js";
import { toolCall } from "./value.js";

/** @import {Conversation} from "../lib/conversation.js" */
/** @import {Child} from "../lib/dom.js" */
/** @import {Outbox, Outgoing} from "../lib/outbox.js" */

/** @typedef {{at: string, view: Child}} Entry */

/** The reasons for which a run completes early, and which its last turn does not tell of. */
const ENDINGS = ["Interrupted", "MaxTurnsReached"];
/** The reasons for which a run waits that the cards of its tasks explain. */
const SHOWN_BY_TASKS = ["WaitingForTasks", "TasksSuspended"];

/** @param {Conversation} conversation @param {Outbox} outbox */
export function messages(conversation, outbox) {
  const timelines = [...conversation.timelines.values()];
  const placed = new Set(timelines.flatMap(({ turns }) => turns.flatMap(callsOf)).map((call) => call.taskId));
  const unplaced = [...conversation.tasks.values()].filter(
    (task) => !placed.has(task.id) && (!task.completedAt || conversation.timelines.has(task.runId)),
  );
  /** @type {Entry[]} */
  const entries = [
    ...conversation.messages.map((message) => ({ at: message.createdAt, view: storedMessage(message) })),
    ...timelines.flatMap((timeline) => entriesOf(conversation, outbox, timeline)),
    ...unplaced.map((task) => ({ at: task.createdAt, view: taskCard(conversation, task) })),
  ];
  return entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).map(({ view }) => view);
}

/** @param {string} key @param {string} text @param {boolean} failed */
const userMessage = (key, text, failed) =>
  h("div.message", { key, "data-role": "user", "data-failed": failed }, h("div.text", {}, text));

/** A message that the conversation does not hold yet. @param {Outbox} outbox @param {Outgoing} message */
export function outgoing(outbox, message) {
  const { runId, text, error } = message;
  const retry = button("Retry", () => outbox.send(message));
  const discard = button("Discard", () => outbox.remove((other) => other === message));
  return [
    userMessage(runId, text, Boolean(error)),
    error && h("div.ending.problem", { key: runId, role: "alert" }, h("p", {}, `Not sent: ${error}`), retry, discard),
  ];
}

const storedMessage = (/** @type {Message} */ { id, role, content }) => {
  const parts = content.parts.map(({ type, text, markdown: blocks, filename, toolInvocation: call }) => {
    if (call) return toolCall({ ...call, error: call.errorText ? { message: call.errorText } : undefined });
    if (type === "file") return h("p.note", {}, `File: ${filename ?? "unnamed"}`);
    return markdown(blocks) || (text && h("div.text", {}, text));
  });
  return h("div.message", { key: id, "data-role": role }, parts);
};

/** @param {Conversation} conversation @param {Outbox} outbox @param {Timeline} timeline @returns {Entry[]} */
function entriesOf(conversation, outbox, timeline) {
  const { run, prompt, files = [] } = timeline;
  const turns = conversation.writing.turnsOf(timeline);
  const isUnanswered =
    run.status === "failed" && !run.retriedAs && !turns.some(({ finishReason = "error" }) => finishReason !== "error");
  const asked = [prompt, ...files.map((name) => `File: ${name}`)].filter(Boolean).join("\n");
  // A retry takes over the message of the run that failed, which already shows it.
  const isRepeat = run.retryOf && [...conversation.timelines.values()].some((other) => other.run.name === run.retryOf);
  const latest = turns.at(-1)?.startedAt ?? run.createdAt;
  return [
    { at: run.createdAt, view: !isRepeat && asked && userMessage(run.runId, asked, isUnanswered) },
    ...turns.map((turn) => ({ at: turn.startedAt ?? run.createdAt, view: turnView(conversation, run, turn) })),
    // What ends a turn stands with it, and what ends a run between turns stands at its own time.
    { at: (endedBetweenTurns(turns) && run.completedAt) || latest, view: state(conversation, outbox, timeline, turns) },
  ];
}

/** @param {Turn[]} turns */
function endedBetweenTurns(turns) {
  const { finishReason = "error" } = turns.at(-1) ?? {};
  return !["error", "abort"].includes(finishReason);
}

/** @param {Conversation} conversation @param {Run} run @param {Turn} turn */
function turnView(conversation, run, turn) {
  const call = (/** @type {Call} */ call) => {
    const task = conversation.tasks.get(call.taskId ?? "");
    return task ? taskCard(conversation, task) : foldedCall(call);
  };
  const parts = turn.steps
    .filter((step) => step.state !== "retracted")
    .map((step) => [markdown(step.markdown, String(step.id)), step.calls.map(call)]);
  return h("div.message", { key: `${run.runId}/${turn.number}`, "data-role": "assistant" }, parts, cutShort(turn));
}

const foldedCall = remembered(toolCall);

/**
 * Says what a run is doing, or how it ended if that was not well.
 * @param {Conversation} conversation
 * @param {Outbox} outbox
 * @param {Timeline} timeline
 * @param {Turn[]} turns
 */
function state({ visit }, outbox, { run, prompt }, turns) {
  /** @type {(selector: string, text: Child, ...buttons: Child[]) => Child} */
  const line = (selector, text, ...buttons) => h(selector, { key: run.runId }, h("p", {}, text), buttons);
  const details = h("a", { href: runLink(run.namespace, run.runId) }, "Details");
  const maySend = prompt && visit.viewer.may("create", "agentruns", run.namespace);
  if (run.status === "failed") {
    const text = [`This answer failed: ${run.message ?? run.reason}. `, run.retriedAs && "It was retried. ", details];
    return line(run.retriedAs ? "div.ending.note" : "div.ending.problem", text, retryButton(visit, run));
  }
  if (run.status === "cancelled") {
    const text = turns.length > 0 ? "Stopped." : "Withdrawn.";
    return line("div.ending.note", text, maySend && button("Send again", () => outbox.add(prompt)));
  }
  if (run.completedAt) return ENDINGS.includes(run.reason) && line("div.ending.note", `Ended early: ${run.message}.`);
  if (run.modelFailure) return line("div.ending.caution", modelTrouble(run.modelFailure));
  if (run.status === "pending") {
    const text = ["Accepted", "WaitingForThread"].includes(run.reason) ? "Queued." : `Waiting: ${run.message}`;
    return line("div.ending.note", text, cancelButton(visit, run, "Withdraw"));
  }
  if (run.reason === "InTurn") return h("p.working", { key: run.runId }, "Working…");
  return !SHOWN_BY_TASKS.includes(run.reason) && run.message && line("div.ending.caution", `Waiting: ${run.message}`);
}
