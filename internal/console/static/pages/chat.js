// A conversation with one agent.

import { deleteThread } from "../lib/api.js";
import { Conversation } from "../lib/conversation.js";
import { changed, h, submitted } from "../lib/dom.js";
import { draft, saveDraft } from "../lib/drafts.js";
import { redraw, redrawNow } from "../lib/draw.js";
import { Outbox } from "../lib/outbox.js";
import { link, runLink } from "../lib/route.js";
import { notingMoves } from "../lib/steady.js";
import { actionButton, button, empty, heading, loaded } from "../parts/basics.js";
import { messages, outgoing } from "../parts/messages.js";
import { cancelButton, cancelWarning, openTasks } from "../parts/run.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Visit} from "../lib/visit.js" */

/** Within this many pixels of the end, the viewer counts as being there. */
const NEAR_END = 40;

/** The messages lie in a reversed column, whose end is at 0. */
const scrollToEnd = () => notingMoves(() => document.querySelector(".scroll")?.scrollTo(0, 0));

/** @param {Visit} visit @param {string} namespace @param {string} agent @param {string} threadId */
export function chatPage(visit, namespace, agent, threadId) {
  const conversation = new Conversation(visit, namespace, threadId);
  const outbox = new Outbox({ namespace, agent, threadId, user: visit.viewer.user }, visit.signal);
  /** The conversation's activity when the viewer scrolled away from its end. @type {number | undefined} */
  let seen;
  const onscroll = (/** @type {{target: HTMLElement}} */ { target }) => {
    seen = target.scrollTop > -NEAR_END ? undefined : (seen ?? conversation.activity);
    redraw();
  };

  const history = () => {
    const { hasEarlier, timelines, messages: stored } = conversation;
    const isNew = timelines.size + stored.length + outbox.messages.length === 0;
    return [
      hasEarlier && button("Show earlier messages", () => conversation.showEarlier(), "button.quiet"),
      isNew && empty(`Say something to ${agent}`, "You can keep talking while its tasks run."),
      messages(conversation, outbox),
    ];
  };
  return () => {
    outbox.remove(({ runId }) => conversation.timelines.has(runId));
    const hasNews = seen !== undefined && (seen < conversation.activity || outbox.messages.some(({ error }) => error));
    // A message from before a reload may turn out to have arrived.
    const isLoading = !conversation.live.value && !conversation.live.error;
    const unsent = outbox.messages.map((message) => !(isLoading && message.error) && outgoing(outbox, message));
    return h(
      "div.chat",
      {},
      header(conversation, agent),
      h(
        "div.scroll",
        { tabindex: 0, role: "region", "aria-label": "Messages", onscroll },
        h("div.messages", {}, loaded(conversation.live, history), unsent),
      ),
      h(
        "div.news",
        { role: "status" },
        seen !== undefined &&
          (hasNews ? button("New messages ↓", scrollToEnd, "button.primary") : button("Latest ↓", scrollToEnd)),
      ),
      visit.viewer.may("create", "agentruns", namespace) === false
        ? h("p.note", {}, "You may not send messages here: that takes create on agentruns.")
        : composer(outbox, stopButton(conversation)),
    );
  };
}

/** @param {Conversation} conversation @param {string} agent */
function header({ visit, namespace, threadId, thread, timelines }, agent) {
  const latest = [...timelines.keys()].at(-1);
  const deletion = {
    name: `delete the conversation with ${agent}`,
    work: () => deleteThread(namespace, threadId).then(() => visit.signal.aborted || location.replace(link(["chat"]))),
    warning: "Delete this conversation with its runs and tasks? That cannot be undone.",
  };
  return heading(
    agent,
    // An approver must see where a tool would run, and the top bar then does not say.
    visit.scope !== namespace && h("span.note", {}, namespace),
    h("a", { href: link(["chat"]) }, "All chats"),
    latest && h("a", { key: "timeline", href: runLink(namespace, latest) }, "Timeline"),
    thread && visit.viewer.may("delete", "threads", namespace) && actionButton("Delete", deletion),
  );
}

/**
 * Stops the answer that is being written, and not a message that waits behind it.
 * @param {Conversation} conversation
 */
function stopButton({ visit, current: run }) {
  return run && cancelButton(visit, run, "Stop", openTasks(run) > 0 ? cancelWarning(openTasks(run)) : undefined);
}

/** @param {Outbox} outbox @param {Child} stop */
function composer(outbox, stop) {
  const { namespace, threadId, agent } = outbox.address;
  const name = `message ${namespace} ${threadId}`;
  const send = () => {
    if (!draft(name).trim()) return;
    outbox.add(draft(name));
    saveDraft(name, "");
    // The field must be empty before the next key press.
    redrawNow();
    scrollToEnd();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  };
  return h(
    "form.composer",
    { onsubmit: submitted(send) },
    h("textarea", {
      rows: 1,
      placeholder: `Message ${agent}`,
      "aria-label": "Message",
      value: draft(name),
      oninput: changed((text) => saveDraft(name, text)),
      onkeydown,
      autofocus: true,
    }),
    stop,
    h("button.primary", {}, "Send"),
  );
}
