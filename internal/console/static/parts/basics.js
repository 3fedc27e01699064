// Small pieces that every page uses.

import { act, isUnderWay } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { relative, words } from "../lib/format.js";

/** @import {Child} from "../lib/dom.js" */

/** The reasons that say more than their status does. @type {Record<string, string>} */
const LABELS = { AwaitingApproval: "Needs approval", AwaitingResume: "Needs an answer", Denied: "Denied" };

/** @param {string} status Decides the colour. @param {string} text */
export const label = (status, text) => h("span.badge", { "data-status": status }, text);

/** @param {Work} record */
export const badge = ({ status, reason }) => label(status, LABELS[reason] ?? words(status));

/** @param {string} at */
export const time = (at) => h("time", { datetime: at, title: new Date(at).toLocaleString() }, relative(at));

/** @param {string} title @param {string} text */
export const empty = (title, text) => h("div.empty", {}, h("h2", {}, title), h("p", {}, text));

/** @param {Error | undefined} error */
export const problem = (error) => error && h("p.problem", { role: "alert" }, error.message);

/**
 * Shows a live value, or why there is none. The notices say when it is out of date, so that nothing moves for that.
 * @template T
 * @param {{value?: T, error?: Error}} live
 * @param {(value: T) => Child} view
 */
export function loaded({ value, error }, view) {
  if (value !== undefined) return view(value);
  return problem(error) ?? h("p.loading", {}, "Loading…");
}

/** @param {string} title @param {...Child} rest */
export const heading = (title, ...rest) => h("header.title", {}, h("h1", {}, title), rest);

/** A labelled part of a panel, if it has content. @param {string} title @param {Child} content */
export const section = (title, content, key = title) =>
  content && h("div.part", { key }, h("p.caption", {}, title), content);

/** A line of facts, parted by dots. @param {...Child} items */
export const facts = (...items) =>
  h(
    "p.facts",
    {},
    items.map((item) => item && h("span", {}, item)),
  );

/** @param {string} text @param {() => unknown} onclick @param {string} [selector] */
export const button = (text, onclick, selector = "button") =>
  h(selector, { type: "button", key: text, onclick: () => void onclick() }, text);

/**
 * A button that asks something of the gateway.
 * @param {string} text
 * @param {{name: string, work: () => Promise<unknown>, warning?: string}} action With a warning, it asks first.
 */
export function actionButton(text, { name, work, warning }) {
  const onclick = (/** @type {MouseEvent} */ click) => {
    // By the second half of a double click, the button may stand for the next run.
    if (click.detail < 2 && (!warning || confirm(warning))) act(name, work);
  };
  const props = { type: "button", key: name, onclick, "aria-disabled": isUnderWay(name) && "true" };
  return h(warning ? "button.danger" : "button", props, text);
}

/**
 * Makes a view only once for each object, which also spares the page the comparison.
 * @template {object} T
 * @param {(object: T) => Child} view
 * @returns {(object: T) => Child}
 */
export function remembered(view) {
  /** @type {WeakMap<T, Child>} */
  const views = new WeakMap();
  return (object) => {
    if (!views.has(object)) views.set(object, view(object));
    return views.get(object);
  };
}
