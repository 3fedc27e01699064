// The page that lists runs or tasks.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/draw.js";
import { words } from "../lib/format.js";
import { linkHere, pageNumber, param } from "../lib/route.js";
import { button, empty, heading, loaded } from "./basics.js";
import { filterProps, liveQuery, pager, searchField } from "./query.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Query} from "../lib/request.js" */
/** @import {Visit} from "../lib/visit.js" */

const PER_PAGE = 50;
const TIMES = { fromDate: "From", toDate: "To" };

/**
 * @template {Work} T
 * @typedef {object} Listing
 * @property {"runs" | "tasks"} noun
 * @property {string[]} statuses
 * @property {Record<string, string>} fields The labels of the filters, by the API's names.
 * @property {string[]} columns
 * @property {(query: Query) => Promise<{records: T[], total: number}>} load
 * @property {(frame: Frame) => T | undefined} recordIn
 * @property {(record: T) => Child[]} cells
 */

/**
 * While the pointer or the focus is in the table, its rows change in place, and none comes or goes.
 * @template {Work} T
 * @param {Visit} visit
 * @param {Listing<T>} listing
 */
export function listPage(visit, { noun, statuses, fields, columns, load, recordIn, cells }) {
  visit.follow(noun);
  const current = liveQuery(
    visit,
    () => queryOf(fields),
    load,
    (frame) => Boolean(recordIn(frame)),
  );
  /** @type {Map<string, T>} */
  let shown = new Map();
  /** The query whose rows are shown. @type {string | undefined} */
  let shownKey;
  const update = (/** @type {T | undefined} */ record) => {
    const old = shown.get(record?.recordId ?? "");
    if (record && old && record.version >= old.version) shown.set(record.recordId, record);
  };
  visit.listen((frame) => "deleted" in frame || update(recordIn(frame)));
  const release = () => {
    shownKey = undefined;
    redraw();
  };

  return () => {
    const list = current();
    const records = list.value?.records ?? [];
    const isHeld = shownKey === list.key && document.querySelector(".list:hover, .list :focus-visible");
    if (isHeld) records.forEach(update);
    else [shown, shownKey] = [new Map(records.map((record) => [record.recordId, record])), list.key];
    const isBehind = records.length !== shown.size || records.some((record) => !shown.has(record.recordId));
    return [
      heading(words(noun), isBehind && button("Show the latest", release)),
      filters(statuses, fields),
      loaded(list, ({ total }) => [
        shown.size > 0
          ? table(columns, [...shown.values()], cells)
          : empty(`No ${noun}`, `Any ${noun} that match will appear here.`),
        pager(total, PER_PAGE),
      ]),
    ];
  };
}

/** @param {Record<string, string>} fields @returns {Query} */
function queryOf(fields) {
  const texts = ["status", ...Object.keys(fields)].map((name) => [name, param(name).trim()]);
  const times = Object.keys(TIMES).map((name) => [name, new Date(param(name)).toJSON()]);
  return { ...Object.fromEntries([...texts, ...times]), page: pageNumber(), perPage: PER_PAGE, orderDirection: "desc" };
}

/** @param {string[]} statuses @param {Record<string, string>} fields */
function filters(statuses, fields) {
  const chip = (/** @type {string} */ status) =>
    h(
      "a",
      { href: linkHere({ status, page: "" }), "aria-current": status === param("status") },
      words(status || "all"),
    );
  return h(
    "div.filters",
    {},
    h("nav.chips", { "aria-label": "Status" }, ["", ...statuses].map(chip)),
    Object.entries(fields).map(([name, text]) => searchField(name, text)),
    Object.entries(TIMES).map(([name, text]) =>
      h("label", {}, text, h("input", { ...filterProps(name), type: "datetime-local" })),
    ),
  );
}

/** @template {Work} T @param {string[]} columns @param {T[]} records @param {(record: T) => Child[]} cells */
function table(columns, records, cells) {
  const head = columns.map((column) => h("th", { scope: "col", "data-column": column }, column));
  const row = (/** @type {T} */ record) => cells(record).map((cell, i) => h("td", { "data-column": columns[i] }, cell));
  const body = records.map((record) => h("tr", { key: record.recordId }, row(record)));
  return h("table.list.card", { onpointerleave: redraw }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** A row's link, above a line of detail. @param {string} href @param {string} title @param {string} detail */
export const rowLink = (href, title, detail) => [h("a.row-link", { href }, title), h("small", {}, detail)];
