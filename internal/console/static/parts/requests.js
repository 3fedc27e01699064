// What the model was sent in a run, if its Agent records that.

import { listRequests } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/draw.js";
import { duration } from "../lib/format.js";
import { pageNumber } from "../lib/route.js";
import { facts, loaded, remembered } from "./basics.js";
import { liveQuery, pager } from "./query.js";
import { value } from "./value.js";

const PER_PAGE = 10;

const bodyOf = remembered((/** @type {ModelRequest} */ request) => value(request.body));

/** @param {import("../lib/visit.js").Visit} visit @param {AbortSignal} until @param {Run} run */
export function requestsPanel(visit, until, run) {
  const current = liveQuery(
    visit,
    () => ({ page: pageNumber(), perPage: PER_PAGE }),
    (query) => listRequests(run, query),
    (frame) => frame.type === "run" && frame.run.runId === run.runId,
    until,
  );
  /** A body may be megabytes, so only those that have been opened are laid out. @type {Set<string>} */
  const opened = new Set();

  const entry = (/** @type {ModelRequest} */ request) => {
    const { turn, step, purpose, model, error, startedAt, durationMs, url } = request;
    const key = `${step} ${startedAt}`;
    const ontoggle = () => opened.add(key) && redraw();
    const title = `Turn ${turn}, ${purpose === "summary" ? "summary" : `step ${step}`}${error ? ", which failed" : ""}`;
    return h(
      "details.call",
      { key, ontoggle },
      h("summary", {}, title),
      facts(model, duration(durationMs), url),
      error && h("p.problem", {}, error.message),
      opened.has(key) && bodyOf(request),
    );
  };
  return () => [
    h("header.title", {}, h("h2", {}, "What the model was sent")),
    loaded(current(), ({ requests, total }) => [
      total === 0 &&
        h(
          "p.note",
          {},
          "Nothing is recorded. An Agent records its requests with ",
          h("code", {}, "recordRequests: true"),
          ".",
        ),
      requests.map(entry),
      pager(total, PER_PAGE),
    ]),
  ];
}
