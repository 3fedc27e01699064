// The tab's one lasting connection, on which the gateway says what has changed.

import { redraw } from "./draw.js";
import { parse } from "./json.js";
import { backoff, pause } from "./pause.js";
import { asError, Refusal, refusedWith, stream } from "./request.js";
import { announce, mustYield, tabs } from "./tabs.js";

/** @import {Query} from "./request.js" */

/** How often a tab that has given up its connection looks for itself. */
const YIELDED_MS = 30_000;

/**
 * @typedef {object} Subscription
 * @property {string} namespace
 * @property {Query} query
 * @property {{runId?: string, taskId?: string, threadId?: string, in?: string}} [focus] What to get text and output of.
 * @property {(frame: Frame) => void} take It gets a resync whenever changes may have been missed.
 */

export class Watch {
  /** Why there is no connection. @type {string | undefined} */
  trouble;

  #failures = 0;
  #cursor = "";
  /** The run or task in focus does not exist, so the watch goes without it until it does. */
  #focusIsMissing = false;
  /** Ends the current connection, or the wait for the next. */
  #attempt = new AbortController();

  /** @param {Subscription} subscription */
  constructor(subscription) {
    this.subscription = subscription;
  }

  /** Connects again and again, until the signal is aborted. @param {AbortSignal} closed */
  async run(closed) {
    let yielded = false;
    const restart = () => this.#attempt.abort();
    closed.addEventListener("abort", restart);
    tabs.addEventListener("change", () => mustYield() !== yielded && restart(), { signal: closed });
    // A connection that the network has dropped could otherwise look alive until a heartbeat is missed.
    for (const type of ["online", "offline"]) addEventListener(type, restart, { signal: closed });

    while (!closed.aborted) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      yielded = mustYield();
      const waitMs = yielded ? YIELDED_MS : await this.#connect(signal);
      // Without a connection the page still shows what it can get, and learns whether it may.
      if (waitMs > 0) this.subscription.take({ type: "resync" });
      await pause(waitMs, signal);
    }
  }

  /** Reads one connection to its end, and returns how long to wait before the next. @param {AbortSignal} signal */
  async #connect(signal) {
    announce();
    try {
      await this.#read(signal);
      throw new Error("The gateway closed the connection.");
    } catch (error) {
      if (signal.aborted) return 0;
      if (refusedWith(error, 404) && this.subscription.focus && !this.#focusIsMissing) {
        this.#focusIsMissing = true;
        return 0;
      }
      this.trouble = asError(error).message;
      redraw();
      return backoff(this.#failures++);
    }
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    const { namespace, focus, take } = this.subscription;
    const query = { ...this.subscription.query, ...(!this.#focusIsMissing && focus), lastEventId: this.#cursor };
    /** @type {number | undefined} */
    let silenceMs;
    let rest = "";
    for await (const text of stream(namespace, ["watch"], { query, signal, silenceMs: () => silenceMs })) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        if (!line.startsWith("data: ")) continue;
        /** @type {Frame} */
        const frame = parse(line.slice("data: ".length));
        if (frame.type === "error") throw new Refusal(frame.status, frame.message);
        if (frame.type === "output") this.#cursor = String(frame.id);
        if (frame.type === "ready") {
          // Two heartbeats may be missed, and a busy browser is given a second more.
          [this.trouble, this.#failures, silenceMs] = [undefined, 0, 2 * frame.heartbeatMs + 1000];
        }
        take(frame.type === "ready" ? { type: "resync" } : frame);
        this.#noteFocus(frame);
        redraw();
      }
    }
  }

  /**
   * Connects again once the missing run or task has appeared. A connection follows the record that had the name when
   * it began, so one that takes the place of a deleted one needs a new connection too.
   * @param {Frame} frame
   */
  #noteFocus(frame) {
    if (frame.type !== "run" && frame.type !== "task") return;
    const { runId, taskId } = this.subscription.focus ?? {};
    const isFocus = frame.type === "run" ? frame.run.runId === runId : frame.task.id === taskId;
    if (!isFocus) return;
    const hasAppeared = this.#focusIsMissing && !frame.deleted;
    this.#focusIsMissing = Boolean(frame.deleted);
    if (hasAppeared) this.#attempt.abort();
  }
}
