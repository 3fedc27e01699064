// One run: its prompt, timeline and answer, and beside them the details of the chosen row.

import { h } from "../lib/dom.js";
import { elapsed, modelTrouble, plural } from "../lib/format.js";
import { link, linkHere, param, runLink } from "../lib/route.js";
import { Slot } from "../lib/slot.js";
import { failuresOf, rowsOf } from "../lib/spans.js";
import { treeLoader } from "../lib/tree.js";
import { Writing } from "../lib/writing.js";
import { badge, facts, heading, loaded, section, time } from "../parts/basics.js";
import { markdown } from "../parts/markdown.js";
import { requestsPanel } from "../parts/requests.js";
import { cancelButton, cancelWarning, cutShort, openTasks, retryButton, taskCounts } from "../parts/run.js";
import { taskPanel } from "../parts/task.js";
import { timeline } from "../parts/timeline.js";
import { turnPanel } from "../parts/turn.js";
import { folded } from "../parts/value.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Row} from "../lib/spans.js" */
/** @import {RunTree} from "../lib/tree.js" */
/** @import {Visit} from "../lib/visit.js" */

/** @param {Visit} visit @param {string} namespace @param {string} id */
export function runPage(visit, namespace, id) {
  visit.follow("runs", "tasks");
  visit.focusOn(namespace, { runId: id });
  const load = treeLoader(namespace, id, () => visit.viewer.may("list", "backgroundtasks", namespace) !== false);
  const live = visit.live(load, (frame) => frame.type === "run" || frame.type === "task");
  const writing = new Writing();
  visit.listen((frame) => writing.take(frame));
  /** @type {Slot<() => Child>} */
  const panels = new Slot();

  /** @param {Run} run @param {Row | undefined} row */
  function details(run, row) {
    const task = row?.task;
    if (task) {
      return panels.hold(row.id, (until) => taskPanel(visit, until, { namespace, id: task.id, heading: "h2" }))();
    }
    if (param("select") === "requests") return panels.hold(run.recordId, (until) => requestsPanel(visit, until, run))();
    panels.clear();
    return row && (row.turn ? turnPanel(row.turn, failuresOf(row.tree, row.turn)) : subagentPanel(row.tree));
  }

  return () => [
    !live.value && heading(id),
    loaded(live, (stored) => {
      const tree = { ...stored, turns: writing.turnsOf(stored) };
      const { run } = tree;
      const rows = rowsOf(tree);
      const chosen = rows.find((row) => row.id === param("select"));
      const detail = details(run, chosen);
      const close = h("a.close", { href: linkHere({ select: "", page: "" }), "aria-label": "Close" }, "×");
      return [
        header(visit, run),
        h(
          "div.split",
          {},
          h(
            "div.column",
            {},
            tree.prompt && h("div.card.panel", { key: "prompt" }, prompt(tree)),
            rows.length > 0 && timeline(rows, Date.parse(run.createdAt)),
            omitted(tree),
            answer(tree) && h("div.card.panel", { key: "answer" }, answer(tree)),
          ),
          detail && h("section.details.card.panel", { key: param("select"), "aria-label": "Details" }, close, detail),
        ),
      ];
    }),
  ];
}

/** @param {Visit} visit @param {Run} run */
function header(visit, run) {
  const { namespace, agentId, threadId, parentRunId, parentTaskId, retryOf, retriedAs } = run;
  const parent = parentRunId && runLink(namespace, parentRunId, { select: parentTaskId && `task/${parentTaskId}` });
  const follow = (/** @type {Run} */ successor) => location.assign(runLink(namespace, successor.runId));
  const warning = run.completedAt
    ? "Cancel this run’s open tasks? That cannot be undone."
    : cancelWarning(openTasks(run));
  return [
    heading(
      run.name,
      badge(run),
      retryButton(visit, run, follow),
      cancelButton(visit, run, run.completedAt ? "Cancel open tasks" : "Cancel run", warning),
    ),
    facts(
      `${namespace}/${agentId}`,
      time(run.createdAt),
      elapsed(run),
      plural(run.turns, "turn"),
      run.tasks.total > 0 && ["tasks: ", taskCounts(run)],
      plural(run.usage.totalTokens, "token"),
      parent && h("a", { href: parent }, "Parent run"),
      retryOf && h("a", { href: runLink(namespace, retryOf) }, "Earlier try"),
      retriedAs && h("a", { href: runLink(namespace, retriedAs) }, "Retried"),
      threadId && h("a", { href: link(["chat", namespace, agentId, threadId]) }, "Conversation"),
      h("a", { href: linkHere({ select: "requests", page: "" }) }, "Model requests"),
    ),
    message(run),
  ];
}

/** @param {Run} run */
function message({ status, reason, message, modelFailure, completedAt }) {
  if (modelFailure && !completedAt) return h("p.caution", {}, modelTrouble(modelFailure));
  if (status === "failed") return h("p.problem", {}, reason === "ModelError" && "The model failed: ", message);
  return message && h("p.note", {}, message);
}

/** @param {RunTree} tree */
const prompt = ({ prompt, files = [] }) =>
  section("Prompt", prompt && [folded("div.text", prompt), files.map((name) => h("p.note", {}, `File: ${name}`))]);

/** @param {RunTree} tree */
function answer({ run, turns }) {
  const said = (/** @type {Turn} */ turn) =>
    turn.steps.filter((step) => step.state !== "retracted" && step.markdown?.length);
  const turn = turns.findLast((turn) => said(turn).length > 0 || cutShort(turn));
  const content = turn && [said(turn).map((step) => markdown(step.markdown, String(step.id))), cutShort(turn)];
  return section(run.status === "completed" ? "Answer" : "Latest answer", content, "answer");
}

/** @param {RunTree} tree */
function omitted({ run, tasks }) {
  if (tasks.length >= run.tasks.total) return undefined;
  const all = h("a", { href: link(["tasks"], { runId: run.runId }) }, plural(run.tasks.total, "task"));
  return h("p.note", {}, `The timeline shows ${tasks.length} of `, all, ".");
}

/** @param {RunTree} tree */
function subagentPanel(tree) {
  const { run } = tree;
  return [
    h("header.title", {}, h("h2", {}, run.agentId), badge(run)),
    facts(h("a", { href: runLink(run.namespace, run.runId) }, "Open this run"), elapsed(run)),
    message(run),
    prompt(tree),
    answer(tree),
  ];
}
