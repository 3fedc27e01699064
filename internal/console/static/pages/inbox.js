// The questions that wait for a person, oldest first. Cards are only ever added at the end, and one that has been
// answered stays until the viewer clears it.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/draw.js";
import { plural } from "../lib/format.js";
import { runLink, taskLink } from "../lib/route.js";
import { questionBadge } from "../parts/answer.js";
import { button, empty, facts, heading, loaded, time } from "../parts/basics.js";
import { questionView } from "../parts/question.js";

/** @import {Question} from "../lib/questions.js" */
/** @import {Visit} from "../lib/visit.js" */

/** @param {Visit} visit @param {ReturnType<typeof import("../lib/waiting.js").followWaiting>} waiting */
export function inboxPage(visit, waiting) {
  const clear = () => {
    visit.questions.dropClosed();
    redraw();
  };
  return () => {
    const { all } = visit.questions;
    const canClear = waiting.value && all.some((question) => !question.isOpen);
    return h(
      "div.narrow",
      {},
      heading("Inbox", canClear && button("Clear answered", clear)),
      loaded(waiting, ({ more }) => [
        all.length === 0 &&
          empty("Nothing waits for you", "Tasks that need an approval or an answer will appear here."),
        all.map((question) => card(visit, question)),
        more > 0 && h("p.note", {}, `${plural(more, "more task")} will follow as you answer these.`),
      ]),
    );
  };
}

/** @param {Visit} visit @param {Question} question */
function card(visit, question) {
  const { namespace, id, toolName, runId, agentId, suspendedAt } = question.asked;
  return h(
    "article.card.asking",
    { key: question.key, "data-closed": !question.isOpen },
    h("header.title", {}, h("h2", {}, h("a", { href: taskLink(namespace, id) }, toolName)), questionBadge(question)),
    facts(
      runId && h("a", { href: runLink(namespace, runId) }, `Run of ${agentId}`),
      runId ? namespace : `${namespace}/${id}`,
      suspendedAt && time(suspendedAt),
    ),
    questionView(visit, question),
  );
}
