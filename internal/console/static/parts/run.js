// What lists, runs' pages and the chat all say of a run.

import { cancelRun, retryRun } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { actionButton } from "./basics.js";

/** @import {Visit} from "../lib/visit.js" */

/** By the finish reason of a turn. @type {Record<string, string>} */
const CUT_SHORT = {
  length: "The answer was cut off at the model’s output limit.",
  "content-filter": "The provider’s content filter stopped the answer.",
  "tool-calls": "The turn reached maxSteps before the model had answered.",
};

/** Says why a turn's answer is not whole. @param {Turn} turn */
export function cutShort({ finishReason = "" }) {
  const text = CUT_SHORT[finishReason];
  return text && h("p.caution", {}, text);
}

/** Counts a run's tasks by what became of them. @param {Run} run */
export function taskCounts({ tasks: { total, completed = 0, failed, cancelled } }) {
  if (total === 0) return undefined;
  return [
    `${completed} of ${total} done`,
    failed ? [", ", h("b.failures", {}, `${failed} failed`)] : undefined,
    cancelled ? `, ${cancelled} cancelled` : undefined,
  ];
}

/** @param {Run} run */
export const openTasks = ({ tasks: { active = 0, suspended = 0 } }) => active + suspended;

/**
 * A button that cancels a run, or the tasks that a finished one has left open.
 * @param {Visit} visit
 * @param {Run} run
 * @param {string} text
 * @param {string} [warning]
 */
export function cancelButton(visit, run, text, warning) {
  const isCancellable = !run.completedAt || openTasks(run) > 0;
  if (!isCancellable || !visit.viewer.may("patch", "agentruns", run.namespace)) return undefined;
  return actionButton(text, { name: `cancel run ${run.name}`, work: () => cancelRun(run), warning });
}

/** @param {number} tasks */
export const cancelWarning = (tasks) =>
  `Cancel this run${tasks > 0 ? ` and ${plural(tasks, "open task")}` : ""}? That cannot be undone.`;

/** @param {Visit} visit @param {Run} run @param {(successor: Run) => void} [onRetried] */
export function retryButton(visit, run, onRetried) {
  const isRetriable = run.status === "failed" && !run.retriedAs && !run.parentRunId;
  if (!isRetriable || !visit.viewer.may("create", "agentruns", run.namespace)) return undefined;
  return actionButton("Retry", { name: `retry run ${run.name}`, work: () => retryRun(run).then(onRetried) });
}
