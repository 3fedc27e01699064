// The gateway's routes.

import { parse } from "./json.js";
import { send, stream } from "./request.js";

/** @import {Query} from "./request.js" */

export const ALL_NAMESPACES = "-";

/** @param {string} namespace @param {string[]} path @param {Query} [query] */
const get = async (namespace, path, query) => parse(await send(namespace, path, { query }));

/** @param {string} namespace @param {string[]} path @param {string} [body] @param {Query} [query] */
const post = async (namespace, path, body = "{}", query = {}) =>
  parse(await send(namespace, path, { method: "POST", body, query }));

/** @param {string} namespace @returns {Promise<Caller>} */
export const getCaller = (namespace) => get(namespace, ["me"]);

/**
 * The reply's keys are the agents' names, which parse could take for fields of users' JSON.
 * @param {string} namespace
 * @returns {Promise<Agent[]>}
 */
export const listAgents = async (namespace) => Object.values(JSON.parse(await send(namespace, ["agents"], {})));

/** @param {string} namespace @returns {Promise<Tool[]>} */
export const listTools = async (namespace) => (await get(namespace, ["tools"])).tools;

/** @param {string} namespace @returns {Promise<Trigger[]>} */
export const listTriggers = async (namespace) => (await get(namespace, ["triggers"])).triggers;

/** @param {string} namespace @param {Query} query @returns {Promise<UsageReport>} */
export const getUsage = (namespace, query) => get(namespace, ["usage"], query);

/** @param {string} namespace @param {Query} query @returns {Promise<{runs: Run[], total: number}>} */
export const listRuns = (namespace, query) => get(namespace, ["runs"], query);

/** @param {string} namespace @param {string} id @returns {Promise<Timeline>} */
export const getTimeline = (namespace, id) => get(namespace, ["runs", id, "timeline"]);

/** @param {Run} run @param {Query} query @returns {Promise<{requests: ModelRequest[], total: number}>} */
export const listRequests = (run, query) => get(run.namespace, ["runs", run.runId, "requests"], query);

/** @param {Run} run */
export const cancelRun = (run) => post(run.namespace, ["runs", run.runId, "cancel"]);

/** @param {Run} run @returns {Promise<Run>} */
export const retryRun = (run) => post(run.namespace, ["runs", run.runId, "retry"]);

/** Waits only until the run is accepted. @param {string} namespace @param {string} agent @param {object} request */
export async function startRun(namespace, agent, request) {
  const reply = stream(namespace, ["agents", agent, "stream-until-idle"], {
    method: "POST",
    body: JSON.stringify(request),
  });
  await reply.next();
  await reply.return();
}

/** @param {string} namespace @param {Query} query @returns {Promise<{tasks: Task[], total: number}>} */
export const listTasks = (namespace, query) => get(namespace, ["background-tasks"], query);

/** @param {string} namespace @param {string} id @returns {Promise<Task>} */
export const getTask = (namespace, id) => get(namespace, ["background-tasks", id, "record"]);

/** @param {Task} task @param {number} after @returns {Promise<{output: OutputPiece[], hasMore: boolean}>} */
export const getOutput = (task, after) => get(task.namespace, ["background-tasks", task.id, "output"], { after });

/** @param {Task} task */
export const cancelTask = ({ namespace, id, recordId }) =>
  post(namespace, ["background-tasks", id, "cancel"], "{}", { recordId });

/**
 * Answers the suspension that a record shows. The gateway refuses if the task has another by now, or is another.
 * @param {Task} task
 * @param {RawJson} data
 * @param {string} [reason]
 * @returns {Promise<Task>}
 */
export function resumeTask({ namespace, id, recordId, suspension }, data, reason) {
  const fields = JSON.stringify({ recordId, suspension, reason }).slice(1);
  return post(namespace, ["background-tasks", id, "resume"], `{"resumeData":${data},${fields}`);
}

/** @param {string} namespace @param {Query} query @returns {Promise<{threads: Thread[], total: number}>} */
export const listThreads = (namespace, query) => get(namespace, ["memory", "threads"], query);

/** @param {string} namespace @param {string} id @returns {Promise<Thread>} */
export const getThread = (namespace, id) => get(namespace, ["memory", "threads", id]);

/** @param {string} namespace @param {string} id */
export const deleteThread = (namespace, id) => send(namespace, ["memory", "threads", id], { method: "DELETE" });

/**
 * @param {string} namespace
 * @param {string} thread
 * @param {number} page
 * @returns {Promise<{runs: Timeline[], hasMore: boolean}>}
 */
export const listTimelines = (namespace, thread, page) =>
  get(namespace, ["memory", "threads", thread, "runs"], { page });

/**
 * @param {string} namespace
 * @param {string} thread
 * @param {number} perPage
 * @returns {Promise<{messages: Message[], hasMore: boolean}>}
 */
export const listMessages = (namespace, thread, perPage) =>
  get(namespace, ["memory", "threads", thread, "messages"], { perPage, markdown: true });
