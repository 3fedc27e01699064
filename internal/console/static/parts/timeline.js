// Draws rows of bars on one axis of time.

import { h } from "../lib/dom.js";
import { duration, ticks } from "../lib/format.js";
import { linkHere, param } from "../lib/route.js";
import { KINDS } from "../lib/spans.js";

/** @import {Bar, Row} from "../lib/spans.js" */

/** @param {Row} row */
const lastEnd = (row) => Math.max(...row.bars.map((bar) => bar.end));

/** @param {Row[]} rows @param {number} start When the run was created. */
export function timeline(rows, start) {
  const length = Math.max(1, ...rows.map((row) => lastEnd(row) - start));
  const share = (/** @type {number} */ ms) => `${(100 * Math.max(0, ms)) / length}%`;
  const marks = ticks(length);
  const axis = marks
    .filter((ms) => ms < 0.93 * length)
    .map((ms) => h("span", { style: { left: share(ms) } }, ms ? duration(ms) : "0"));

  const bar = (/** @type {Bar} */ { kind, start: from, end }) => {
    const title = `${KINDS[kind]}, ${duration(end - from)}`;
    return h("span.bar", {
      "data-kind": kind,
      role: "img",
      title,
      "aria-label": title,
      style: { left: share(from - start), width: share(end - from) },
    });
  };
  const line = (/** @type {Row} */ row) => {
    const selected = row.id === param("select");
    return h(
      "a.lane",
      {
        key: row.id,
        href: linkHere({ select: selected ? "" : row.id }),
        "aria-current": selected,
        "data-open": row.status === "running",
      },
      h(
        "span.label",
        { style: { "--depth": String(row.depth) }, "data-status": row.status },
        h("b", {}, row.label),
        row.note && h("small", { title: row.note }, row.note),
      ),
      h("span.track", {}, row.bars.map(bar)),
      h("span.length", {}, duration(lastEnd(row) - (row.bars[0]?.start ?? 0))),
    );
  };
  const drawn = new Set(rows.flatMap((row) => row.bars.map((bar) => String(bar.kind))));
  const legend = Object.entries(KINDS)
    .filter(([kind]) => drawn.has(kind))
    .map(([kind, label]) => h("li", {}, h("span.swatch", { "data-kind": kind }), label));
  return h(
    "section.timeline.card",
    { "aria-label": "Timeline", style: { "--tick": share(marks[1] ?? length) } },
    h("div.axis", { "aria-hidden": "true" }, h("span.track", {}, axis)),
    h("div", { onkeydown: moveFocus }, rows.map(line)),
    h("ul.legend", {}, legend),
  );
}

/** @param {KeyboardEvent & {target: HTMLElement}} event */
function moveFocus(event) {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
