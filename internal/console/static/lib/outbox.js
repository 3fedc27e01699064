// The viewer's messages from Enter until the conversation holds them. They are sent in order, and none is lost.

import { refuse } from "./actions.js";
import { getThread, startRun } from "./api.js";
import { draft, saveDraft } from "./drafts.js";
import { redraw } from "./draw.js";
import { asError, ifExists } from "./request.js";
import { newId } from "./route.js";
import { userSignal } from "./session.js";

/**
 * A message has its run's id, so to send it again after a lost reply starts no second run.
 * @typedef {{runId: string, text: string, accepted?: boolean, error?: string}} Outgoing
 */

const TITLE_LENGTH = 80;

export class Outbox {
  /** @type {Outgoing[]} */
  messages;
  #latest = Promise.resolve();
  #draftName;
  #sender = userSignal();

  /**
   * @param {{namespace: string, agent: string, threadId: string, user: string}} address
   * @param {AbortSignal} left Is aborted when the viewer leaves the chat.
   */
  constructor(address, left) {
    this.address = address;
    this.left = left;
    this.#draftName = `outbox ${address.namespace} ${address.threadId}`;
    /** @type {Outgoing[]} */
    const saved = JSON.parse(draft(this.#draftName) || "[]");
    this.messages = saved.map((message) => ({
      error: "The page was left before the gateway had answered.",
      ...message,
    }));
  }

  /** @param {string} text */
  add(text) {
    const message = { runId: newId(), text };
    this.messages.push(message);
    this.send(message);
  }

  /** @param {Outgoing} message */
  send(message) {
    message.error = undefined;
    this.#save();
    this.#latest = this.#latest.then(async () => {
      try {
        await this.#start(message);
        message.accepted = true;
      } catch (error) {
        message.error = asError(error).message;
      }
      if (this.#sender.aborted) return;
      if (message.error && this.left.aborted) {
        refuse(`send a message to ${this.address.agent}`, new Error(message.error));
      }
      this.#save();
    });
  }

  /** @param {Outgoing} message */
  async #start({ runId, text }) {
    const { namespace, agent, threadId, user } = this.address;
    const thread = await ifExists(getThread(namespace, threadId));
    const title = [...text.slice(0, 2 * TITLE_LENGTH)].slice(0, TITLE_LENGTH).join("");
    const memory = thread
      ? { thread: threadId, resource: thread.resourceId || undefined }
      : { thread: { id: threadId, title }, resource: user };
    this.#sender.throwIfAborted();
    await startRun(namespace, agent, { runId, messages: text, memory });
  }

  /** @param {(message: Outgoing) => boolean} matches */
  remove(matches) {
    if (!this.messages.some(matches)) return;
    this.messages = this.messages.filter((message) => !matches(message));
    this.#save();
  }

  #save() {
    const unsent = this.messages.filter(({ accepted }) => !accepted);
    saveDraft(this.#draftName, unsent.length > 0 ? JSON.stringify(unsent) : "");
    redraw();
  }
}
