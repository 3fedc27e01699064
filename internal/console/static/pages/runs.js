// The list of runs.

import { listRuns } from "../lib/api.js";
import { elapsed, words } from "../lib/format.js";
import { runLink } from "../lib/route.js";
import { badge, time } from "../parts/basics.js";
import { listPage, rowLink } from "../parts/list.js";
import { taskCounts } from "../parts/run.js";
import { SUMMARY_LENGTH } from "../parts/value.js";

/** @param {import("../lib/visit.js").Visit} visit */
export function runsPage(visit) {
  return listPage(visit, {
    noun: "runs",
    statuses: ["pending", "running", "suspended", "completed", "failed", "cancelled"],
    fields: { search: "Name", agentId: "Agent", threadId: "Thread" },
    columns: ["Run", "Status", "Summary", "Tasks", "Duration", "Created"],
    load: (query) => listRuns(visit.scope, query).then(({ runs, total }) => ({ records: runs, total })),
    recordIn: (frame) => (frame.type === "run" ? frame.run : undefined),
    cells,
  });
}

/** @param {Run} run */
function cells(run) {
  const answer = run.status === "completed" && (run.text || run.textPreview?.start);
  return [
    rowLink(runLink(run.namespace, run.runId), run.agentId, `${run.namespace}/${run.name}`),
    badge(run),
    (answer || run.message || words(run.reason)).slice(0, SUMMARY_LENGTH),
    taskCounts(run),
    elapsed(run),
    time(run.createdAt),
  ];
}
