// Loads a run with its tasks, and the runs of all its subagents' attempts.

import { getTimeline, listTasks } from "./api.js";
import { ifExists } from "./request.js";

/** @typedef {Timeline & {tasks: Task[], subagents: Map<string, RunTree>}} RunTree */

const TASKS_SHOWN = 1000;

/** The runs that a task's attempts began. @param {Task} task */
export const subagentRunsOf = (task) => [
  ...new Set([...(task.attempts ?? []), task].flatMap(({ subagentRunId }) => subagentRunId ?? [])),
];

/** @param {Turn} turn */
export const callsOf = (turn) => turn.steps.flatMap((step) => step.calls);

/** The id of the run that a frame is about. @param {Frame} frame */
function runOf(frame) {
  if (frame.type === "run") return frame.run.runId;
  return frame.type === "task" ? frame.task.runId : undefined;
}

/**
 * Returns a loader, which asks again only for the runs that there is news of.
 * @param {string} namespace
 * @param {string} rootId
 * @param {() => boolean} withTasks
 */
export function treeLoader(namespace, rootId, withTasks) {
  /** @type {Map<string, Timeline & {tasks: Task[]}>} */
  const known = new Map();

  /** @param {string} runId */
  async function loadRun(runId) {
    const timeline = await getTimeline(namespace, runId);
    const hasTasks = withTasks() && timeline.run.tasks.total > 0;
    const { tasks } = hasTasks ? await listTasks(namespace, { runId, perPage: TASKS_SHOWN }) : { tasks: [] };
    return { ...timeline, tasks };
  }

  /** @param {string} runId @returns {Promise<RunTree>} */
  async function loadTree(runId) {
    const own = known.get(runId) ?? (await loadRun(runId));
    known.set(runId, own);
    const called = own.turns.flatMap(callsOf).flatMap((call) => call.subagentRunIds ?? []);
    const ids = new Set([...own.tasks.flatMap(subagentRunsOf), ...called]);
    // A subagent's run can be deleted before its supervisor's.
    const trees = await Promise.all([...ids].map((id) => ifExists(loadTree(id))));
    return { ...own, subagents: new Map(trees.flatMap((tree) => (tree ? [[tree.run.runId, tree]] : []))) };
  }

  return (/** @type {Frame[] | undefined} */ news) => {
    // A deleted record has too little left to say where it belonged.
    if (!news || news.some((frame) => "deleted" in frame)) known.clear();
    for (const frame of news ?? []) {
      known.delete(runOf(frame) ?? "");
      if (frame.type === "run" && !known.has(frame.run.runId)) known.delete(frame.run.parentRunId ?? "");
      // The URL may name the run by its object.
      if (runOf(frame) === known.get(rootId)?.run.runId) known.delete(rootId);
    }
    return loadTree(rootId);
  };
}
