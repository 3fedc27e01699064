// Turns a run's records into the rows and bars of its timeline.

import { endOf, plural } from "./format.js";
import { callsOf, subagentRunsOf } from "./tree.js";

/** @import {RunTree} from "./tree.js" */

/** What each kind of bar stands for. */
export const KINDS = {
  turn: "Turn",
  running: "Task",
  subagent: "Subagent",
  suspended: "Waiting for a person",
  pending: "Queued or backing off",
  "model-failed": "The model failed",
  failed: "Failed",
  cancelled: "Cancelled",
};

/** @typedef {keyof typeof KINDS} Kind */
/** @typedef {{kind: Kind, start: number, end: number}} Bar */
/**
 * @typedef {object} Row A turn, a task, or else the run of a subagent.
 * @property {string} id
 * @property {string} label
 * @property {string} [note]
 * @property {string} status
 * @property {number} depth
 * @property {Bar[]} bars
 * @property {RunTree} tree
 * @property {Turn} [turn]
 * @property {Task} [task]
 */

/** @param {Kind} kind @param {string} start @param {string | undefined} end @param {Work} owner @returns {Bar} */
const bar = (kind, start, end, owner) => ({
  kind,
  start: Date.parse(start),
  end: Math.min(end ? Date.parse(end) : Number.POSITIVE_INFINITY, endOf(owner)),
});

/** @param {Bar} a @param {Bar} b */
const byStart = (a, b) => a.start - b.start || a.end - b.end;

/**
 * Each subagent's rows follow the row that started it.
 * @param {RunTree} tree
 * @param {number} [depth]
 * @returns {Row[]}
 */
export function rowsOf(tree, depth = 0) {
  const below = (/** @type {string} */ id) => {
    const subagent = tree.subagents.get(id);
    return subagent ? [subagentRow(subagent, depth + 1), ...rowsOf(subagent, depth + 2)] : [];
  };
  const ofTasks = new Set(tree.tasks.flatMap(subagentRunsOf));
  const turns = tree.turns.map((turn) => {
    const called = callsOf(turn).flatMap((call) => call.subagentRunIds ?? []);
    return [turnRow(tree, turn, depth), ...called.filter((id) => !ofTasks.has(id)).flatMap(below)];
  });
  const tasks = tree.tasks.map((task) => [taskRow(tree, task, depth), ...subagentRunsOf(task).flatMap(below)]);
  const start = (/** @type {Row[]} */ [row]) => row?.bars[0]?.start ?? 0;
  return [...turns, ...tasks].sort((a, b) => start(a) - start(b)).flat();
}

/** @param {string} status @param {Kind} otherwise @returns {Kind} */
const kindOf = (status, otherwise) => (status === "failed" || status === "cancelled" ? status : otherwise);

/** @param {RunTree} tree @param {number} depth @returns {Row} */
function subagentRow(tree, depth) {
  const { run } = tree;
  return {
    id: `run/${run.runId}`,
    label: run.agentId,
    note: run.parentAttempt ? `attempt ${run.parentAttempt}` : undefined,
    status: run.status,
    bars: [bar(kindOf(run.status, "subagent"), run.createdAt, run.completedAt, run)],
    depth,
    tree,
  };
}

/** @param {Timeline} timeline @param {Turn} turn */
export const failuresOf = (timeline, turn) => timeline.modelFailures.filter((failure) => failure.turn === turn.number);

