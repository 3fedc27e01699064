// The list of tasks, and the page of one.

import { listTasks } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elapsed } from "../lib/format.js";
import { taskLink } from "../lib/route.js";
import { badge, time } from "../parts/basics.js";
import { listPage, rowLink } from "../parts/list.js";
import { taskPanel } from "../parts/task.js";
import { inOneLine, literal, SUMMARY_LENGTH } from "../parts/value.js";

/** @import {Visit} from "../lib/visit.js" */

/** @param {Visit} visit */
export function tasksPage(visit) {
  return listPage(visit, {
    noun: "tasks",
    statuses: ["pending", "running", "suspended", "completed", "failed", "timed_out", "cancelled"],
    fields: { toolName: "Tool", agentId: "Agent", runId: "Run" },
    columns: ["Task", "Status", "Summary", "Agent", "Duration", "Created"],
    load: (query) => listTasks(visit.scope, query).then(({ tasks, total }) => ({ records: tasks, total })),
    recordIn: (frame) => (frame.type === "task" ? frame.task : undefined),
    cells,
  });
}

/** @param {Task} task */
const cells = (task) => [
  rowLink(taskLink(task.namespace, task.id), task.toolName, `${task.namespace}/${task.id}`),
  badge(task),
  literal((task.error?.message ?? task.argsPreview?.start ?? inOneLine(task.args)).slice(0, SUMMARY_LENGTH)),
  task.agentId,
  elapsed(task),
  time(task.createdAt),
];

/** @param {Visit} visit @param {string} namespace @param {string} id */
export function taskPage(visit, namespace, id) {
  visit.follow("tasks");
  visit.focusOn(namespace, { taskId: id });
  const panel = taskPanel(visit, visit.signal, { namespace, id, heading: "h1" });
  return () => h("div.narrow", {}, h("article.card", {}, panel()));
}
