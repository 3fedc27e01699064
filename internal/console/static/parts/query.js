// Searches and pages that are kept in the URL.

import { changed, h } from "../lib/dom.js";
import { linkHere, pageNumber, param, replace } from "../lib/route.js";

/** @import {Query} from "../lib/request.js" */
/** @import {Visit} from "../lib/visit.js" */

/**
 * Keeps the reply to a query from the URL fresh. The returned function notices a change of the query.
 * @template T
 * @param {Visit} visit
 * @param {() => Query} query
 * @param {(query: Query) => Promise<T>} load
 * @param {(frame: Frame) => boolean} isNews
 * @param {AbortSignal} [until]
 */
export function liveQuery(visit, query, load, isNews, until) {
  const key = () => JSON.stringify(query());
  let asked = key();
  const live = visit.live(async () => ({ key: key(), reply: await load(query()) }), isNews, { until });
  return () => {
    if (asked !== key()) live.reload();
    asked = key();
    // The reply to the previous query stands in for a moment, but must not pass for that to this one.
    const isWrong = live.value?.key !== asked && (live.error || live.slow);
    return { value: isWrong ? undefined : live.value?.reply, key: live.value?.key, error: live.error };
  };
}

/** The props of a field that applies as it is typed in. @param {string} name */
export const filterProps = (name) => ({
  name,
  value: param(name),
  oninput: changed((text) => replace(linkHere({ [name]: text, page: "" }))),
});

/** @param {string} name @param {string} text */
export const searchField = (name, text) =>
  h("input", { ...filterProps(name), type: "search", placeholder: text, "aria-label": text, autocapitalize: "off" });

/** @param {number} total @param {number} perPage */
export function pager(total, perPage) {
  const page = pageNumber();
  const pages = Math.max(1, Math.ceil(total / perPage));
  if (pages === 1 && page === 0) return undefined;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    page > 0 && h("a", { key: "previous", href: linkHere({ page: Math.min(page, pages) - 1 }) }, "Previous"),
    h("span", {}, `Page ${page + 1} of ${pages.toLocaleString("en")}`),
    page + 1 < pages && h("a", { key: "next", href: linkHere({ page: page + 1 }) }, "Next"),
  );
}