/** @param {RunTree} tree @param {Turn} turn @param {number} depth @returns {Row} */
function turnRow(tree, turn, depth) {
  const { run } = tree;
  const failures = failuresOf(tree, turn);
  const tries = failures.flatMap(({ startedAt, failedAt, retryAt }) => [
    bar("model-failed", startedAt, failedAt, run),
    ...(retryAt ? [bar("pending", failedAt, retryAt, run)] : []),
  ]);
  // A step that broke off is drawn as the try that failed.
  const failedIn = (/** @type {Step} */ step) =>
    failures.some(({ startedAt, failedAt }) => startedAt <= step.startedAt && step.startedAt <= failedAt);
  const steps = turn.steps
    .filter((step) => step.state !== "retracted" && !(step.state === "stopped" && failedIn(step)))
    .map((step) =>
      bar(kindOf(step.state === "stopped" ? run.status : "", "turn"), step.startedAt, step.finishedAt, run),
    );
  const bars = [...tries, ...steps].sort(byStart);
  const isWhole =
    turn.finishedAt && (turn !== tree.turns.at(-1) || !["error", "abort"].includes(turn.finishReason ?? ""));
  const status = isWhole ? "turn" : run.status;
  return {
    id: `turn/${run.runId}/${turn.number}`,
    label: `Turn ${turn.number}`,
    note: turnNote(turn, failures.length),
    bars: bars.length > 0 ? bars : [bar(kindOf(status, "turn"), turn.startedAt ?? run.createdAt, turn.finishedAt, run)],
    status,
    depth,
    tree,
    turn,
  };
}

/** Names the calls that have no row of their own. @param {Turn} turn @param {number} failures */
function turnNote(turn, failures) {
  const tools = callsOf(turn).flatMap((call) => (call.taskId ? [] : call.toolName));
  return [...(failures > 0 ? [`model failed ${failures}×`] : []), ...new Set(tools)].join(", ");
}

/** @param {RunTree} tree @param {Task} task @param {number} depth @returns {Row} */
function taskRow(tree, task, depth) {
  const retries = task.retryCount > 0 ? plural(task.retryCount, "retry", "retries") : undefined;
  const ending = task.completedAt && task.status !== "completed" ? task.status.replace("_", " ") : undefined;
  return {
    id: `task/${task.id}`,
    label: task.toolName,
    note: [ending, retries].filter(Boolean).join(", "),
    status: task.status,
    bars: withEnding(
      task,
      withWaits(task, (task.attempts ?? task.suspensions) ? activity(task) : storedActivity(task)),
    ),
    depth,
    tree,
    task,
  };
}

/** The bars of a task's attempts and suspensions. @param {Task} task */
function activity(task) {
  const attempts = (task.attempts ?? []).map(({ outcome, subagentRunId, startedAt, endedAt }) =>
    bar(kindOf(outcome, subagentRunId ? "subagent" : "running"), startedAt, endedAt, task),
  );
  const suspensions = (task.suspensions ?? []).map(({ suspendedAt, answer }) => {
    const next = task.attempts?.find(({ startedAt }) => startedAt > suspendedAt);
    return bar("suspended", suspendedAt, answer?.at ?? next?.startedAt, task);
  });
  return [...attempts, ...suspensions].sort(byStart);
}

/** The same for a task that an earlier release stored, which has only its changes of status. @param {Task} task */
function storedActivity(task) {
  return (task.history ?? []).flatMap(({ status, at }, i, history) => {
    const next = history[i + 1];
    const outcome = next?.reason === "BackingOff" ? "failed" : (next?.status ?? "");
    if (status === "running") return [bar(kindOf(outcome, "running"), at, next?.at, task)];
    return status === "suspended" ? [bar(status, at, next?.at, task)] : [];
  });
}

/** Fills the gaps between a task's bars. @param {Task} task @param {Bar[]} bars */
function withWaits(task, bars) {
  /** @type {(start: number, end: number) => Bar[]} */
  const wait = (start, end) => (end > start ? [{ kind: "pending", start, end }] : []);
  const created = Date.parse(task.createdAt);
  const filled = bars.flatMap((next, i) => [...wait(bars[i - 1]?.end ?? created, next.start), next]);
  return [...filled, ...wait(bars.at(-1)?.end ?? created, endOf(task))];
}

/** Marks a failure or cancel that came outside any attempt, such as a denial. @param {Task} task @param {Bar[]} bars */
function withEnding(task, bars) {
  const kind = kindOf(task.status === "timed_out" ? "failed" : task.status, "pending");
  const isShown = bars.length > 0 && (kind === "pending" || bars.at(-1)?.kind === kind);
  return isShown ? bars : [...bars, { kind, start: endOf(task), end: endOf(task) }];
}
