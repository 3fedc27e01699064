// The tasks that wait for a person, which every page counts and the inbox shows.

import { listTasks } from "./api.js";
import { isAsking } from "./questions.js";

/** @import {Visit} from "./visit.js" */

const LISTED = 100;

/**
 * Gives the number of questions, and how many of them lie beyond the oldest hundred.
 * @param {Visit} visit
 * @param {boolean} shown Whether the page shows the questions.
 */
export function followWaiting(visit, shown) {
  visit.follow("questions");
  const load = async () => {
    const query = { status: "suspended", orderBy: "suspendedAt", perPage: LISTED };
    const { tasks, total } = await listTasks(visit.scope, query);
    // A subagent's task only repeats the question of a task further down.
    const asking = tasks.filter((task) => isAsking(task) && !task.subagentRunId);
    if (shown) {
      await visit.questions.add(asking);
      await visit.questions.checkMissing(asking);
    }
    const more = total - tasks.length;
    return { count: asking.length + more, more };
  };
  return visit.live(load, (frame) => frame.type === "task" && (frame.task.suspension || frame.deleted));
}
