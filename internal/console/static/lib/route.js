// The viewer's place is all in the URL's fragment, such as #/runs/default/first?select=…, so it can be shared and
// reloaded.

import { ALL_NAMESPACES } from "./api.js";
import { redraw } from "./draw.js";
import { queryString } from "./request.js";

/** @import {Query} from "./request.js" */

function current() {
  const [, path = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { path: path.split("/").filter(Boolean), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function path() {
  try {
    return current().path.map(decodeURIComponent);
  } catch {
    return current().path;
  }
}

/** @param {string} name */
export const param = (name) => current().query[name] ?? "";

/** The number of a list's page, from 0. Anything that is not one means the first. @param {string} [name] */
export const pageNumber = (name = "page") => (/^\d{1,6}$/.test(param(name)) ? Number(param(name)) : 0);

/** The namespace that lists cover. Unless that is all of them, the page of a run, task or chat is in its own. */
export const scope = () => (param("namespace") ? (path()[1] ?? param("namespace")) : ALL_NAMESPACES);

/** Links to a page in the same scope. @param {string[]} to @param {Query} [query] */
export const link = (to, query) =>
  `#/${to.map(encodeURIComponent).join("/")}${queryString({ namespace: param("namespace"), ...query })}`;

/** Links to this page with some parameters changed. @param {Query} changes */
export const linkHere = (changes) => link(path(), { ...current().query, ...changes });

/** @param {string} namespace @param {string} id @param {Query} [query] */
export const runLink = (namespace, id, query) => link(["runs", namespace, id], query);

/** @param {string} namespace @param {string} id */
export const taskLink = (namespace, id) => link(["tasks", namespace, id]);

/** Goes to a link at once, and adds nothing to the history. @param {string} href */
export function replace(href) {
  history.replaceState(history.state, "", href);
  redraw();
}

/** A name for a thread or run. randomUUID would need HTTPS. */
export const newId = () =>
  `chat-${[...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("")}`;
