// What a suspended task asks, and the form that answers it.

import { resumeTask } from "../lib/api.js";
import { h, submitted } from "../lib/dom.js";
import { isObject, parseAnswer } from "../lib/json.js";
import { act, actionState } from "../lib/live.js";
import { problem, section } from "./basics.js";
import { value } from "./value.js";

/** @param {Task} task */
export const isAsking = (task) => task.status === "suspended" && !task.answeredBy;

/** @param {Task} task */
export const isApproval = (task) => task.reason === "AwaitingApproval";

/** Tells one suspension from every other. @param {Task} task */
export const questionKey = (task) => [task.namespace, task.id, task.suspendedAt].join("/");

/** @param {Task} task @param {(outcome: string) => void} [onAnswered] */
export function question(task, onAnswered) {
  const key = questionKey(task);
  const { busy, error } = actionState(key);
  /** @type {(outcome: string, data: () => Json) => void} */
  const answer = (outcome, data) =>
    act(key, async () => {
      await resumeTask(task, data());
      onAnswered?.(outcome);
    });
  const content = isApproval(task) ? approval(task, answer) : resumption(task, answer);
  return h("div.question", { key, "aria-busy": busy }, content, problem(error));
}

/** @param {Task} task @param {(outcome: string, data: () => Json) => void} answer */
function approval({ toolName, suspendPayload }, answer) {
  // A subagent's task asks on behalf of a tool further down, so the payload is what counts.
  const { tool, args, repeats } = isObject(suspendPayload) ? suspendPayload : {};
  const onsubmit = submitted((field) => {
    const [approved, reason] = [field("verdict") === "approve", field("reason").trim()];
    answer(approved ? "Approved" : "Denied", () => ({ approved, reason }));
  });
  // Enter in the reason must not decide.
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key !== "Enter";
  // Nor must the second half of a double click, which may land on the next task's button.
  const onclick = (/** @type {MouseEvent} */ event) => event.detail < 2;
  return [
    ...(repeats ? [section("Repeats an earlier task", value(repeats))] : []),
    section(tool === toolName ? "Arguments" : `Arguments for ${tool}`, value(args)),
    h(
      "form.answer",
      { onsubmit },
      h("input", { name: "reason", placeholder: "Reason (optional)", "aria-label": "Reason", autocomplete: "off", onkeydown }),
      h("button.danger", { name: "verdict", value: "deny", onclick }, "Deny"),
      h("button.primary", { name: "verdict", value: "approve", onclick }, "Approve"),
    ),
  ];
}

/** @param {Task} task @param {(outcome: string, data: () => Json) => void} answer */
const resumption = (task, answer) => [
  section("Question", value(task.suspendPayload)),
  section("Arguments", value(task.args)),
  h(
    "form.answer",
    { onsubmit: submitted((field) => answer("Resumed", () => parseAnswer(field("answer")))) },
    h("textarea", { name: "answer", rows: 1, placeholder: "Answer, in words or JSON", "aria-label": "Answer" }),
    h("button.primary", {}, "Resume"),
  ),
];
