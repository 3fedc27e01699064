// An agent's tokens by day, against its daily budget.

import { h } from "../lib/dom.js";
import { compact, DAY, plural } from "../lib/format.js";
import { time } from "./basics.js";

const DAYS = 14;

/** The days that a chart covers, in UTC and oldest first. */
export const chartDays = () =>
  Array.from({ length: DAYS }, (_, i) => new Date(Date.now() - (DAYS - 1 - i) * DAY).toISOString().slice(0, 10));

/** @param {string} day */
const dayName = (day) => new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {UsageRow[]} rows @param {Budget | undefined} budget */
export function usageChart(rows, budget) {
  const days = chartDays();
  // What subagents use on an agent's behalf counts against its budget.
  const used = new Map(rows.map((row) => [row.day, row.totalTokens + (row.subagentTokens ?? 0)]));
  const limit = budget?.tokensPerDay;
  const peak = Math.max(0, ...used.values());
  if (!limit && peak === 0) return h("p.note", {}, `No tokens were used in the last ${DAYS} days.`);
  const share = (/** @type {number} */ tokens) => `${(100 * tokens) / Math.max(1, peak, limit ?? 0)}%`;
  const columns = days.map((day) => {
    const tokens = used.get(day) ?? 0;
    const title = `${dayName(day)}: ${plural(tokens, "token")}`;
    const props = { style: { height: share(tokens) }, "data-over": limit !== undefined && tokens >= limit };
    return h("span.day", { key: day, role: "img", title, "aria-label": title }, tokens > 0 && h("span", props));
  });
  const line = limit
    ? h("span.limit", { style: { bottom: share(limit) } }, `Budget ${compact(limit)}`)
    : h("span.peak", { style: { bottom: "100%" } }, compact(peak));
  return h(
    "figure.chart",
    {},
    h("div.plot", {}, columns, line),
    h("div.days", { "aria-hidden": "true" }, h("span", {}, dayName(days[0] ?? "")), h("span", {}, "Today (UTC)")),
    h("figcaption", {}, caption(used.get(days.at(-1) ?? "") ?? 0, budget)),
  );
}

/** @param {number} today @param {Budget | undefined} budget */
function caption(today, budget) {
  if (!budget?.tokensPerDay) return `${plural(today, "token")} today, and no daily budget.`;
  const { usedTokens, tokensPerDay, spentUntil } = budget;
  return [
    `${usedTokens.toLocaleString("en")} of ${plural(tokensPerDay, "token")} in the last 24 hours.`,
    spentUntil && [" ", h("b.failures", {}, "The budget is spent."), " It has room again ", time(spentUntil), "."],
  ];
}
