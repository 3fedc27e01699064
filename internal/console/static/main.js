// Opens the page that the URL names, and draws it whenever something changes.

import { refusals } from "./lib/actions.js";
import { ALL_NAMESPACES } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { claimDrafts } from "./lib/drafts.js";
import { drawing, redraw } from "./lib/draw.js";
import { enterPlace, leavePlace, restorePlace } from "./lib/place.js";
import { mayPass } from "./lib/request.js";
import { link, linkHere, newId, path, replace, scope } from "./lib/route.js";
import { forgetUser, session } from "./lib/session.js";
import { Slot } from "./lib/slot.js";
import { holdingQuestion, notingMoves } from "./lib/steady.js";
import { Viewer } from "./lib/viewer.js";
import { Visit } from "./lib/visit.js";
import { followWaiting } from "./lib/waiting.js";
import { agentsPage } from "./pages/agents.js";
import { chatPage } from "./pages/chat.js";
import { chatsPage } from "./pages/chats.js";
import { inboxPage } from "./pages/inbox.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { signInPage } from "./pages/sign-in.js";
import { taskPage, tasksPage } from "./pages/tasks.js";
import { notices } from "./parts/notices.js";
import { noPage, topBar } from "./parts/shell.js";

/** @import {Child} from "./lib/dom.js" */

const root = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {Slot<Viewer>} */
const viewers = new Slot();
/** @type {Slot<ReturnType<typeof open>>} */
const pages = new Slot();
/** The top bar keeps these while the next page loads its own. @type {{caller?: Caller, count: number}} */
let last = { count: 0 };

/** @param {Visit} visit @returns {(() => Child) | undefined} */
function openOtherThanInbox(visit) {
  const [tab, namespace, name, thread] = path();
  switch (tab) {
    case "runs":
      return namespace && name ? runPage(visit, namespace, name) : runsPage(visit);
    case "tasks":
      return namespace && name ? taskPage(visit, namespace, name) : tasksPage(visit);
    case "chat":
      return namespace && name && thread ? chatPage(visit, namespace, name, thread) : chatsPage(visit);
    case "agents":
      return agentsPage(visit);
  }
}

/** @param {Viewer} viewer @param {AbortSignal} until */
function open(viewer, until) {
  const visit = new Visit(viewer);
  until.addEventListener("abort", () => visit.close());
  const other = openOtherThanInbox(visit);
  const waiting = followWaiting(visit, !other);
  visit.start();
  enterPlace();
  return { visit, waiting, view: other ?? inboxPage(visit, waiting) };
}

/** Fills in what the URL leaves open. @param {Caller | undefined} caller */
function completeRoute(caller) {
  const [tab, namespace, agent, thread] = path();
  // Each tab that follows a link to an agent gets a thread of its own.
  if (tab === "chat" && agent && !thread) replace(link([...path(), newId()]));
  if (scope() !== ALL_NAMESPACES || !caller || caller.allNamespaces) return;
  const usual = caller.namespaces.find((name) => name === caller.defaultNamespace);
  const chosen = namespace ?? usual ?? caller.namespaces[0];
  if (chosen) replace(linkHere({ namespace: chosen }));
}

/** Drops all that was loaded for the previous user. */
function forget() {
  forgetUser();
  pages.clear();
  refusals.clear();
  last = { count: 0 };
}

/**
 * Sees to it that all which is kept belongs to the caller. No page may open before this.
 * @param {Viewer["caller"]} live
 */
function noteCaller({ value: caller, error }) {
  if (!caller) {
    if (error && !mayPass(error)) forget();
    return;
  }
  if (caller.user !== last.caller?.user) {
    forget();
    claimDrafts(caller.user);
  }
  last.caller = caller;
}

/** Opens what the URL, the user and their rights call for, unless it is open already. */
function current() {
  if (session.refused) {
    viewers.clear();
    return forget();
  }
  const viewerOfScope = () => viewers.hold(scope(), (until) => new Viewer(until, scope()));
  completeRoute(viewerOfScope().caller.value);
  const viewer = viewerOfScope();
  noteCaller(viewer.caller);
  const caller = viewer.caller.value;
  if (!caller || caller.badScope) {
    pages.clear();
    return { viewer, key: "" };
  }
  const key = JSON.stringify([caller.user, caller.rights, scope(), path()]);
  const page = pages.hold(key, (until) => open(viewer, until));
  if (page.waiting.value || page.waiting.error) last.count = page.waiting.value?.count ?? 0;
  return { viewer, key, page };
}

/** @param {ReturnType<typeof current>} state */
function view(state) {
  if (!state) return signInPage();
  const { viewer, key, page } = state;
  const trouble = page ? page.visit.trouble : viewer.caller.trouble;
  return [
    topBar(last.caller, last.count, () => viewer.reload()),
    h(
      "main",
      { key, tabindex: -1, "data-stale": Boolean(trouble) },
      notices(trouble),
      page ? page.view() : noPage(viewer),
    ),
  ];
}

let frame = 0;

function draw() {
  cancelAnimationFrame(frame);
  frame = 0;
  const state = current();
  document.title = last.count > 0 ? `(${last.count}) Offstage` : "Offstage";
  const focused = document.activeElement;
  notingMoves(() => {
    holdingQuestion(() => render(root, view(state)));
    if (!focused?.isConnected) focusPage();
    restorePlace();
  });
}

/** When the focused element goes, the keyboard carries on from the page and not from the top. */
function focusPage() {
  const next = root.querySelector("[autofocus]") ?? root.querySelector("main");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

// A hidden tab gets no animation frames, but its title must still count.
const channel = new MessageChannel();
channel.port1.onmessage = draw;

drawing.addEventListener("now", draw);
drawing.addEventListener("soon", () => {
  if (frame) return;
  frame = requestAnimationFrame(draw);
  if (document.hidden) channel.port2.postMessage(null);
});
document.addEventListener("visibilitychange", draw);
// A link that holds a filter must be right before the next click.
addEventListener("input", draw);
addEventListener("hashchange", () => {
  leavePlace();
  draw();
});
// Back can bring a document out of the browser's cache after somebody else has signed in on the tab.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  viewers.clear();
  forget();
  draw();
});
// Durations and ages move on by themselves.
setInterval(() => document.hidden || redraw(), 1000);
draw();
