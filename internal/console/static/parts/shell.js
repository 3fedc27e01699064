// The bar above every page, and what stands in for a page that cannot open.

import { ALL_NAMESPACES } from "../lib/api.js";
import { changed, h } from "../lib/dom.js";
import { link, linkHere, path, scope } from "../lib/route.js";
import { session, signOut } from "../lib/session.js";
import { button, heading, problem } from "./basics.js";

const TABS = { inbox: "Inbox", runs: "Runs", tasks: "Tasks", chat: "Chat", agents: "Agents" };

export const logo = () => h("img", { src: "icon.svg", alt: "", width: 24, height: 24 });

const currentTab = () => Object.keys(TABS).find((name) => name === path()[0]) ?? "inbox";

/** @param {Caller | undefined} caller @param {number} waiting @param {() => unknown} reloadCaller */
export function topBar(caller, waiting, reloadCaller) {
  const tabs = Object.entries(TABS).map(([name, text]) =>
    h(
      "a",
      { href: link([name]), "aria-current": name === currentTab() && "page" },
      text,
      name === "inbox" && h("span.count", {}, waiting > 0 && (waiting > 99 ? "99+" : String(waiting))),
    ),
  );
  return h(
    "header.top",
    {},
    h("span.brand", {}, logo(), "Offstage"),
    h("nav.tabs", { "aria-label": "Sections" }, tabs),
    namespaceChoice(caller, reloadCaller),
    caller && h("span.user", { title: caller.user }, caller.user),
    session.token() !== null && button("Sign out", signOut, "button.quiet"),
  );
}

/** @param {Caller | undefined} caller @param {() => unknown} onfocus Brings the choices up to date. */
function namespaceChoice(caller, onfocus) {
  const names = new Set([...(caller?.allNamespaces ? [ALL_NAMESPACES] : []), ...(caller?.namespaces ?? []), scope()]);
  const options = [...names].map((name) =>
    h("option", { key: name, value: name }, name === ALL_NAMESPACES ? "All namespaces" : name),
  );
  const oninput = changed((name) => {
    const namespace = name === ALL_NAMESPACES ? "" : name;
    // A list keeps its filters. A run, task or chat is not in the other namespace.
    location.assign(path().length > 1 ? link([currentTab()], { namespace }) : linkHere({ namespace, page: "" }));
  });
  return h("select.scope", { name: "namespace", "aria-label": "Namespace", value: scope(), oninput, onfocus }, options);
}

/** @param {import("../lib/viewer.js").Viewer} viewer */
export function noPage(viewer) {
  const badScope = viewer.caller.value?.badScope;
  const error = badScope ?? viewer.caller.error;
  if (!error) return h("p.loading", {}, "Loading…");
  return h(
    "div.narrow",
    {},
    heading(
      badScope ? "Choose a namespace at the top" : "The console cannot open",
      button("Try again", () => viewer.reload()),
    ),
    problem(error),
  );
}
