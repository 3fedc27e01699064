// What a suspended task asks, and the form that answers it. Its size is the same before and after the answer,
// so that nothing below it moves.

import { refuse } from "../lib/actions.js";
import { changed, h, submitted } from "../lib/dom.js";
import { draft, saveDraft } from "../lib/drafts.js";
import { redraw } from "../lib/draw.js";
import { field, readAnswer, textOf } from "../lib/json.js";
import { NoReply, refusedWith } from "../lib/request.js";
import { userSignal } from "../lib/session.js";
import { isDeliberate, isMoving } from "../lib/steady.js";
import { outcome } from "./answer.js";
import { remembered, section } from "./basics.js";
import { value } from "./value.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Question} from "../lib/questions.js" */
/** @import {Visit} from "../lib/visit.js" */

const MOVED = "This card had just moved, so nothing was sent. Read it, and press again.";

/** @param {Visit} visit @param {Question} question */
export function questionView(visit, question) {
  const mayAnswer = visit.viewer.may("patch", "backgroundtasks", question.asked.namespace);
  return h(
    "div.question",
    { key: question.key, "data-open": question.isOpen },
    asked(question.asked),
    mayAnswer && (question.isApproval ? approvalForm : answerForm)(visit, question),
    statusLine(question, visit.viewer.user, mayAnswer),
  );
}

const asked = remembered((/** @type {Task} */ { reason, toolName, args, suspendPayload }) => {
  const whole = { whole: true };
  if (reason !== "AwaitingApproval") {
    return [section("Question", value(suspendPayload, whole)), section("Arguments", value(args, whole))];
  }
  // A subagent's task asks on behalf of a tool further down, so the payload is what counts.
  const tool = textOf(field(suspendPayload, "tool"));
  return [
    section("Repeats an earlier task", value(field(suspendPayload, "repeats"))),
    section(tool === toolName ? "Arguments" : `Arguments for ${tool}`, value(field(suspendPayload, "args"), whole)),
  ];
});

/** The props of the field that holds a question's draft. @param {Question} question @param {string} name */
const draftField = ({ key, isOpen, sending }, name) => ({
  "aria-label": name,
  name: name.toLowerCase(),
  value: draft(key),
  readonly: sending || !isOpen,
  oninput: changed((text) => saveDraft(key, text)),
});

/** @param {Visit} visit @param {Question} question */
function approvalForm(visit, question) {
  const reason = () => draft(question.key).trim();
  return h(
    "form.answer",
    // Enter in the reason must not decide.
    { onsubmit: submitted(() => {}) },
    h("input", { ...draftField(question, "Reason"), placeholder: "Reason (optional)", autocomplete: "off" }),
    decider(visit, question, "button.danger", "Deny", () => question.send(() => "false", reason())),
    decider(visit, question, "button.primary", "Approve", () => question.send(() => "true", reason())),
  );
}

/** @param {Visit} visit @param {Question} question */
function answerForm(visit, question) {
  const send = () => question.send(() => readAnswer(draft(question.key)));
  return h(
    "form.answer",
    {},
    h("textarea", { ...draftField(question, "Answer"), rows: 1, placeholder: "Answer, in words or JSON" }),
    decider(visit, question, "button.primary", "Resume", send),
  );
}

/**
 * A button that answers. It keeps the focus when the question closes, so a second key press does nothing.
 * @param {Visit} visit
 * @param {Question} question
 * @param {string} selector
 * @param {string} text
 * @param {() => Promise<void>} send
 */
function decider(visit, question, selector, text, send) {
  const name = `${question.key} ${text}`;
  const isInert = () => question.sending || !question.isOpen;
  const onclick = async (/** @type {MouseEvent} */ click) => {
    if (click.detail > 1 || isInert()) return;
    if (!isDeliberate(name, click)) {
      question.refusal = new Error(MOVED);
      return redraw();
    }
    const user = userSignal();
    await send();
    if (user.aborted) return;
    if (question.sent && !question.wasLostBy(visit.viewer.user)) saveDraft(question.key, "");
    if (refusedWith(question.refusal, 403)) visit.viewer.reload();
    // The card that would have told of it is gone.
    if (visit.signal.aborted && question.refusal) refuse(`answer ${question.asked.toolName}`, question.refusal);
  };
  const state = { "data-decides": name, "data-moving": isMoving(name), "aria-disabled": isInert() && "true" };
  return h(selector, { type: "button", onclick, ...state }, text);
}

/** @param {Question} question @param {string} user @param {boolean | undefined} mayAnswer */
function statusLine(question, user, mayAnswer) {
  const { refusal, sending, isOpen } = question;
  /** @type {(tone: string, ...text: Child[]) => Child} */
  const line = (tone, ...text) =>
    h("p.outcome", { role: "status", "data-tone": tone, tabindex: tone !== "hint" && 0 }, text);
  if (!isOpen) {
    if (question.wasLostBy(user)) return line("problem", "Your answer was not taken. ", outcome(question));
    return line("done", outcome(question));
  }
  if (refusal instanceof NoReply)
    return line("problem", refusal.message, " This card will say if your answer arrived.");
  if (refusal) return line("problem", refusal.message);
  if (sending) return line("hint", "Sending…");
  if (mayAnswer === false) return line("hint", "You may not answer this: that takes patch on backgroundtasks.");
  return line(
    "hint",
    question.isApproval ? "The tool runs with exactly these arguments." : "Words are sent as a string.",
  );
}
