// Says that the page is out of date, and what was refused. The notices lie over the page, so they move nothing.

import { dismiss, refusals } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { button } from "./basics.js";

/** @param {string | undefined} trouble */
export function notices(trouble) {
  const refused = [...refusals].map(([name, text]) =>
    h(
      "div.notice",
      { key: name, role: "alert" },
      h("p", {}, text),
      button("Dismiss", () => dismiss(name)),
    ),
  );
  const stale = trouble && h("p", {}, h("b", {}, "This page may be out of date. "), trouble);
  return h("div.notices", {}, stale && h("div.notice.stale", { role: "alert" }, stale), refused);
}
