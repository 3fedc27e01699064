// The agents, tools and triggers: whether each is ready and why not, what it has used, and when it runs next.

import { getUsage, listAgents, listTools, listTriggers } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, runLink } from "../lib/route.js";
import { facts, heading, label, loaded, time } from "../parts/basics.js";
import { chartDays, usageChart } from "../parts/chart.js";

/** @import {Child} from "../lib/dom.js" */

/** Every step of every run changes the usage, which takes the gateway some work to sum. */
const USAGE_GAP_MS = 2000;

/** @type {Intl.DateTimeFormatOptions} */
const WHEN = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };

/** @param {import("../lib/visit.js").Visit} visit */
export function agentsPage(visit) {
  const { scope } = visit;
  visit.follow("agents", "tools", "agenttriggers", "runs");
  const about = (/** @type {string} */ kind) => (/** @type {Frame} */ frame) =>
    frame.type === "object" && frame.kind === kind;
  const agents = visit.live(() => listAgents(scope), about("Agent"));
  const tools = visit.live(() => listTools(scope), about("Tool"));
  const triggers = visit.live(() => listTriggers(scope), about("AgentTrigger"));
  const usage = visit.live(
    () => getUsage(scope, { groupBy: "day,agent", fromDate: chartDays()[0] }),
    (frame) => frame.type === "run" || about("Agent")(frame),
    { gapMs: USAGE_GAP_MS },
  );
  return () => [
    heading("Agents"),
    usage.error && !usage.value && h("p.note", {}, `Tokens are not shown: ${usage.error.message}`),
    loaded(agents, (list) =>
      cards(
        "agents",
        list.map((agent) => agentCard(agent, usage.value)),
      ),
    ),
    h("h2.subtitle", {}, "Tools"),
    loaded(tools, (list) => cards("tools", list.map(toolCard))),
    h("h2.subtitle", {}, "Triggers"),
    visit.viewer.may("list", "agenttriggers")
      ? loaded(triggers, (list) => cards("triggers", list.map(triggerCard)))
      : h("p.note", {}, "To see triggers, you need list on agenttriggers."),
  ];
}

/** @param {string} noun @param {Child[]} list */
const cards = (noun, list) =>
  list.length > 0 ? h("div.catalog", { key: noun }, list) : h("p.note", {}, `There are no ${noun}.`);

/**
 * @param {Readiness & {suspended?: boolean}} object
 * @param {{name: string, heading: string, facts: Child[]}} head
 * @param {...Child} rest
 */
function card({ namespace, ready, message, suspended }, head, ...rest) {
  const readiness = ready ? label("completed", "Ready") : label("failed", "Not ready");
  return h(
    "article.card",
    { key: `${namespace}/${head.name}` },
    h("header.title", {}, h(head.heading, {}, head.name), suspended ? label("cancelled", "Suspended") : readiness),
    facts(namespace, ...head.facts),
    !ready && message && h("p.problem", {}, message),
    rest,
  );
}

/** @param {Agent} agent @param {UsageReport | undefined} report */
function agentCard(agent, report) {
  const { namespace, name, modelId, description } = agent;
  const isOwn = (/** @type {UsageRow | Budget} */ entry) => entry.namespace === namespace && entry.agentId === name;
  const links = [
    h("a", { href: link(["runs"], { namespace, agentId: name }) }, "Runs"),
    h("a", { href: link(["chat", namespace, name]) }, "Chat"),
  ];
  return card(
    agent,
    { name, heading: "h2", facts: [modelId, ...links] },
    description && h("p", {}, description),
    report && usageChart(report.usage.filter(isOwn), report.budgets.find(isOwn)),
  );
}

/** @param {Tool} tool */
function toolCard(tool) {
  const { name, type, description } = tool;
  return card(
    tool,
    { name, heading: "h3", facts: [type] },
    description && h("p.brief", { title: description }, description),
  );
}

/** @param {Trigger} trigger */
function triggerCard(trigger) {
  const { namespace, id, agentId, cron, timeZone, nextTime, lastTime, lastRunId, lastSkipped } = trigger;
  const schedule = cron ? [h("code", {}, cron), timeZone && ` in ${timeZone}`] : "webhook";
  return card(
    trigger,
    { name: id, heading: "h3", facts: [`runs ${agentId}`, schedule] },
    nextTime && h("p", {}, "Next run ", time(nextTime), `, on ${new Date(nextTime).toLocaleString("en", WHEN)}`),
    lastRunId &&
      h("p", {}, h("a", { href: runLink(namespace, lastRunId) }, "Last run"), " ", lastTime && time(lastTime)),
    lastSkipped && h("p.caution", {}, "Skipped a run ", time(lastSkipped.time), `: ${lastSkipped.message}`),
  );
}
