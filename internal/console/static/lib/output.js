// A task's output. What is stored and what the watch brings overlap, and are joined by their ids.

import { getOutput } from "./api.js";

/** Characters that are kept at least, counted from the end. */
export const OUTPUT_LIMIT = 200_000;

export class Output {
  /** Pieces up to this id have been dropped. */
  droppedUpTo = 0;

  /** @type {Map<number, OutputPiece>} */
  #pieces = new Map();
  #size = 0;
  #cursor = 0;
  /** @type {Map<number, string> | undefined} */
  #texts;

  /** Gets what has been stored since the last load. @param {Task} task */
  async load(task) {
    for (let more = true; more; ) {
      const { output, hasMore } = await getOutput(task, this.#cursor);
      for (const piece of output) this.add(piece);
      [this.#cursor, more] = [output.at(-1)?.id ?? this.#cursor, hasMore];
    }
    return this;
  }

  /** @param {OutputPiece} piece */
  add(piece) {
    if (piece.id <= this.droppedUpTo || this.#pieces.has(piece.id)) return;
    this.#pieces.set(piece.id, piece);
    this.#size += piece.text.length;
    this.#texts = undefined;
    // Much goes at once, since each cut clears a selection.
    if (this.#size < 2 * OUTPUT_LIMIT) return;
    for (const { id, text } of this.#inOrder()) {
      if (this.#size - text.length < OUTPUT_LIMIT) break;
      this.#pieces.delete(id);
      [this.#size, this.droppedUpTo] = [this.#size - text.length, id];
    }
  }

  #inOrder() {
    return [...this.#pieces.values()].sort((a, b) => a.id - b.id);
  }

  /** The text of each attempt, by its number. */
  get byAttempt() {
    this.#texts ??= new Map(
      [...Map.groupBy(this.#inOrder(), ({ attempt }) => attempt ?? 0)].map(([attempt, pieces]) => [
        attempt,
        pieces.map(({ text }) => text).join(""),
      ]),
    );
    return this.#texts;
  }
}
