// Says what became of a question.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { textOf } from "../lib/json.js";
import { label, section } from "./basics.js";
import { literal, valueOrStart } from "./value.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Question} from "../lib/questions.js" */

/** @param {Question} question @returns {Child} */
export function outcome({ answer, fate, task }) {
  if (answer) return describeAnswer(answer);
  if (fate === "replaced") return "The task was replaced by another of the same name.";
  if (fate === "deleted") return "The task was deleted.";
  return task.completedAt
    ? `${words(task.status)}: ${task.message ?? words(task.reason)}`
    : "It no longer waits for this.";
}

/** @param {Answer} answer */
const verdict = ({ approved }) => (approved === undefined ? "Answered" : approved ? "Approved" : "Denied");

/** @param {Answer} answer @returns {Child} */
function describeAnswer(answer) {
  const data = answer.approved === undefined && (answer.dataPreview?.start ?? textOf(answer.data));
  const said = [data, answer.reason].filter(Boolean).join(". ");
  return [`${verdict(answer)} by ${answer.by ?? "an annotation"}`, said ? [": ", literal(said)] : "."];
}

/** @param {Question} question */
export function questionBadge({ answer, isOpen, isApproval }) {
  if (isOpen) return label("suspended", isApproval ? "Needs approval" : "Needs an answer");
  if (!answer) return label("cancelled", "Closed");
  return label(answer.approved === false ? "failed" : "completed", verdict(answer));
}

/**
 * The questions that a task had before the page was opened.
 * @param {Task} task
 * @param {(number | undefined)[]} [shown] The numbers of those that the page shows as they were asked.
 */
export function pastQuestions({ suspensions = [], subagentRunId }, shown = []) {
  return suspensions
    .filter(({ number }) => !shown.includes(number))
    .map(({ number, approval, payload, payloadPreview, answer }) =>
      section(`${approval ? "Approval" : "Question"}${number > 1 ? ` ${number}` : ""}`, [
        // An approval is of the task's own arguments, unless a subagent passed it up.
        (!approval || subagentRunId) && valueOrStart(payload, payloadPreview),
        h("p", {}, answer ? describeAnswer(answer) : "Nobody answered."),
      ]),
    );
}
