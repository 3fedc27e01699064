// The questions that a page has shown. A question never changes what it asks, and stays when it has been answered.

import { getTask, resumeTask } from "./api.js";
import { redraw } from "./draw.js";
import { asError, ifExists, refusedWith } from "./request.js";

/** @param {Task} task @param {number | undefined} number */
const answerTo = (task, number) => task.suspensions?.find((suspension) => suspension.number === number)?.answer;

/** @param {Task} task */
export const isAsking = (task) => task.status === "suspended" && !task.answeredBy && !answerTo(task, task.suspension);

/** Tells one suspension from every other, also from that of a later task with the same name. @param {Task} task */
const keyOf = (task) => `${task.recordId}/${task.suspension}`;

/** @param {Task} a @param {Task} b */
const haveSameName = (a, b) => a.namespace === b.namespace && a.id === b.id;

export class Question {
  /** The answer that stands. @type {Answer | undefined} */
  answer;
  /** @type {"deleted" | "replaced" | undefined} */
  fate;
  /** Why the viewer's latest answer was not taken. @type {Error | undefined} */
  refusal;
  sending = false;
  /** The gateway has accepted the viewer's answer. It also does so if the same one stands already. */
  sent = false;

  /** @param {Task} asked The whole record that is shown, and that an answer refers to. */
  constructor(asked) {
    this.key = keyOf(asked);
    this.asked = asked;
    this.isApproval = asked.reason === "AwaitingApproval";
    /** The latest record. */
    this.task = asked;
  }

  get isOpen() {
    return !this.answer && !this.fate && isAsking(this.task) && keyOf(this.task) === this.key;
  }

  /** Tells whether the viewer answered a closed question in vain. @param {string} user */
  wasLostBy(user) {
    if (refusedWith(this.refusal, 409)) return true;
    // A request that timed out may have been taken all the same.
    return Boolean(this.sent || this.refusal) && this.answer?.by !== user;
  }

  /** @param {Task} task A record with this task's name. @param {boolean} [deleted] */
  update(task, deleted) {
    if (task.recordId !== this.asked.recordId) {
      if (!deleted && task.createdAt >= this.asked.createdAt) this.fate = "replaced";
    } else if (deleted) {
      this.fate ??= "deleted";
    } else if (task.version >= this.task.version) {
      this.task = task;
      this.answer = answerTo(task, this.asked.suspension) ?? this.answer;
    }
  }

  /** @param {() => RawJson} data It may throw. @param {string} [reason] */
  async send(data, reason) {
    if (this.sending || !this.isOpen) return;
    [this.sending, this.refusal] = [true, undefined];
    redraw();
    try {
      this.update(await resumeTask(this.asked, data(), reason));
      this.sent = true;
    } catch (error) {
      this.refusal = asError(error);
      if (refusedWith(error, 404)) this.fate ??= "deleted";
      if (refusedWith(error, 409)) {
        this.answer ??= error.details.answer;
        if (error.details.reason === "Replaced") this.fate = "replaced";
      }
    }
    this.sending = false;
    redraw();
  }
}

export class Questions {
  /** In the order in which they came. @type {Map<string, Question>} */
  #shown = new Map();

  get all() {
    return [...this.#shown.values()];
  }

  /** The questions of a task, and of earlier ones with its name. @param {Task} task */
  of(task) {
    return this.all.filter(({ asked }) => haveSameName(asked, task));
  }

  /** @param {Task} task @param {boolean} [deleted] */
  update(task, deleted) {
    for (const question of this.of(task)) question.update(task, deleted);
  }

  /** Adds the questions that are new among some tasks, and updates the others. @param {Task[]} tasks */
  async add(tasks) {
    const isNew = (/** @type {Task} */ task) => isAsking(task) && !this.#shown.has(keyOf(task));
    for (const task of tasks) this.update(task);
    for (const task of await Promise.all(tasks.filter(isNew).map(whole))) {
      if (task && isNew(task)) this.#shown.set(keyOf(task), new Question(task));
    }
  }

  /** Finds out what became of the open questions that are not among some tasks. @param {Task[]} tasks */
  async checkMissing(tasks) {
    const listed = new Set(tasks.map(keyOf));
    for (const question of this.all.filter(({ isOpen, key }) => isOpen && !listed.has(key))) {
      const task = await ifExists(getTask(question.asked.namespace, question.asked.id));
      question.update(task ?? question.asked, !task);
    }
  }

  dropClosed() {
    for (const { key, isOpen } of this.all) if (!isOpen) this.#shown.delete(key);
  }
}

/**
 * Nobody should answer a preview. The whole record takes the place of the listed one altogether, since the task may
 * have moved on between the two.
 * @param {Task} task
 */
async function whole(task) {
  return task.argsPreview || task.suspendPayloadPreview ? ifExists(getTask(task.namespace, task.id)) : task;
}
