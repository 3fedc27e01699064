// Where a chat begins: the agents to talk to, and the conversations to take up again.

import { listAgents, listThreads } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, pageNumber, param } from "../lib/route.js";
import { empty, facts, heading, label, loaded, time } from "../parts/basics.js";
import { liveQuery, pager, searchField } from "../parts/query.js";

const PER_PAGE = 20;

/** @param {import("../lib/visit.js").Visit} visit */
export function chatsPage(visit) {
  const { scope, viewer } = visit;
  visit.follow("agents", "runs");
  const agents = visit.live(
    () => listAgents(scope),
    (frame) => frame.type === "object",
  );
  const order = { "orderBy[field]": "updatedAt", firstResourceId: viewer.user };
  const threads = liveQuery(
    visit,
    () => ({ ...order, search: param("search").trim(), page: pageNumber(), perPage: PER_PAGE, previews: true }),
    (query) => listThreads(scope, query),
    (frame) => frame.type === "run",
  );
  /** @type {ReturnType<typeof threads> | undefined} */
  let shown;
  const steady = () => {
    const latest = threads();
    // The order holds still while the pointer is on it.
    const isHeld = latest.value && latest.key === shown?.key && document.querySelector(".threads:hover");
    if (!shown || !isHeld) shown = latest;
    return shown;
  };
  const rows = (/** @type {Thread[]} */ list) => list.map((thread) => threadRow(thread, viewer.user));
  return () =>
    h(
      "div.narrow",
      {},
      heading("Chat"),
      loaded(agents, (list) =>
        list.length > 0
          ? h("div.agents", {}, list.map(agentCard))
          : empty("No agents", "Apply an Agent, and it will appear here."),
      ),
      h("header.title.subtitle", {}, h("h2", {}, "Conversations"), searchField("search", "Search titles")),
      loaded(steady(), ({ threads, total }) => [
        threads.length > 0 ? h("div.threads.card", {}, rows(threads)) : h("p.note", {}, "No conversations were found."),
        pager(total, PER_PAGE),
      ]),
    );
}

/** The link names no thread, so that each tab which follows it begins its own. @param {Agent} agent */
const agentCard = ({ namespace, name, description, modelId, ready, message }) =>
  h(
    "a.agent.card",
    { key: `${namespace}/${name}`, href: link(["chat", namespace, name]) },
    h("h2", {}, name),
    facts(namespace, modelId),
    ready ? description && h("p", {}, description) : h("p.problem", {}, message),
  );

/** @param {Thread} thread @param {string} user */
function threadRow({ namespace, id, title, preview, updatedAt, agentId, resourceId }, user) {
  // A thread that no agent has spoken in has nobody to go on with.
  const href = agentId && link(["chat", namespace, agentId, id]);
  return h(
    "a",
    { key: `${namespace}/${id}`, href },
    h("b", {}, title || preview || id),
    resourceId === user && label("running", "Yours"),
    h("small", {}, agentId),
    time(updatedAt),
  );
}
