// A thread as the chat shows it. Everything comes from the gateway, so a reload finds it as it was.

import { getThread, getTimeline, listMessages, listTasks, listTimelines } from "./api.js";
import { textOf } from "./json.js";
import { ifExists } from "./request.js";
import { Writing } from "./writing.js";

/** @import {Visit} from "./visit.js" */

/** What is loaded with each page of runs. */
const MESSAGES_PER_PAGE = 80;
const TASKS_PER_PAGE = 200;
const PROGRESS_LENGTH = 200;

export class Conversation {
  /** @type {Thread | undefined} */
  thread;
  /** By run id. @type {Map<string, Timeline>} */
  timelines = new Map();
  /** The messages whose runs are no longer kept. @type {Message[]} */
  messages = [];
  /** By name. @type {Map<string, Task>} */
  tasks = new Map();
  writing = new Writing();
  hasEarlier = false;
  /** Grows whenever something happens in the thread. */
  activity = 0;

  #pages = 1;
  /** The latest line of each task's output. @type {Map<string, string>} */
  #progress = new Map();

  /** @param {Visit} visit @param {string} namespace @param {string} threadId */
  constructor(visit, namespace, threadId) {
    this.visit = visit;
    this.namespace = namespace;
    this.threadId = threadId;
    visit.follow("runs", "tasks");
    visit.focusOn(namespace, { threadId });
    visit.listen((frame) => this.#take(frame));
    this.live = visit.live(
      (news) => this.#load(news),
      (frame) => this.#isOwn(frame),
    );
  }

  /** @param {Frame} frame */
  #isOwn(frame) {
    if (frame.type !== "run" && frame.type !== "task") return false;
    const record = frame.type === "run" ? frame.run : frame.task;
    return (
      record.namespace === this.namespace && (record.threadId === this.threadId || this.timelines.has(record.runId))
    );
  }

  /** @param {Frame} frame */
  #take(frame) {
    this.writing.take(frame);
    if (frame.type === "text" || this.#isOwn(frame)) this.activity++;
    if (frame.type !== "output" || !frame.taskId) return;
    const text = (this.#progress.get(frame.taskId) ?? "") + frame.text;
    this.#progress.set(frame.taskId, text.slice(text.trimEnd().lastIndexOf("\n") + 1).slice(-PROGRESS_LENGTH));
  }

  /** @param {Frame[]} [news] */
  async #load(news) {
    if (!news || !this.thread || news.some((frame) => "deleted" in frame)) {
      await Promise.all([this.#loadHistory(), this.#loadTasks()]);
      return this;
    }
    const ids = new Set(news.flatMap((frame) => (frame.type === "run" ? frame.run.runId : [])));
    const [timelines] = await Promise.all([
      Promise.all([...ids].map((id) => ifExists(getTimeline(this.namespace, id)))),
      news.some((frame) => frame.type === "task") && this.#loadTasks(),
    ]);
    for (const timeline of timelines) if (timeline) this.timelines.set(timeline.run.runId, timeline);
    return this;
  }

  async #loadHistory() {
    const { namespace, threadId } = this;
    const [thread, stored, ...pages] = await Promise.all([
      ifExists(getThread(namespace, threadId)),
      ifExists(listMessages(namespace, threadId, this.#pages * MESSAGES_PER_PAGE)),
      ...Array.from({ length: this.#pages }, (_, page) => listTimelines(namespace, threadId, page)),
    ]);
    const oldest = pages.at(-1);
    const since = (oldest?.hasMore && oldest.runs[0]?.run.createdAt) || "";
    this.thread = thread;
    this.timelines = new Map(
      pages.reverse().flatMap(({ runs }) => runs.map((timeline) => [timeline.run.runId, timeline])),
    );
    // A signal brought the model a task's outcome, which stands with the call.
    this.messages = (stored?.messages ?? []).filter(
      (said) => !said.runId && said.role !== "signal" && said.createdAt >= since,
    );
    this.hasEarlier = Boolean(oldest?.hasMore || stored?.hasMore);
  }

  async #loadTasks() {
    const query = { threadId: this.threadId, orderDirection: "desc", perPage: this.#pages * TASKS_PER_PAGE };
    const { tasks } = await listTasks(this.namespace, query);
    await this.visit.questions.add(tasks);
    this.tasks = new Map(tasks.reverse().map((task) => [task.id, task]));
  }

  showEarlier() {
    this.#pages++;
    this.live.reload();
  }

  /** The run that is in a turn, if any. */
  get current() {
    const open = [...this.timelines.values()].filter(({ run }) => !run.completedAt && run.status !== "pending");
    return open.find((timeline) => this.writing.turnsOf(timeline).some((turn) => !turn.finishedAt))?.run;
  }

  /** The latest line of a task's output. @param {Task} task */
  progress(task) {
    // What a subagent's task has stored is a chunk, and not a line.
    return this.#progress.get(task.id) ?? (task.subagentRunId ? "" : textOf(task.latestOutput));
  }
}
