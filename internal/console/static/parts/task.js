// All about one task: its questions, arguments, attempts and result.

import { cancelTask, getTask } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, elapsed, plural, words } from "../lib/format.js";
import { OUTPUT_LIMIT, Output } from "../lib/output.js";
import { runLink, taskLink } from "../lib/route.js";
import { pastQuestions } from "./answer.js";
import { actionButton, badge, facts, label, loaded, remembered, section } from "./basics.js";
import { questionView } from "./question.js";
import { literal, value } from "./value.js";

/** @import {Visit} from "../lib/visit.js" */

/**
 * @param {Visit} visit
 * @param {AbortSignal} until
 * @param {{namespace: string, id: string, heading: "h1" | "h2"}} options
 */
export function taskPanel(visit, until, { namespace, id, heading }) {
  let output = new Output();
  /** @type {string | undefined} */
  let recordId;
  const load = async (/** @type {Frame[] | undefined} */ news) => {
    const task = await getTask(namespace, id);
    const isAnother = recordId !== undefined && recordId !== task.recordId;
    if (isAnother) output = new Output();
    recordId = task.recordId;
    // The watch brings new output, but the last of it may still be on its way when the task ends.
    await Promise.all([visit.questions.add([task]), (!news || isAnother || task.completedAt) && output.load(task)]);
    return task;
  };
  const isNews = (/** @type {Frame} */ frame) => frame.type === "task" && frame.task.id === id;
  const live = visit.live(load, isNews, { until });
  visit.listen((frame) => frame.type === "output" && frame.taskId === id && output.add(frame), until);

  return () => [
    !live.value && h(heading, {}, id),
    loaded(live, (task) => {
      const questions = visit.questions.of(task);
      const own = questions
        .filter(({ asked }) => asked.recordId === task.recordId)
        .map(({ asked }) => asked.suspension);
      return [
        header(visit, task, heading),
        questions.map((question) => questionView(visit, question)),
        task.status !== "suspended" && task.message && h(task.error ? "p.problem" : "p.note", {}, task.message),
        (own.length === 0 || task.subagentRunId) && argsOf(task),
        pastQuestions(task, own),
        attempts(task, output),
        resultOf(task),
        history(task),
      ];
    }),
  ];
}

const argsOf = remembered((/** @type {Task} */ task) => section("Arguments", value(task.args)));
const resultOf = remembered((/** @type {Task} */ task) => section("Result", value(task.result)));

/** @param {Visit} visit @param {Task} task @param {string} heading */
function header(visit, task, heading) {
  const { namespace, id, runId, retryOf, retriedAs } = task;
  const mayCancel = !task.completedAt && visit.viewer.may("patch", "backgroundtasks", namespace);
  const cancel = {
    name: `cancel task ${id}`,
    work: () => cancelTask(task),
    warning: "Cancel this task? That cannot be undone.",
  };
  return [
    h("header.title", {}, h(heading, {}, task.toolName), badge(task), mayCancel && actionButton("Cancel task", cancel)),
    facts(
      h("code", {}, `${namespace}/${id}`),
      elapsed(task),
      task.retryCount > 0 && plural(task.retryCount, "retry", "retries"),
      heading === "h1" && runId && h("a", { href: runLink(namespace, runId, { select: `task/${id}` }) }, "Run"),
      retryOf && h("a", { href: taskLink(namespace, retryOf) }, "Earlier try"),
      retriedAs && h("a", { href: taskLink(namespace, retriedAs) }, "Retried"),
    ),
  ];
}

/** Shows each attempt with its own output and error. @param {Task} task @param {Output} output */
function attempts(task, { byAttempt, droppedUpTo }) {
  const known = new Map(task.attempts?.map((attempt) => [attempt.number, attempt]));
  const numbers = [...new Set([...known.keys(), ...byAttempt.keys()])].sort((a, b) => a - b);
  const parts = numbers.map((number) => {
    const [attempt, text] = [known.get(number), byAttempt.get(number)];
    const { error, subagentRunId } = attempt ?? {};
    return h(
      "div.part.attempt",
      { key: `${task.recordId}/${number}` },
      h(
        "p.caption",
        {},
        number > 0 ? `Attempt ${number}` : "Output",
        attempt && label(attempt.outcome, words(attempt.outcome)),
        subagentRunId && h("a", { href: runLink(task.namespace, subagentRunId) }, "Subagent’s run"),
      ),
      text && h("div.log", { tabindex: 0 }, h("pre", {}, literal(text))),
      error && error.message !== task.message && h("p.problem", {}, error.message),
    );
  });
  const limit = plural(OUTPUT_LIMIT, "character");
  return [droppedUpTo > 0 && h("p.caution", {}, `Only the end of the output is shown, at least ${limit}.`), parts];
}

/** @param {Task} task */
function history({ history = [], createdAt }) {
  const since = (/** @type {string} */ at) => `+${duration(Date.parse(at) - Date.parse(createdAt))}`;
  const items = history.map(({ status, reason, at }) =>
    h(
      "li",
      { "data-status": status },
      words(reason),
      h("time", { datetime: at, title: new Date(at).toLocaleString() }, since(at)),
    ),
  );
  return section("History", items.length > 0 && h("ol.history", {}, items));
}
