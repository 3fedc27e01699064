// A task as it appears in a conversation.

import { h } from "../lib/dom.js";
import { elapsed } from "../lib/format.js";
import { taskLink } from "../lib/route.js";
import { pastQuestions } from "./answer.js";
import { badge, remembered } from "./basics.js";
import { questionView } from "./question.js";
import { inOneLine, literal, SUMMARY_LENGTH, valueOrStart } from "./value.js";

/** @import {Conversation} from "../lib/conversation.js" */

/** @param {Conversation} conversation @param {Task} task */
export function taskCard(conversation, task) {
  const { visit } = conversation;
  const questions = visit.questions.of(task);
  const progress = task.status === "running" && conversation.progress(task);
  const name = h("a", { href: taskLink(task.namespace, task.id) }, task.toolName);
  return h(
    "article.task.card",
    { key: task.id },
    h("header", {}, name, badge(task), h("small", {}, progress), h("span.length", {}, elapsed(task))),
    questions.length > 0 ? questions.map((question) => questionView(visit, question)) : askedBefore(task),
    outcomeOf(task),
  );
}

/** A task that had a question shows its arguments in full, as they were when it was answered. */
const askedBefore = remembered((/** @type {Task} */ task) => {
  if (task.suspensions?.length) return [valueOrStart(task.args, task.argsPreview), pastQuestions(task)];
  const brief = task.argsPreview?.start ?? inOneLine(task.args);
  return brief && h("p.brief", {}, literal(brief.slice(0, SUMMARY_LENGTH)));
});

const outcomeOf = remembered((/** @type {Task} */ task) => {
  if (task.error) return h("p.problem", {}, task.error.message);
  const result = valueOrStart(task.result, task.resultPreview);
  return result && h("div.part.result", { tabindex: 0 }, h("p.caption", {}, "Result"), result);
});
