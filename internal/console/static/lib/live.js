// A value from the gateway, which is loaded again whenever there is news of it.

import { redraw } from "./draw.js";
import { backoff, pause } from "./pause.js";
import { asError, mayPass } from "./request.js";

/** A load that takes this long makes the value count as stale. */
const SLOW_MS = 3000;
const LONGEST_GAP_MS = 1000;

/**
 * Loads a value. It gets the frames that have come since it last succeeded, or nothing if anything may have changed.
 * @template T
 * @typedef {(news?: Frame[]) => Promise<T>} Load
 */

/**
 * One load runs at a time, and news that comes during a load causes another, so the last load begins after the last
 * change. The value outlives a fault that may pass, but no refusal.
 * @template T
 */
export class Live {
  /** @type {T | undefined} */
  value;
  /** @type {Error | undefined} */
  error;
  slow = false;

  /** @type {Frame[] | undefined} */
  #news;
  #due = false;
  #running = false;
  #failures = 0;

  /** @param {AbortSignal} signal @param {Load<T>} load @param {number} [gapMs] The least time between two loads. */
  constructor(signal, load, gapMs = 80) {
    this.signal = signal;
    this.load = load;
    this.gapMs = gapMs;
  }

  /** @param {Frame} [frame] What has changed, if that is known. */
  async reload(frame) {
    if (frame) this.#news?.push(frame);
    else this.#news = undefined;
    this.#due = true;
    if (this.#running) return;
    this.#running = true;
    while (this.#due && !this.signal.aborted) {
      this.#due = false;
      const began = performance.now();
      await this.#loadOnce();
      // However much news there is, one value keeps a slow gateway busy for only part of the time.
      await pause(Math.max(this.gapMs, Math.min(performance.now() - began, LONGEST_GAP_MS)), this.signal);
    }
    this.#running = false;
  }

  async #loadOnce() {
    const news = this.#news;
    this.#news = [];
    const timer = setTimeout(() => {
      this.slow = true;
      redraw();
    }, SLOW_MS);
    try {
      this.value = await this.load(news);
      [this.error, this.#failures] = [undefined, 0];
    } catch (error) {
      [this.error, this.#news] = [asError(error), undefined];
      if (mayPass(error)) setTimeout(() => this.error && this.reload(), backoff(++this.#failures));
      else this.value = undefined;
    }
    clearTimeout(timer);
    this.slow = false;
    redraw();
  }

  /** Why the value that is shown may be out of date. */
  get trouble() {
    if (this.value !== undefined && this.error) return this.error.message;
    return this.slow ? "The gateway is slow to answer." : undefined;
  }
}
