// The steps that a model is writing, which the gateway sends as blocks of Markdown.

export class Writing {
  /** By run and step. @type {Map<string, TextFrame>} */
  #steps = new Map();

  /** @param {Frame} frame */
  take(frame) {
    if (frame.type !== "text") return;
    const key = `${frame.runId}/${frame.stepId}`;
    const kept = this.#steps.get(key)?.blocks.slice(0, frame.from) ?? [];
    this.#steps.set(key, { ...frame, blocks: [...kept, ...frame.blocks] });
  }

  /**
   * Returns a run's turns with the latest text. A step that the timeline lacks so far goes last.
   * @param {Timeline} timeline
   * @returns {Turn[]}
   */
  turnsOf({ run, turns }) {
    const unplaced = new Map(
      [...this.#steps.values()].filter(({ runId }) => runId === run.runId).map((f) => [f.stepId, f]),
    );
    const merged = turns.map((turn) => ({
      ...turn,
      steps: turn.steps.map((step) => {
        const latest = unplaced.get(step.id);
        unplaced.delete(step.id);
        return latest && step.state === "streaming" ? { ...step, markdown: latest.blocks } : step;
      }),
    }));
    if (run.completedAt || unplaced.size === 0) return merged;

    /** @type {Step[]} */
    const steps = [...unplaced.values()].map(({ stepId, startedAt, blocks }) => {
      return { id: stepId, startedAt, markdown: blocks, state: "streaming", calls: [] };
    });
    const last = merged.at(-1);
    if (last && !last.finishedAt) last.steps.push(...steps);
    else merged.push({ number: (last?.number ?? 0) + 1, startedAt: steps[0]?.startedAt, steps });
    return merged;
  }
}
