// One page's time on the screen. All that the page has loaded belongs to its visit, and goes with it.

import { ALL_NAMESPACES } from "./api.js";
import { Live } from "./live.js";
import { Questions } from "./questions.js";
import { Watch } from "./watch.js";

/** @import {Load} from "./live.js" */
/** @import {Viewer} from "./viewer.js" */
/** @import {Subscription} from "./watch.js" */

/** How often the page is loaded again for a viewer who may list what it shows, but not watch it. */
const POLL_MS = 2000;

/** The parameter and value that ask /watch for each topic, and the resource that guards it. */
const TOPICS = /** @type {const} */ ({
  questions: ["changes", "backgroundtasks"],
  tasks: ["changes", "backgroundtasks"],
  runs: ["changes", "agentruns"],
  agents: ["kinds", "agents"],
  tools: ["kinds", "tools"],
  agenttriggers: ["kinds", "agenttriggers"],
});

/** @typedef {keyof typeof TOPICS} Topic */

export class Visit {
  questions = new Questions();

  #closed = new AbortController();
  /** @type {Set<Topic>} */
  #topics = new Set();
  /** @type {Subscription["focus"]} */
  #focus;
  /** @type {Set<(frame: Frame) => void>} */
  #listeners = new Set();
  /** @type {Set<Live<unknown>>} */
  #values = new Set();
  /** @type {Watch | undefined} */
  #watch;
  #began = false;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.scope = viewer.scope;
    this.signal = this.#closed.signal;
    this.listen((frame) => frame.type === "task" && this.questions.update(frame.task, frame.deleted));
  }

  /** Asks for frames. It has no effect after start. @param {...Topic} topics */
  follow(...topics) {
    for (const topic of topics) this.#topics.add(topic);
  }

  /** Narrows runs and tasks to one conversation. @param {string} namespace @param {Subscription["focus"]} focus */
  focusOn(namespace, focus) {
    this.#focus = { ...focus, in: this.scope === ALL_NAMESPACES ? namespace : undefined };
  }

  /** @param {(frame: Frame) => unknown} listener @param {AbortSignal} [until] */
  listen(listener, until) {
    this.#listeners.add(listener);
    until?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /**
   * Keeps a value fresh. It is first loaded once the watch stands, so that no change can fall between the two.
   * @template T
   * @param {Load<T>} load
   * @param {(frame: Frame) => unknown} isNews
   * @param {{until?: AbortSignal, gapMs?: number}} [options]
   */
  live(load, isNews, { until = this.signal, gapMs } = {}) {
    const live = new Live(AbortSignal.any([this.signal, until]), load, gapMs);
    this.listen((frame) => (frame.type === "resync" ? live.reload() : isNews(frame) && live.reload(frame)), until);
    this.#values.add(live);
    until.addEventListener("abort", () => this.#values.delete(live));
    if (this.#began) live.reload();
    return live;
  }

  start() {
    const may = (/** @type {string} */ verb, /** @type {Topic} */ topic) => this.viewer.may(verb, TOPICS[topic][1]);
    const topics = [...this.#topics];
    const watched = topics.filter((topic) => may("watch", topic));
    const parameter = (/** @type {string} */ name) => watched.filter((topic) => TOPICS[topic][0] === name).join(",");
    const resync = () => this.#take({ type: "resync" });
    if (watched.length > 0) {
      const query = { changes: parameter("changes"), kinds: parameter("kinds"), snapshot: "false" };
      this.#watch = new Watch({ namespace: this.scope, query, focus: this.#focus, take: (frame) => this.#take(frame) });
      this.#watch.run(this.signal);
    } else {
      resync();
    }
    if (topics.some((topic) => may("list", topic) && !may("watch", topic))) {
      const timer = setInterval(resync, POLL_MS);
      this.signal.addEventListener("abort", () => clearInterval(timer));
    }
  }

  /** @param {Frame} frame */
  #take(frame) {
    // Whatever broke the connection may also have changed who the viewer is, or what they may do.
    if (frame.type === "resync" && (this.#began || this.#watch?.trouble)) this.viewer.reload();
    this.#began = true;
    for (const listener of this.#listeners) listener(frame);
  }

  /** Why the page may be out of date. */
  get trouble() {
    const values = [...this.#values];
    // A page that could load nothing shows why in place of its content.
    if (values.every(({ value, error }) => value === undefined && error)) return undefined;
    return this.#watch?.trouble ?? values.find((live) => live.trouble)?.trouble;
  }

  close() {
    this.#closed.abort();
  }
}
