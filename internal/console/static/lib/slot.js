// Gives a part of a page a life of its own.

/**
 * Holds a part of a page that has live values of its own, until a part with another key takes its place.
 * @template T
 */
export class Slot {
  /** @type {{key: string, closed: AbortController, part: T} | undefined} */
  #held;

  /** @param {string} key @param {(until: AbortSignal) => T} open */
  hold(key, open) {
    if (this.#held?.key !== key) {
      this.clear();
      const closed = new AbortController();
      this.#held = { key, closed, part: open(closed.signal) };
    }
    return this.#held.part;
  }

  clear() {
    this.#held?.closed.abort();
    this.#held = undefined;
  }
}
